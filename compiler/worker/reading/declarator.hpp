#pragma once

#include "compiler/worker/reading/declarations.hpp"

namespace kjit::reading {

/// Fills in the declaration that starts at its `begin`, and ends at `end` or before. `class_name`
/// is that of the class around it.
void read_declaration(const Tokens& tokens, std::size_t end, std::string_view class_name,
                      Declaration& declaration);

/// For the `<` at `at`, where its `>` is; `at` itself if it has none before `end`.
std::size_t closing_angle(const Tokens& tokens, std::size_t at, std::size_t end);

/// Where its name and any template arguments end.
std::size_t end_of_class_name(const Tokens& tokens, const Declaration& definition);

/// Whether the token at `at` is one of `templates`, as in `&n::k<`.
bool takes_address_of(const Tokens& tokens, std::size_t at, const Names& templates);

/// Whether it is a keyword such as `unsigned` or `float`.
bool is_built_in_type(const Token& token);

/// Whether it is a word such as `alignas` or `__launch_bounds__`, whose parentheses hold no
/// parameters.
bool is_attribute(const Token& token);

}  // namespace kjit::reading
