#include "compiler/worker/reading/includes.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "compiler/worker/reading/declarator.hpp"
#include "compiler/worker/reading/stand_ins.hpp"
#include "compiler/worker/reading/vocabulary.hpp"

namespace kjit::reading {
namespace {

bool uses_namespace_std(const Tokens& tokens, const Declarations& declarations) {
  return std::ranges::any_of(declarations.all, [&](const Declaration& each) {
    return each.scope.starts_with("std::") ||
           (each.kind == Declaration::Kind::using_namespace && tokens[each.end - 2].text == "std");
  });
}

std::string include_lines(const std::set<std::string_view>& headers) {
  std::string lines;
  for (const std::string_view header : headers) lines += fmt::format("#include <{}>\n", header);
  return lines;
}

bool is_bare(const Tokens& tokens, std::size_t at) { return !tokens[at - 1].is({"::", ".", "->"}); }

}  // namespace

std::string includes_for(const Tokens& tokens, const Declarations& declarations,
                         const std::vector<std::size_t>& positions) {
  const Vocabulary vocabulary(tokens, declarations);
  const bool uses_std = uses_namespace_std(tokens, declarations);
  std::set<std::string_view> headers;
  for (const std::size_t at : positions) {
    const std::string_view name = tokens[at].text;
    if (!tokens[at].is_name()) continue;
    if (tokens.is_in("thrust", at) && is_thrust_algorithm(name)) headers.insert("kjit_thrust.h");
    if (name == "cudaGraphSetConditional") headers.insert("cuda_device_runtime_api.h");
    const std::string_view header = supplier_of(name);
    if (header.empty()) continue;
    // Without `std::`, a name is as likely a variable's, unless it is like `uint32_t` or is applied
    // to something.
    const bool looks_standard = is_c_header(header)
                                    ? name.find('_') != std::string_view::npos
                                    : uses_std && tokens[at + 1].is({"<", "("}) &&
                                          !tokens[at].is({"min", "max", "move", "forward"});
    if (tokens.is_in("std", at)
            ? !vocabulary.is_in_own_std(name)
            : is_bare(tokens, at) && looks_standard && !vocabulary.is_users(name))
      headers.insert(header);
  }
  return include_lines(headers);
}

std::string includes_for_missing_headers(const Tokens& tokens) {
  if (tokens.missing_headers.empty()) return {};
  static const std::map<std::string_view, std::string_view> headers = {
      {"half", "cuda_fp16.h"},           {"half2", "cuda_fp16.h"},
      {"__half", "cuda_fp16.h"},         {"__half2", "cuda_fp16.h"},
      {"__nv_bfloat16", "cuda_bf16.h"},  {"__nv_bfloat162", "cuda_bf16.h"},
      {"nv_bfloat16", "cuda_bf16.h"},    {"__nv_fp8_e4m3", "cuda_fp8.h"},
      {"__nv_fp8_e5m2", "cuda_fp8.h"},   {"cuComplex", "cuComplex.h"},
      {"cuFloatComplex", "cuComplex.h"}, {"cuDoubleComplex", "cuComplex.h"},
      {"curandState", "curand_kernel.h"}};
  std::set<std::string_view> wanted;
  Names own;
  for (std::size_t at = 0; at < tokens.all.size(); ++at) {
    const auto found = headers.find(tokens[at].text);
    if (found == headers.end() || tokens.system_names.contains(found->first) ||
        !is_bare(tokens, at))
      continue;
    if (is_built_in_type(tokens[at - 1]) || tokens[at - 1].is({"struct", "class", "using"}) ||
        tokens[at + 1].is({";", "="}))
      own.insert(found->first);
    if (!own.contains(found->first)) wanted.insert(found->second);
  }
  return include_lines(wanted);
}

void drop_idle_includes(Tokens& tokens, const Declarations& declarations,
                        const std::vector<std::size_t>& positions) {
  const bool uses_std = uses_namespace_std(tokens, declarations);
  Names used;
  Names maybe_standard;
  for (const std::size_t at : positions) {
    if (!tokens[at].is_name()) continue;
    used.insert(tokens[at].text);
    if (tokens.is_in("std", at) || (uses_std && is_bare(tokens, at)))
      maybe_standard.insert(tokens[at].text);
  }
  std::erase_if(tokens.directives, [&](const Directive& each) {
    // Any of them may be how the source comes by libcu++.
    if (each.kind != Directive::Kind::include || used.contains("cuda")) return false;
    if (each.name.starts_with("thrust/") || each.name.starts_with("cub/"))
      return !used.contains("thrust") && !used.contains("cub") && !used.contains("pycuda");
    if (each.name.find_first_of("./") != std::string::npos || is_c_header(each.name)) return false;
    const Names names = names_in_stand_in(each.name);
    return std::ranges::none_of(maybe_standard, [&](std::string_view name) {
      return name != "std" && names.contains(name);
    });
  });
}

}  // namespace kjit::reading
