#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kjit/dtype.hpp"

namespace kjit {

/// One parameter of a kernel.
struct Parameter {
  /// What sort of argument a parameter takes.
  enum class Kind : std::uint8_t {
    value,    ///< A number or a struct.
    view,     ///< A `View<T, N>`.
    pointer,  ///< A `T*`.
    untyped,  ///< In a prebuilt image that gives only its size, which `dtype` has.
    pack,     ///< A struct that holds Views. It takes a `kjit::pack` of its `fields`.
  };

  std::string name;  ///< Empty where the source or the image does not give it.
  std::string type;  ///< As a person would write it: `View<const float, 2>`.
  /// What sort of argument it takes.
  Kind kind = Kind::value;
  DType dtype;            ///< Of the value, or of the elements. `DType()` for `void*`.
  int rank = 0;           ///< Of a view.
  bool writable = false;  ///< Whether the elements are not const.
  /// Another type with the same bytes that is taken too, such as `std::complex<float>` for
  /// `float2`.
  DType equivalent{};
  /// The members of a pack.
  std::vector<Parameter> fields{};

  /// Compares every member.
  friend bool operator==(const Parameter&, const Parameter&) = default;
};

/// A kernel's name and parameters.
struct Signature {
  /// The kernel's name, with any template arguments.
  std::string name;
  /// Its parameters, in order.
  std::vector<Parameter> parameters;

  /// Such as `axpy<float>(float a, View<const float> x, View<float> y)`.
  std::string declaration() const {
    std::string text = name + '(';
    for (const Parameter& each : parameters) {
      text.append(&each == parameters.data() ? "" : ", ").append(each.type);
      if (!each.name.empty()) text.append(" ").append(each.name);
    }
    return text + ')';
  }

  /// Compares every member.
  friend bool operator==(const Signature&, const Signature&) = default;
};

}  // namespace kjit
