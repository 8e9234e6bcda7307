#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <ranges>
#include <span>
#include <tuple>
#include <type_traits>
#include <vector>

#include "kjit/any_array.hpp"
#include "kjit/tensor_map.hpp"
#include "kjit/texture.hpp"

namespace kjit {

/// A value for a pointer parameter that skips the checks; see `raw`.
struct Raw {
  /// The address that the kernel gets.
  const void* pointer = nullptr;
  /// The array at that address, if one was given.
  AnyArray array{};
};

/// Passes an address to a pointer parameter, unchecked. kjit neither orders the work on that memory
/// nor keeps it alive.
inline Raw raw(const void* pointer) { return {pointer, {}}; }
/// Passes an array's address, whatever its type, strides and device. The launch counts as writing
/// the array, and keeps it alive. Throws ArgumentError for an indexed or bucketed array.
inline Raw raw(const AnyArray& array) { return {array.data(), array}; }

/// A value to compile into the kernel; see `specialize`.
template <class T>
struct Specialized {
  /// The value.
  T value;
};

/// Launches a variant of a dialect kernel in which this argument is a constant. Each new value
/// costs a compile, up to `CompileOptions::max_variants`; after that, it is an ordinary argument.
template <class T>
  requires std::is_trivially_copyable_v<T> && (!std::is_pointer_v<T>)
Specialized<T> specialize(const T& value) {
  return {value};
}

class Argument;
struct ArrayUses;

namespace detail {

/// One argument of a launch in progress. It refers to the caller's value.
struct ArgumentRef {
  enum class Kind : std::uint8_t {
    value,
    array,
    raw,
    null,
    texture,
    refused,
    constant,
    pack,
    tensor_map,
    carrier
  };

  Kind kind = Kind::null;
  DType dtype{};
  /// The value's bytes, an AnyArray, a Raw, an ArrayObject, Fields, a TensorMap, a Carrier, or a
  /// description of what is refused.
  const void* object = nullptr;
};

struct Fields {
  std::span<const ArgumentRef> items;
};

/// An argument, with the arrays that a kernel reaches through it.
struct Carrier {
  ArgumentRef value;
  std::span<const ArgumentRef> reads;
  std::span<const ArgumentRef> writes;
};

template <class T>
ArgumentRef refer_to(const Specialized<T>& constant) {
  return {ArgumentRef::Kind::constant, dtype_of<T>(), &constant.value};
}

template <class T>
ArgumentRef refer_to(const T& value) {
  using Kind = ArgumentRef::Kind;
  if constexpr (std::is_same_v<T, Argument>) {
    return value.reference();
  } else if constexpr (std::is_base_of_v<AnyArray, T>) {
    return {Kind::array, {}, static_cast<const AnyArray*>(&value)};
  } else if constexpr (std::is_base_of_v<Fields, T>) {
    return {Kind::pack, {}, static_cast<const Fields*>(&value)};
  } else if constexpr (std::is_same_v<T, Raw>) {
    return {Kind::raw, {}, &value};
  } else if constexpr (std::is_base_of_v<ArrayObject, T>) {
    return {Kind::texture, {}, static_cast<const ArrayObject*>(&value)};
  } else if constexpr (std::is_base_of_v<TensorMap, T>) {
    return {Kind::tensor_map, {}, static_cast<const TensorMap*>(&value)};
  } else if constexpr (std::is_null_pointer_v<T>) {
    return {};
  } else if constexpr (std::is_pointer_v<T> || std::is_array_v<T> || std::is_function_v<T>) {
    return {Kind::refused, {}, "a host pointer; pass an Array, or kjit::raw for a device address"};
  } else if constexpr (std::ranges::borrowed_range<T> ||
                       (std::ranges::range<T> && !std::is_trivially_copyable_v<T>)) {
    return {
        Kind::refused, {}, "a host container; copy it with kjit::from_vector, or use kjit::wrap"};
  } else if constexpr (std::is_same_v<T, long double> || !std::is_trivially_copyable_v<T>) {
    return {Kind::refused, {}, "a value that is long double or not trivially copyable"};
  } else {
    return {Kind::value, dtype_of<T>(), &value};
  }
}

template <class... A>
std::array<ArgumentRef, sizeof...(A)> refer_to_each(const A&... arguments) {
  return {detail::refer_to(arguments)...};
}

}  // namespace detail

/// The members of a struct parameter; see `pack`.
template <class... A>
class Pack : public detail::Fields {
 public:
  /// Copies the members.
  explicit Pack(const A&... members) : members_(members...) { refer(); }
  /// Copies another pack's members.
  Pack(const Pack& other) : detail::Fields(), members_(other.members_) { refer(); }
  /// Copies another pack's members.
  Pack& operator=(const Pack& other) {
    if (this != &other) members_ = other.members_;
    refer();
    return *this;
  }
  ~Pack() = default;

 private:
  void refer() {
    std::apply([&](const A&... each) { references_ = {detail::refer_to(each)...}; }, members_);
    items = references_;
  }

  std::tuple<A...> members_;
  std::array<detail::ArgumentRef, sizeof...(A)> references_;
};

/// The argument for a struct that holds Views: one for each member, in order, each checked as an
/// argument is. A member that is an array, or a struct with Views, takes a pack in turn.
template <class... A>
Pack<A...> pack(const A&... members) {
  return Pack<A...>(members...);
}

/// An argument for `Kernel::launch_with`: anything that `launch` takes. It keeps a copy of a value,
/// and a handle to an array.
class KJIT_API Argument {
 public:
  /// Copies a value or a handle. It is checked at the launch.
  template <class T>
  Argument(const T& value) : Argument(detail::refer_to(value), Owned()) {}

  /// A number or a struct whose type is known only at run time. Throws ArgumentError unless
  /// `bytes` has that type's size.
  Argument(DType type, std::span<const std::byte> bytes);

  /// `kjit::pack`, for members that are known only at run time.
  static Argument pack(std::vector<Argument> members);

  /// For kjit's own use.
  detail::ArgumentRef reference() const;

 private:
  friend KJIT_API Argument with_arrays(Argument value, ArrayUses uses);
  struct Members;
  struct Carried;
  struct Owned {};
  Argument(const detail::ArgumentRef& source, Owned);

  detail::ArgumentRef reference_;
  std::vector<std::byte> bytes_;
  Raw held_;
  detail::ArrayObject texture_;
  /// What `reference_` points to, for a pack, a tensor map or a carrier.
  std::shared_ptr<const void> shared_;
};

/// What a kernel reaches through the addresses in one argument; see `with_arrays`. Each item is an
/// array on the launch's device, a TensorMap, a Texture, a Surface, or `kjit::raw` of an array that
/// is anywhere else.
struct ArrayUses {
  /// What the kernel only reads.
  std::vector<Argument> reads{};
  /// What it writes, and may read too.
  std::vector<Argument> writes{};
};

/// An argument that holds addresses, such as a struct of raw pointers, with the arrays that they
/// point to. A launch passes `value`, is ordered as if it had been given those arrays, and keeps
/// them alive, as does a graph that captures it. The result may be launched with any number of
/// times.
///
///     kernel.launch(grid, kjit::with_arrays(params, {.reads = {a, b}, .writes = {c}}));
KJIT_API Argument with_arrays(Argument value, ArrayUses uses);

}  // namespace kjit
