#pragma once

#include <map>
#include <string>
#include <string_view>

namespace kjit {

/// A kernel's name with one spacing: ` &k < int ,4 >` gives `k<int, 4>`. Throws ArgumentError for
/// text that could be more than one expression when pasted into source.
std::string normalise_name_expression(std::string_view text);

/// `k<4>` for `k<4ul>`, which is how a symbol spells it.
std::string without_literal_suffixes(std::string_view expression);

/// `k<16, 2 * 16>` for `k<N, 2 * N>`, where N is 16. Only whole names among the template arguments
/// are replaced.
std::string with_arguments_replaced(std::string_view expression,
                                    const std::map<std::string, std::string>& values);

/// `ns::k` for `ns::k<int, 4>`.
std::string_view template_name(std::string_view expression);

}  // namespace kjit
