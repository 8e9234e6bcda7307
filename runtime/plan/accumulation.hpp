#pragma once

// Adding one gradient to another. nvcc compiles this file too.

#include "kjit/kernel/half.hpp"
#include "runtime/plan/elements.hpp"

namespace kjit::detail {

/// For a run of like numbers in each element: `destination += source * conj(factor)`.
struct AccumulatePlan {
  enum class Number : int { half, bfloat16, single, twice };

  Walk destination;
  Walk source;
  /// Its data is null for none.
  Walk factor;
  abi::Int64 count;   // Elements.
  abi::Int64 offset;  // Of the run, in bytes.
  abi::Int64 length;  // Of the run, in numbers.
  Number number;
  /// Whether the source is left as zeros. With a factor it never is, and a run of two is complex.
  bool takes;
  /// Whether two positions that it writes may be one element.
  bool may_repeat;
  IndexFault* fault;
};

/// `Memory` has `take(Real*)` and `add(Real*, Wide)`.
template <class Real, class Wide, class Memory>
KJIT_ABI_FUNCTION void accumulate_as(const AccumulatePlan& plan, abi::Int64 element,
                                     abi::Int64 number) {
  const auto run_in = [&](const Walk& walk) -> Real* {
    char* start = address_of(walk, element, plan.fault);
    return start != nullptr ? reinterpret_cast<Real*>(start + plan.offset) : nullptr;
  };
  Real* to = run_in(plan.destination);
  Real* from = run_in(plan.source);
  if (to == nullptr || from == nullptr) return;
  auto value = static_cast<Wide>(plan.takes ? Memory::take(from + number) : from[number]);
  if (plan.factor.array.data != nullptr) {
    const Real* factor = run_in(plan.factor);
    value *= static_cast<Wide>(factor[0]);
    if (plan.length == 2)
      value += static_cast<Wide>(from[1 - number]) * static_cast<Wide>(factor[1]) *
               (number == 0 ? Wide{1} : Wide{-1});
  }
  Memory::add(to + number, value);
}

/// For memory that no other thread changes.
struct OwnMemory {
  template <class Real>
  static KJIT_ABI_FUNCTION Real take(Real* at) {
    const Real value = *at;
    *at = Real(0.0F);
    return value;
  }
  template <class Real, class Wide>
  static KJIT_ABI_FUNCTION void add(Real* at, Wide value) {
    *at = static_cast<Wide>(*at) + value;
  }
};

template <class Memory>
KJIT_ABI_FUNCTION void accumulate_number(const AccumulatePlan& plan, abi::Int64 element,
                                         abi::Int64 number) {
  switch (plan.number) {
    case AccumulatePlan::Number::half:
      return accumulate_as<Half, float, Memory>(plan, element, number);
    case AccumulatePlan::Number::bfloat16:
      return accumulate_as<BFloat16, float, Memory>(plan, element, number);
    case AccumulatePlan::Number::single:
      return accumulate_as<float, float, Memory>(plan, element, number);
    default:
      return accumulate_as<double, double, Memory>(plan, element, number);
  }
}

}  // namespace kjit::detail
