#include "compiler/artifact/demangle.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace kjit {
namespace {

int depth_change(char c) {
  if (c == '<' || c == '(' || c == '[' || c == '{') return 1;
  return c == '>' || c == ')' || c == ']' || c == '}' ? -1 : 0;
}

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

/// Where the bracket that `text` ends with opens; npos if it ends with none.
std::size_t last_opening(std::string_view text) {
  int depth = 0;
  for (std::size_t i = text.size(); i-- > 0;) {
    depth += depth_change(text[i]);
    if (depth >= 0) return depth == 0 && i + 1 < text.size() ? i : std::string_view::npos;
  }
  return std::string_view::npos;
}

/// The items between the brackets that `text` ends with.
std::vector<std::string> last_list(std::string_view text) {
  std::vector<std::string> items;
  const std::size_t open = last_opening(text);
  if (open == std::string_view::npos) return items;
  int depth = 0;
  for (std::size_t start = open + 1, i = start; i < text.size(); ++i) {
    if (i + 1 == text.size() || (depth == 0 && text[i] == ',')) {
      const std::string_view item = trimmed(text.substr(start, i - start));
      if (!item.empty()) items.emplace_back(item);
      start = i + 1;
    }
    depth += depth_change(text[i]);
  }
  return items;
}

}  // namespace

std::optional<Demangled> demangle(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return std::nullopt;
  const std::unique_ptr<char, decltype(&std::free)> buffer(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  if (buffer == nullptr) return std::nullopt;
  std::string text = buffer.get();
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = text.find(anonymous)) != std::string::npos;)
    text.erase(at, anonymous.size());
  if (text.starts_with("void ")) text.erase(0, 5);
  if (!text.ends_with(')') || last_opening(text) == std::string_view::npos) return std::nullopt;
  return Demangled{text.substr(0, last_opening(text)), last_list(text)};
}

std::vector<std::string> template_arguments(std::string_view name) { return last_list(name); }

std::string west_const(std::string_view type) {
  constexpr std::string_view east = " const*";
  if (!type.ends_with(east) || type.find('*') + 1 != type.size()) return std::string(type);
  return "const " + std::string(type.substr(0, type.size() - east.size())) + '*';
}

std::optional<DType> cuda_number_type(std::string_view type) {
  if (type.starts_with("const ")) type.remove_prefix(6);
  if (type.ends_with('*')) type.remove_suffix(1);
  if (type == "__half") return dtype_of<Half>();
  if (type == "__nv_bfloat16") return dtype_of<BFloat16>();
  return std::nullopt;
}

}  // namespace kjit
