#pragma once

// Calling convention 4 of dialect kernels. Stored bundles hold code that reads these very bytes,
// so nothing here may change. It is convention 3 with a longer context, and its dense Views are
// aligned as `dense_alignment` says.
//
//   Context = that of convention 2, i64 swept blocks, u32 swept columns, u32 tables

#include "compiler/artifact/convention/convention3.hpp"

namespace kjit::convention4 {

inline constexpr int version = 4;

struct Sweep {
  std::int64_t blocks;
  std::uint32_t columns;
  std::uint32_t tables;
};

inline constexpr std::size_t context_bytes = sizeof(convention2::Context) + sizeof(Sweep);

// While this is the convention that the compiler writes, its structs must agree.
static_assert(abi::version != version ||
              (sizeof(abi::LaunchContext) == context_bytes &&
               sizeof(abi::Descriptor<3>) == convention3::general_view_bytes(3) &&
               sizeof(abi::Dense<3>) == convention2::dense_view_bytes(3)));

inline void write_context(std::byte* bytes, const abi::LaunchContext& launch) {
  convention2::write_context(bytes, launch);
  convention2::append(bytes + sizeof(convention2::Context),
                      Sweep{launch.swept_blocks, launch.swept_columns, launch.tables});
}

}  // namespace kjit::convention4
