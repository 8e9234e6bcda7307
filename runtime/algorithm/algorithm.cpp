#include "kjit/algorithm.hpp"

#include "runtime/algorithm/operands.hpp"
#include "runtime/array/copy.hpp"
#include "runtime/plan/number_kinds.hpp"
#include "runtime/stream/recorder.hpp"
#include "runtime/stream/registry.hpp"

namespace kjit {
namespace detail {
namespace {

using Algorithm = AlgorithmPlan::Kind;

void require_numbers(const char* name, const Elements& array, bool is_ordered) {
  if (!is_number(array.dtype))
    fail<ArgumentError>("{} needs an array of numbers, got {}", name, array.describe());
  if (is_ordered && array.dtype.kind() == DType::Kind::complex)
    fail<ArgumentError>("{} needs numbers that have an order, got {}", name, array.describe());
}

void require_alike(const char* name, bool are_alike, const char* what, const Elements& first,
                   const Elements& second) {
  if (!are_alike)
    fail<ArgumentError>("{} needs {}, got {} and {}", name, what, first.describe(),
                        second.describe());
}

void require_shape_and_type(const char* name, const Elements& first, const Elements& second) {
  require_alike(name, first.shape == second.shape && first.dtype == second.dtype,
                "arrays of one shape and type", first, second);
}

/// `y` is `x`, but for a dot product.
AnyArray reduce(const char* name, Algorithm kind, const AnyArray& x, const AnyArray& y) {
  const Elements& elements = state_of(x);
  const bool is_bound = kind == Algorithm::minimum || kind == Algorithm::maximum;
  require_numbers(name, elements, is_bound);
  require_shape_and_type(name, elements, state_of(y));
  Operands operands(name, {&x, &y});
  AlgorithmPlan plan{kind, elements.dtype, elements.size};
  AnyArray result = operands.result(elements.dtype, plan);
  if (elements.size > 0) {
    plan.input = operands.read(x);
    if (kind == Algorithm::dot) plan.second = operands.read(y);
    plan.output = state_of(result).data();
    operands.run(plan);
  } else if (is_bound) {
    with_number_type(elements.dtype, [&]<class T>(NumberType<T>) {
      if constexpr (!Complex<T>) result.as<T>().fill(extreme_of<T>(kind == Algorithm::minimum));
    });
  } else {
    result.zero();
  }
  return result;
}

void scan(const char* name, Algorithm kind, const AnyArray& out, const AnyArray& x) {
  const Elements& to = writable_state_of(out, name);
  const Elements& from = state_of(x);
  require_numbers(name, from, false);
  require_shape_and_type(name, to, from);
  Operands operands(name, {&out, &x});
  if (from.size == 0) return;
  AlgorithmPlan plan{kind, from.dtype, from.size};
  plan.input =
      operands.read(x, out.is_contiguous() && to.data() != from.data() && overlaps(to, from));
  plan.output = operands.write(out, false);
  operands.run(plan);
}

/// `values` may be null.
void sort_pairs(const AnyArray& keys, const AnyArray* values) {
  const Elements& sorted = writable_state_of(keys, "sort");
  require_numbers("sort", sorted, true);
  Operands operands("sort", {&keys, values != nullptr ? values : &keys});
  if (values != nullptr) {
    const Elements& moved = writable_state_of(*values, "sort");
    require_alike("sort", sorted.shape == moved.shape, "keys and values of one shape", sorted,
                  moved);
    // Others may only be interleaved, as the columns of a matrix are.
    const bool are_contiguous = keys.is_contiguous() && values->is_contiguous();
    require_alike("sort", !are_contiguous || !overlaps(sorted, moved),
                  "keys and values that do not overlap", sorted, moved);
  }
  if (sorted.size < 2) return;
  AlgorithmPlan plan{Algorithm::sort, sorted.dtype, sorted.size};
  plan.output = operands.write(keys, true);
  if (values == nullptr) return operands.run(plan);

  const Elements& moved = state_of(*values);
  plan.second_bytes = moved.dtype.size();
  if ((plan.second_bytes == 4 || plan.second_bytes == 8) && moved.is_dense_aligned()) {
    plan.second = operands.write(*values, true);
    return operands.run(plan);
  }
  // Any other values follow their positions, once those are sorted.
  const DType position =
      sorted.size <= most_narrow_elements ? dtype_of<std::int32_t>() : dtype_of<std::int64_t>();
  const AnyArray order = operands.temporary(position, sorted.size);
  const AnyArray before = operands.temporary(moved.dtype, moved.shape);
  const AnyArray after = operands.temporary(moved.dtype, moved.shape);
  StreamState& stream = state_of(this_stream(*moved.device));
  copy_elements(state_of(before), moved, stream);
  plan.second = operands.write(order, false);
  plan.second_bytes = position.size();
  plan.numbers_values = true;
  operands.run(plan);
  copy_elements(state_of(after.reshape(sorted.size)),
                state_of(before.reshape(sorted.size).indexed({order})), stream);
  copy_elements(moved, state_of(after), stream);
}

Array<std::int64_t> select_flagged(const AnyArray& out, const AnyArray& x, const AnyArray& flags) {
  const Elements& to = writable_state_of(out, "select");
  const Elements& from = state_of(x);
  const Elements& marks = state_of(flags);
  require_alike("select", to.dtype == from.dtype && to.size >= from.size,
                "a destination with its source's type, and room for all of that", to, from);
  require_alike("select", from.shape == marks.shape, "elements and flags of one shape", from,
                marks);
  const DType::Kind kind = marks.dtype.kind();
  if (kind != DType::Kind::boolean && kind != DType::Kind::signed_integer &&
      kind != DType::Kind::unsigned_integer)
    fail<ArgumentError>("select needs flags that are bools or integers, got {}", marks.describe());
  Operands operands("select", {&out, &x, &flags});
  AlgorithmPlan plan{Algorithm::select, from.dtype, from.size};
  Array<std::int64_t> count(operands.result(dtype_of<std::int64_t>(), plan));
  if (from.size == 0) {
    count.zero();
    return count;
  }
  plan.input = operands.read(x, out.is_contiguous() && overlaps(to, from));
  plan.second = operands.read(flags, out.is_contiguous() && overlaps(to, marks));
  plan.second_bytes = marks.dtype.size();
  plan.output = operands.write(out, true);
  plan.word_bytes = static_cast<int>(
      dense_alignment(from.dtype.size() | reinterpret_cast<std::uintptr_t>(plan.input) |
                      reinterpret_cast<std::uintptr_t>(plan.output)));
  plan.selected = count.data();
  operands.run(plan);
  return count;
}

AnyArray reduce_one(Operation::Kind step, const char* name, Algorithm kind, const AnyArray& x) {
  return perform_or_run(step, name, {&x}, {}, [=] { return reduce(name, kind, x, x); });
}

void scan_into(Operation::Kind step, const char* name, Algorithm kind, const AnyArray& out,
               const AnyArray& x) {
  perform_or_run(step, name, {&x}, {&out}, [=] {
    scan(name, kind, out, x);
    return AnyArray();
  });
}

}  // namespace
}  // namespace detail

using detail::Algorithm;
using detail::perform_or_run;
using OnTape = detail::Operation::Kind;

AnyArray sum(const AnyArray& x) {
  return detail::reduce_one(OnTape::sum, "sum", Algorithm::sum, x);
}
AnyArray dot(const AnyArray& x, const AnyArray& y) {
  return perform_or_run(OnTape::dot, "dot", {&x, &y}, {},
                        [=] { return detail::reduce("dot", Algorithm::dot, x, y); });
}
AnyArray minimum(const AnyArray& x) {
  return detail::reduce_one(OnTape::opaque, "minimum", Algorithm::minimum, x);
}
AnyArray maximum(const AnyArray& x) {
  return detail::reduce_one(OnTape::opaque, "maximum", Algorithm::maximum, x);
}

void inclusive_scan(const AnyArray& out, const AnyArray& x) {
  detail::scan_into(OnTape::inclusive_scan, "inclusive_scan", Algorithm::inclusive_scan, out, x);
}
void exclusive_scan(const AnyArray& out, const AnyArray& x) {
  detail::scan_into(OnTape::exclusive_scan, "exclusive_scan", Algorithm::exclusive_scan, out, x);
}

void sort(const AnyArray& keys) {
  perform_or_run(OnTape::opaque, "sort", {&keys}, {&keys}, [=] {
    detail::sort_pairs(keys, nullptr);
    return AnyArray();
  });
}
void sort(const AnyArray& keys, const AnyArray& values) {
  perform_or_run(OnTape::opaque, "sort", {&keys, &values}, {&keys, &values}, [=] {
    detail::sort_pairs(keys, &values);
    return AnyArray();
  });
}

Array<std::int64_t> select(const AnyArray& out, const AnyArray& x, const AnyArray& flags) {
  return Array<std::int64_t>(
      perform_or_run(OnTape::opaque, "select", {&x, &flags}, {&out},
                     [=]() -> AnyArray { return detail::select_flagged(out, x, flags); }));
}

}  // namespace kjit
