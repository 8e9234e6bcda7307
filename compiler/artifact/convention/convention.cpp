#include "compiler/artifact/convention/convention.hpp"

#include <algorithm>
#include <array>

#include "compiler/artifact/convention/convention2.hpp"
#include "compiler/artifact/convention/convention3.hpp"
#include "compiler/artifact/convention/convention4.hpp"
#include "support/fail.hpp"

namespace kjit {
namespace {

constexpr std::array known_conventions = {
    Convention{.version = plain_convention, .context_bytes = 0},
    Convention{convention2::version, sizeof(convention2::Context), convention2::general_view_bytes,
               convention2::dense_view_bytes, convention2::write_context,
               convention2::write_general_view, convention2::write_dense_view},
    Convention{convention3::version, sizeof(convention2::Context), convention3::general_view_bytes,
               convention2::dense_view_bytes, convention2::write_context,
               convention3::write_general_view, convention2::write_dense_view, true},
    Convention{convention4::version, convention4::context_bytes, convention3::general_view_bytes,
               convention2::dense_view_bytes, convention4::write_context,
               convention3::write_general_view, convention2::write_dense_view, true, true}};
static_assert(known_conventions.back().version == abi::version);

}  // namespace

const Convention& convention_of(int version) {
  const auto found = std::ranges::find(known_conventions, version, &Convention::version);
  if (found != known_conventions.end()) return *found;
  fail<LoadError>(
      "its kernels use calling convention {}, and this release knows up to {}; update kjit, or "
      "make the bundle again",
      version, abi::version);
}

std::size_t packed_size(const Parameter& leaf, const Convention& convention, Variant variant) {
  if (leaf.kind == Parameter::Kind::pointer) return sizeof(void*);
  if (leaf.kind != Parameter::Kind::view) return leaf.dtype.size();
  const auto rank = static_cast<std::size_t>(leaf.rank);
  return variant == Variant::general ? convention.general_view_bytes(rank)
                                     : convention.dense_view_bytes(rank);
}

std::size_t packed_alignment(const Parameter& leaf) {
  return leaf.kind == Parameter::Kind::value ? leaf.dtype.alignment() : alignof(void*);
}

ParameterLayout layout_parameters(const Signature& signature, const Convention& convention,
                                  Variant variant) {
  ParameterLayout layout{.size = convention.context_bytes};
  for (const Parameter& leaf : leaves_of(signature.parameters)) {
    const std::size_t alignment = packed_alignment(leaf);
    layout.size = (layout.size + alignment - 1) / alignment * alignment;
    layout.alignment = std::max(layout.alignment, alignment);
    layout.offsets.push_back(static_cast<std::uint32_t>(layout.size));
    layout.size += packed_size(leaf, convention, variant);
  }
  return layout;
}

}  // namespace kjit
