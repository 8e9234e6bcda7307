#pragma once

#include <map>

#include "compiler/worker/ir/ir.hpp"

namespace kjit::ir {

/// What a constant holds in memory.
struct TableImage {
  struct Address {
    GlobalValue* target;
    std::int64_t offset;
  };

  /// With zeros for padding, and for the addresses.
  std::string bytes;
  /// By where they lie, which is a multiple of their size.
  std::map<std::uint64_t, Address> addresses;
};

/// Nothing if it holds an address in another form, such as the difference of two.
std::optional<TableImage> image_of(const Constant& value, const DataLayout& layout);

}  // namespace kjit::ir
