#pragma once

#include <string>
#include <string_view>

namespace kjit {

/// A kernel's name with one spacing: ` &k < int ,4 >` gives `k<int, 4>`. Throws ArgumentError for
/// text that could be more than one expression when pasted into source.
std::string normalise_name_expression(std::string_view text);

/// `k<4>` for `k<4ul>`, which is how a symbol spells it.
std::string without_literal_suffixes(std::string_view expression);

/// `ns::k` for `ns::k<int, 4>`.
std::string_view template_name(std::string_view expression);

}  // namespace kjit
