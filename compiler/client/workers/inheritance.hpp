#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kjit {

/// The rights and limits that a worker takes from the program when it starts, and keeps when the
/// program changes its own.
class Inheritance {
 public:
  /// Ours, as they are now.
  Inheritance();

  friend bool operator==(const Inheritance&, const Inheritance&) = default;

 private:
  std::vector<std::uint64_t> numbers_;
};

/// The resource limits that a compiler may have met, as a clause to append to an error; empty if
/// none is set. Most systems limit the number of processes, so that is named only on request.
std::string limits_in_force(bool with_processes = false);

}  // namespace kjit
