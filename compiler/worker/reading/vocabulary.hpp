#pragma once

#include <optional>

#include "compiler/worker/reading/declarations.hpp"

namespace kjit::reading {

/// Whether it is one of the names that only the host has, though the toolkit's headers may mention
/// it.
bool is_host_name(std::string_view name);

/// Tells the names that device code can use from those that only a header for the host declares.
class Vocabulary {
 public:
  Vocabulary(const Tokens& tokens, const Declarations& declarations);

  /// Whether the system has this name, as a keyword-like word, a built-in or in one of its headers.
  bool is_systems(std::string_view name) const;
  bool is_users(std::string_view name) const { return declared_.contains(name); }
  bool is_in_own_std(std::string_view name) const { return declared_in_std_.contains(name); }

  /// The names that the tokens in that range seem to declare, as parameters or locals.
  Names locals_in(std::size_t begin, std::size_t end) const;

  /// Whether the token at `at` is a name that must be declared outside its function: it is no
  /// member, local or label.
  bool is_free(std::size_t at, const Names& locals) const;

  /// Whether the token at `at` is a name that nothing declares.
  bool is_unknown(std::size_t at, const Names& locals) const;

 private:
  const Tokens* tokens_;
  Names declared_;
  /// What the source puts into `std` itself.
  Names declared_in_std_;
  /// Namespaces of the source's to which a missing header may have added.
  Names open_namespaces_;
  Names imported_;
};

}  // namespace kjit::reading
