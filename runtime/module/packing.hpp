#pragma once

#include <cstring>
#include <span>

#include "compiler/artifact/convention/convention.hpp"
#include "kjit/argument.hpp"
#include "runtime/array/array_state.hpp"
#include "runtime/plan/cuda_vectors.hpp"

namespace kjit::detail {

/// How one variant of a kernel takes its arguments.
struct PackingPlan {
  const Signature* signature = nullptr;
  const Convention* convention = nullptr;
  Variant variant = Variant::general;
  ParameterLayout layout;
  std::vector<Parameter> leaves{};
  /// The parameter that each leaf belongs to.
  std::vector<std::size_t> positions{};
  /// For each leaf, the CUDA vector type that it points to.
  std::vector<std::optional<CudaVector>> vectors{};

  /// What `pack_if_plain` needs of each parameter, close together.
  struct Step {
    DType dtype;
    std::uint32_t offset;
    Parameter::Kind kind;
    bool writable;
    std::uint8_t rank;
    /// What an array's Summary::form must be, in the bits of `form_mask`; that is 0 for no array.
    std::uint64_t form = 0;
    std::uint64_t form_mask = 0;
  };
  std::vector<Step> steps;
};

PackingPlan plan_packing(const Signature& signature, const Convention& convention, Variant variant);

/// Null for anything else, and for an empty handle.
inline const Elements* elements_in(const ArgumentRef& argument) {
  if (argument.kind != ArgumentRef::Kind::array) return nullptr;
  ArrayState* array = Access::pointer(*static_cast<const AnyArray*>(argument.object)).get();
  return array != nullptr ? &array->current() : nullptr;
}

/// The members of a pack.
inline std::span<const ArgumentRef> fields_in(const ArgumentRef& argument) {
  return static_cast<const Fields*>(argument.object)->items;
}

/// Such as `the int 5` or `a tensor map`.
std::string describe(const ArgumentRef& argument);

using Leaves = SmallList<ArgumentRef, 64>;

inline Leaves references_to(std::span<const Argument> arguments) {
  Leaves references;
  for (const Argument& argument : arguments) references.push_back(argument.reference());
  return references;
}

/// Gives one argument for each leaf of the signature. Throws ArgumentError.
void flatten(const Signature& signature, std::span<const ArgumentRef> arguments, Leaves& leaves);

/// The most specialised variant that the arguments allow, short of the reducing one.
Variant best_variant(const PackingPlan& plan, std::span<const ArgumentRef> arguments, bool is_cuda);

/// The device that the arguments call for; null if they have no say. A pinned array has none,
/// and only sets `has_pinned`.
DeviceState* device_of(std::span<const ArgumentRef> arguments, bool& has_pinned);

/// Checks the flattened arguments of a launch on `device`, writes them to `buffer`, and adds the
/// memory that they use to `needs`. Throws ArgumentError.
void pack_leaves(const PackingPlan& plan, std::span<const ArgumentRef> arguments,
                 const DeviceState& device, std::byte* buffer, Needs& needs);

/// The usual case of `pack_leaves` for a contiguous variant or plain CUDA, in far fewer
/// instructions: every argument has its parameter's very type, and every array is contiguous.
/// Returns the number of needs; or -1 for any other case, which `pack_leaves` must then convert or
/// refuse. `needs` has room for one for each argument, and `buffer` for 8 more bytes.
[[gnu::always_inline]] inline int pack_if_plain(const PackingPlan& plan,
                                                std::span<const ArgumentRef> arguments,
                                                const DeviceState& device, std::byte* buffer,
                                                Need* needs) {
  if (arguments.size() != plan.steps.size()) return -1;
  int count = 0;
  const ArgumentRef* argument = arguments.data();
  for (const PackingPlan::Step& step : plan.steps) {
    const auto& [kind, dtype, object] = *argument++;
    std::byte* bytes = buffer + step.offset;
    if (step.form_mask == 0) {
      if (step.kind != Parameter::Kind::value || kind != ArgumentRef::Kind::value ||
          dtype != step.dtype)
        return -1;
      dtype.size() == 4 ? std::memcpy(bytes, object, 4) : std::memcpy(bytes, object, dtype.size());
      continue;
    }
    if (kind != ArgumentRef::Kind::array) return -1;
    const auto& handle = *static_cast<const AnyArray*>(object);
    const ArrayState* array = Access::pointer(handle).get();
    if (array == nullptr) return -1;
    const Summary& summary = array->summary();
    if ((summary.form & step.form_mask) != step.form) [[unlikely]] {
      // A struct for a Vec, or the reverse, has another form and the same bytes.
      const bool is_of_rank =
          ((summary.form ^ step.form) & step.form_mask & Summary::rank_bits) == 0;
      if (summary.form == 0 || !is_of_rank || array->dtype != step.dtype) return -1;
    }
    if (summary.device != &device || (step.writable && handle.is_read_only())) return -1;
    std::memcpy(bytes, &summary.start,
                sizeof summary.start);  // After a pointer, the next overwrites.
    if (step.rank > 1) [[unlikely]]
      plan.convention->write_dense_view(bytes, array->walk.array, step.rank);
    needs[count++] = {summary.memory, step.writable};
  }
  return count;
}

}  // namespace kjit::detail
