#include "compiler/worker/reading/vocabulary.hpp"

#include "compiler/worker/reading/declarator.hpp"
#include "compiler/worker/reading/stand_ins.hpp"
#include "support/text.hpp"

namespace kjit::reading {
namespace {

Names words_of(std::string_view text) {
  const std::vector<std::string_view> words = split(text, ' ');
  return {words.begin(), words.end()};
}

/// What NVRTC has built in, beyond reserved names and those that the stand-in headers mention.
bool is_built_in(std::string_view name) {
  static const Names names = words_of(
      "threadIdx blockIdx blockDim gridDim warpSize std assert min max umin umax llmin llmax "
      "ullmin ullmax clock clock64 "
      "rsqrt rcbrt sinpi cospi sincos sincospi exp10 erfinv erfcinv erfcx normcdf normcdfinv norm "
      "rnorm norm3d rnorm3d "
      "norm4d rnorm4d rhypot j0 j1 jn y0 y1 yn cyl_bessel_i0 cyl_bessel_i1 fdivide alloca va_list "
      "va_start va_arg va_end "
      "override final concept requires consteval constinit char8_t initializer_list move forward "
      "cudaGridDependencySynchronize cudaTriggerProgrammaticLaunchCompletion");
  const std::string_view stem = name.ends_with('f') ? name.substr(0, name.size() - 1) : name;
  return names.contains(name) || names.contains(stem) || is_c_header(supplier_of(stem)) ||
         is_c_header(supplier_of(name)) ||
         std::ranges::any_of(std::array{"__", "atomic", "make_", "tex1D", "tex2D", "tex3D",
                                        "texCube", "surf1D", "surf2D", "surf3D", "surfCube"},
                             [&](const char* start) { return name.starts_with(start); });
}

}  // namespace

bool is_host_name(std::string_view name) {
  static const Names names = words_of(
      "unordered_map shared_ptr string vector map set list ostream istream cout cerr endl "
      "exception function thread "
      "fprintf stderr stdout exit abort rand time steady_clock high_resolution_clock");
  return names.contains(name);
}

Vocabulary::Vocabulary(const Tokens& tokens, const Declarations& declarations)
    : tokens_(&tokens), declared_(declarations.namespaces) {
  if (!tokens.missing_headers.empty()) open_namespaces_ = declarations.namespaces;
  for (const Declaration& each : declarations.all) {
    if (each.kind == Declaration::Kind::using_name && !each.names.empty())
      imported_.insert(tokens[each.names[0]].text);
    // What a namespace gets from one of the toolkit's cannot be listed.
    if (each.kind == Declaration::Kind::using_namespace &&
        tokens.system_scopes.contains(tokens[each.begin + 2].text)) {
      for (const std::string_view name : split(each.scope, ':')) open_namespaces_.erase(name);
    }
    // `using a::b;` and `struct b<int> {};` need a `b`, and give none.
    if (each.is_addition || (each.kind == Declaration::Kind::using_name && each.scope != "std::"))
      continue;
    for (const std::size_t name : each.names) {
      declared_.insert(tokens[name].text);
      if (each.scope.starts_with("std::")) declared_in_std_.insert(tokens[name].text);
    }
  }
}

bool Vocabulary::is_systems(std::string_view name) const {
  return !is_host_name(name) &&
         (tokens_->system_names.contains(name) || is_built_in(name) || !supplier_of(name).empty());
}

Names Vocabulary::locals_in(std::size_t begin, std::size_t end) const {
  const Tokens& tokens = *tokens_;
  Names locals;
  for (std::size_t at = begin; at < end; ++at) {
    if (!tokens[at].is_name() ||
        (tokens[at - 1].text == "namespace" && tokens[at - 2].text == "using"))
      continue;
    const Token& before = tokens[at - 1];
    const Token& after = tokens[at + 1];
    const bool follows_type = before.is_name() || is_built_in_type(before) ||
                              before.is({">", ">>", "*", "&", "&&", "...", "const", "volatile",
                                         "__restrict__", "__restrict", "class", "struct", "union",
                                         "enum", "typename", "using", "namespace", "goto"});
    const bool ends_declarator =
        after.is({"=", ",", ")", ";", "[", "]", "{", "}", ":", ">", ">>"}) || is_attribute(after);
    if ((follows_type && (ends_declarator || after.text == "(")) ||
        (before.is({",", "{", "}", "[", ")"}) && ends_declarator) ||
        (before.text == "," && after.text == "(" &&
         tokens[tokens[at + 1].last + 1].is({";", ","}) && tokens[at - 2].text == ")"))
      locals.insert(tokens[at].text);
  }
  return locals;
}

bool Vocabulary::is_free(std::size_t at, const Names& locals) const {
  const Tokens& tokens = *tokens_;
  const std::size_t before = tokens[at - 1].is({"template", "~"}) ? at - 2 : at - 1;
  return tokens[at].is_name() && !tokens[before].is({".", "->"}) &&
         !locals.contains(tokens[at].text) &&
         !(tokens[at + 1].text == ":" && tokens[before].is({";", "{", "}"}));
}

bool Vocabulary::is_unknown(std::size_t at, const Names& locals) const {
  const Tokens& tokens = *tokens_;
  const std::string_view name = tokens[at].text;
  if (!tokens[at].is_name()) return false;
  if (tokens.is_in("std", at))
    return is_host_name(name) ? !declared_in_std_.contains(name)
                              : supplier_of(name).empty() && !is_built_in(name) &&
                                    !declared_in_std_.contains(name);
  if (tokens[at - 1].text == "::" && tokens[at - 2].text == "chrono" && is_host_name(name))
    return true;
  if (tokens.is_in("thrust", at) && is_thrust_algorithm(name)) return false;
  const bool is_scope = tokens[at + 1].text == "::" ||
                        (tokens[at - 1].text == "namespace" && tokens[at - 2].text == "using");
  if (is_scope && is_free(at, locals) && tokens[at - 1].text != "::" &&
      !tokens[at].is({"std", "thrust"}))
    return !is_users(name) && !tokens.system_scopes.contains(name) && !name.starts_with("__") &&
           supplier_of(name) != "chrono";
  // The source may add to a namespace of a library that is not there.
  const bool is_in_own_namespace = tokens[at - 1].text == "::" &&
                                   open_namespaces_.contains(tokens[at - 2].text) &&
                                   !tokens.system_scopes.contains(tokens[at - 2].text);
  if (is_in_own_namespace) return !is_users(name) && !imported_.contains(name);
  // What follows another `::` is a member, unless a namespace of the toolkit comes before it.
  const bool is_member = tokens[at - 1].text == "::" &&
                         (tokens[at - 2].is_name() || tokens[at - 2].is({">", ">>", ")"})) &&
                         !tokens[at - 2].is({"thrust", "cub"});
  return !is_member && name != "thrust" && is_free(at, locals) && !is_users(name) &&
         !is_systems(name);
}

}  // namespace kjit::reading
