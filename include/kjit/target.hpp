#pragma once

#include <string>
#include <string_view>

#include "kjit/export.hpp"

namespace kjit {

/// What to compile for: `cpu` (this machine's), a cubin such as `sm_90` or `sm_90a`, or PTX such
/// as `compute_80`.
class KJIT_API Target {
 public:
  /// The sort of code that a target gives.
  enum class Kind { cpu, cubin, ptx };

  /// Parses a target's name. Throws ArgumentError if it is not one.
  explicit Target(std::string_view name);

  /// The sort of code that it gives.
  Kind kind() const { return kind_; }
  /// Whether it is for a GPU.
  bool is_cuda() const { return kind_ != Kind::cpu; }
  /// 90 for `sm_90a`; 0 for the CPU.
  int architecture() const { return architecture_; }
  /// `a`, `f` or NUL.
  char suffix() const { return suffix_; }
  /// The name, as the constructor takes it.
  std::string name() const;

  /// Compares kind, architecture and suffix.
  friend bool operator==(const Target&, const Target&) = default;

 private:
  Kind kind_ = Kind::cpu;
  int architecture_ = 0;
  char suffix_ = 0;
};

}  // namespace kjit
