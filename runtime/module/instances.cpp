#include "runtime/module/instances.hpp"

#include <algorithm>

#include "runtime/module/carried_arrays.hpp"
#include "runtime/module/module_state.hpp"

namespace kjit::detail {
namespace {

std::span<const ArgumentRef> members_of(const ArgumentRef& given) {
  const ArgumentRef& argument = passed(given);
  return argument.kind == ArgumentRef::Kind::pack ? fields_in(argument)
                                                  : std::span<const ArgumentRef>();
}

std::pair<DType, int> type_and_rank(const ArgumentRef& given) {
  const ArgumentRef& argument = passed(given);
  const Elements* array = elements_in(argument);
  // No View has a higher rank, and packing then says so better than the compiler would.
  return array != nullptr ? std::pair(array->dtype, std::min(array->walk.rank, max_rank))
                          : std::pair(argument.dtype, 0);
}

std::vector<ArgumentType> types_of(std::span<const ArgumentRef> arguments) {
  std::vector<ArgumentType> types;
  types.reserve(arguments.size());
  for (const ArgumentRef& argument : arguments) {
    const auto [dtype, rank] = type_and_rank(argument);
    types.push_back({dtype, rank, types_of(members_of(argument))});
  }
  return types;
}

bool have_types(std::span<const ArgumentRef> arguments, const std::vector<ArgumentType>& types) {
  return std::ranges::equal(arguments, types,
                            [](const ArgumentRef& argument, const ArgumentType& type) {
                              // A struct equals a Vec of its size, but deduces differently.
                              const auto [dtype, rank] = type_and_rank(argument);
                              return dtype.id() == type.dtype.id() && rank == type.rank &&
                                     have_types(members_of(argument), type.members);
                            });
}

}  // namespace

KernelState& Instances::select(std::span<const ArgumentRef> arguments) {
  for (const Known* each = first_.load(std::memory_order_acquire); each != nullptr;
       each = each->next) {
    if (have_types(arguments, each->types)) return *each->kernel;
  }
  std::vector<ArgumentType> types = types_of(arguments);
  KernelState& kernel = module_->kernel(deduce(*kernel_, expression_, types));
  const std::lock_guard lock(mutex_);
  first_ = &known_.emplace_back(Known{std::move(types), &kernel, first_});
  return kernel;
}

}  // namespace kjit::detail
