#pragma once

// The declarations of a PTX module, for running it on the CPU. Everything here points into the
// PTX's text, and throws LoadError.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "compiler/artifact/ptx/scanner.hpp"

namespace kjit::ptx {

enum class Space : std::uint8_t { generic, reg, global, constant, shared, local, param };

/// Nothing unless the directive is a state space, such as `.global`.
std::optional<Space> space_named(std::string_view directive);

struct Declaration {
  Space space = Space::reg;
  std::string_view name;
  /// Such as `.f32`.
  std::string_view type;
  /// Of one element; 1 for a predicate, and 0 for a type that has no size.
  unsigned bits = 0;
  /// The elements of a vector.
  unsigned lanes = 1;
  std::uint64_t bytes = 0;
  std::uint64_t alignment = 1;
  /// For `%r<4>`, 4; else 0.
  std::uint64_t numbered = 0;
  bool is_extern = false;
  std::string_view initialiser;
  /// For a module's variable that has memory: where it lies among them.
  std::optional<std::uint64_t> offset;
};

/// Reads one or more names and their type, after the state space, and stops at a `;` or `)`. In a
/// list of parameters it reads one.
std::vector<Declaration> read_declarations(Scanner& in, Space space);

/// Reads `(.param .b32 a, ...)`, if that is next.
std::vector<Declaration> read_parameters(Scanner& in);

struct Function {
  std::string_view name;
  /// What a pointer to it holds. It is the same in every kernel of the module.
  std::uint64_t address = 0;
  bool is_kernel = false;
  std::vector<Declaration> results;
  std::vector<Declaration> parameters;
  std::uint64_t most_threads = 0;
  std::array<std::uint64_t, 3> required_threads{};
  /// A directive that asks for clusters, if there is one.
  std::string_view cluster_directive;
  /// With its braces. Empty if it is only declared.
  std::string_view body;
};

struct Outline {
  explicit Outline(std::string_view ptx);

  /// Gives the variables their first values, in `variable_bytes` of zeros.
  void initialise(std::byte* memory) const;

  /// Counts from 1.
  std::size_t line_of(const char* place) const;

  std::string_view text;
  std::map<std::string_view, Declaration> variables;
  std::map<std::string_view, Function> functions;
  std::map<std::uint64_t, std::string_view> files;
  /// Holds the name of each function that a pointer may lead to.
  std::set<std::string_view> addressed;
  std::uint64_t variable_bytes = 0;
  std::uint64_t variable_alignment = 256;
  unsigned address_bits = 32;
};

}  // namespace kjit::ptx
