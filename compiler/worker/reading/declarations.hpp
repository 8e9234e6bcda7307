#pragma once

// Splits a source into its declarations by brackets and keywords alone, as it may use any number
// of names from headers that were not read.

#include <optional>
#include <string>
#include <vector>

#include "compiler/worker/reading/tokens.hpp"

namespace kjit::reading {

/// One declaration in a namespace or a class. Positions are those of tokens.
struct Declaration {
  enum class Kind : std::uint8_t {
    function,
    variable,  ///< Or data member.
    type,      ///< A class, an enum, a typedef, a concept, or an alias of a type or a namespace.
    using_name,
    using_namespace,
    assertion,
    unknown,  ///< Probably a macro whose header was not read.
  };

  Kind kind = Kind::variable;
  std::size_t begin = 0;
  std::size_t end = 0;
  /// Where a function's member initialisers or body start, or a class's body; else `end`.
  std::size_t body = 0;
  /// The positions of the names that it declares, a class's own first. An operator has none.
  std::vector<std::size_t> names{};
  /// The class that it is a member of.
  std::optional<std::size_t> parent{};
  /// The namespaces around it, such as `a::b::`.
  std::string scope{};

  bool is_kernel = false;
  /// Marked for a device, by `__device__`, `__constant__` or the like.
  bool is_marked = false;
  bool is_constexpr = false;
  bool is_const = false;
  bool is_static = false;
  bool is_extern = false;
  bool is_inline = false;
  bool is_virtual = false;
  bool is_friend = false;
  bool is_typedef = false;
  bool is_template = false;
  /// Of a template that is declared elsewhere: `template <> ...` or `template ...`.
  bool is_instance = false;
  /// It adds to a name that is declared elsewhere: `void A::f() {}`, `struct A<int> {}`.
  bool is_addition = false;
  /// It has members, which are declarations of their own.
  bool is_class = false;
  /// A constructor, a destructor or an operator, which is called without being named.
  bool is_special = false;
  /// `= default`, `= delete` or `= 0`.
  bool is_defaulted = false;

  bool has_body() const { return body != end; }
  /// It takes room in the objects of its class.
  bool is_field() const { return parent && kind == Kind::variable && !is_static; }
  /// nvcc would compile it for the host alone.
  bool is_for_host() const { return !is_kernel && !is_marked && !is_constexpr && !is_defaulted; }
};

struct Declarations {
  /// In order, so a class comes before its members.
  std::vector<Declaration> all;
  Names namespaces;
};

/// Nothing if the brackets do not match.
Declarations read_declarations(const Tokens& tokens);

}  // namespace kjit::reading
