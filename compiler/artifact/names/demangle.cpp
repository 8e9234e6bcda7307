#include "compiler/artifact/names/demangle.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "support/text.hpp"

namespace kjit {
namespace {

int depth_change(char c) {
  if (c == '<' || c == '(' || c == '[' || c == '{') return 1;
  return c == '>' || c == ')' || c == ']' || c == '}' ? -1 : 0;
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

std::string without_anonymous_namespaces(std::string text) {
  replace_all(text, "(anonymous namespace)::", "");
  return text;
}

std::optional<std::string> demangled_text(const std::string& symbol) {
  constexpr std::size_t longest = 1 << 14;  // The demangler recurses, and its output can grow fast.
  if (!symbol.starts_with("_Z") || symbol.size() > longest) return std::nullopt;
  const std::unique_ptr<char, decltype(&std::free)> buffer(
      ::abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  if (buffer == nullptr) return std::nullopt;
  return without_anonymous_namespaces(buffer.get());
}

}  // namespace

std::optional<Demangled> split_function(std::string_view demangled) {
  const std::string whole = without_anonymous_namespaces(std::string(demangled));
  std::string_view text = whole;
  if (text.starts_with("void ")) text.remove_prefix(5);
  if (!text.ends_with(')') || last_opening(text) == std::string_view::npos) return std::nullopt;
  return Demangled{std::string(text.substr(0, last_opening(text))), last_list(text)};
}

std::optional<Demangled> demangle(const std::string& symbol) {
  return split_function(demangled_text(symbol).value_or(""));
}

std::string demangle_variable(const std::string& symbol) {
  return demangled_text(symbol).value_or(symbol);
}

std::string function_in_address(std::string_view argument) {
  if (argument.starts_with('&')) argument.remove_prefix(1);
  if (argument.starts_with('(')) argument = argument.substr(1, argument.size() - 2);
  const std::optional<Demangled> function = split_function(argument);
  return function ? function->name : std::string(argument);
}

std::vector<std::string> template_arguments(std::string_view name) { return last_list(name); }

std::string west_const(std::string_view type) {
  constexpr std::string_view east = " const*";
  if (!type.ends_with(east) || type.find('*') + 1 != type.size()) return std::string(type);
  return "const " + std::string(type.substr(0, type.size() - east.size())) + '*';
}

NamedType type_named(std::string_view type) {
  if (type.ends_with("**")) return {DType::opaque(8, 8), dtype_of<std::uint64_t>()};
  if (type.starts_with("const ")) type.remove_prefix(6);
  if (type.ends_with('*')) type.remove_suffix(1);
  const auto or_struct = [](DType number) {
    return NamedType{number, DType::opaque(number.size(), number.size())};
  };
  const auto is_complex_of = [&](std::string_view part) {
    const bool is_known = type.starts_with("thrust::") || type.starts_with("cuda::std::") ||
                          type.starts_with("std::");
    return type == std::string(part) + '2' ||
           (is_known && type.ends_with("::complex<" + std::string(part) + '>'));
  };
  if (type == "__half") return or_struct(dtype_of<Half>());
  if (type == "__nv_bfloat16") return or_struct(dtype_of<BFloat16>());
  if (type == "__nv_fp8_e4m3") return or_struct(dtype_of<fp8_e4m3>());
  if (type == "__nv_fp8_e5m2") return or_struct(dtype_of<fp8_e5m2>());
  if (is_complex_of("float")) return or_struct(dtype_of<std::complex<float>>());
  if (is_complex_of("double")) return or_struct(dtype_of<std::complex<double>>());

  if (type == "char") return {dtype_of<char>(), {}};
  if (type.ends_with("long long")) type.remove_suffix(5);
  for (const DType number :
       {dtype_of<bool>(), dtype_of<signed char>(), dtype_of<short>(), dtype_of<int>(),
        dtype_of<long>(), dtype_of<unsigned char>(), dtype_of<unsigned short>(),
        dtype_of<unsigned>(), dtype_of<unsigned long>(), dtype_of<float>(), dtype_of<double>()}) {
    if (type == number.name()) return {number, {}};
  }
  return {};
}

}  // namespace kjit
