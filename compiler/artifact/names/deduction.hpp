#pragma once

// A kernel template's arguments, from a launch's.

#include <string>
#include <vector>

#include "compiler/artifact/signature.hpp"

namespace kjit {

/// What one function parameter says about the template's parameters, which it names by index.
struct Pattern {
  static constexpr int none = -1;

  enum class Wrapper : std::uint8_t { none, vector, matrix };

  Parameter::Kind kind = Parameter::Kind::value;
  /// The one that is its type, its elements', or their components'.
  int type = none;
  int rank = none;
  /// The elements are `std::complex<T>`.
  bool is_complex = false;
  /// It takes all the remaining arguments.
  bool repeats = false;
  std::vector<Pattern> members{};
  /// The elements are `Vec<T, columns>` or `Mat<T, rows, columns>`, and `type` and `is_complex`
  /// describe T.
  Wrapper wrapper = Wrapper::none;
  int rows = none;
  int columns = none;

  static auto fields(auto& self) {
    return std::tie(self.kind, self.type, self.rank, self.is_complex, self.repeats, self.members,
                    self.wrapper, self.rows, self.columns);
  }
};

struct KernelTemplate {
  struct Slot {
    std::string name;
    bool has_default = false;
    bool is_pack = false;

    static auto fields(auto& self) { return std::tie(self.name, self.has_default, self.is_pack); }
  };

  std::string name;
  std::vector<Slot> slots;
  std::vector<Pattern> patterns;

  /// Whether a name such as `k` or `k<4>` leaves something to deduce.
  bool is_open_in(const std::string& expression) const;

  static auto fields(auto& self) { return std::tie(self.name, self.slots, self.patterns); }
};

struct ArgumentType {
  /// `DType()` for what is neither a value nor an array.
  DType dtype;
  /// 0 for a value.
  int rank = 0;
  std::vector<ArgumentType> members{};
};

/// Completes `expression`. Arrays decide first, then Vec and Mat values, then numbers; and the
/// first of each before a later one, whose mismatch the launch then reports. Throws ArgumentError.
///
///   axpy, (double, Array<float>, Array<float>)   axpy<float>
std::string deduce(const KernelTemplate& kernel, const std::string& expression,
                   const std::vector<ArgumentType>& arguments);

/// Each normalised name that `deduce` may give for arguments of this instantiation's types,
/// or with ordinary structs for its Vecs and Mats, whether it starts from none of the template's
/// arguments or from the first few.
std::vector<std::string> deduced_spellings(const KernelTemplate& kernel, const Signature& instance);

}  // namespace kjit
