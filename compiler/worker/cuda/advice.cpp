#include "compiler/worker/cuda/advice.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace kjit {
namespace {

struct Advice {
  std::vector<std::string_view> signs;
  const char* text;
};

const std::vector<Advice> all_advice = {
    {{"texture is not a template", "surface is not a template", "\"texture\" is undefined",
      "\"surface\" is undefined"},
     "CUDA 12 removed texture and surface references; take a cudaTextureObject_t as a parameter, "
     "and pass a kjit::Texture (texture objects)"},
    {{"device-side kernel launch"}, "a kernel that launches another needs the flag -rdc=true"},
    {{"'wgmma.", "'setmaxnreg."},
     "this instruction needs the target sm_90a; give the flag -arch=sm_90a"},
    {{"'tcgen05."}, "this instruction needs a target such as sm_100a; give the flag -arch=sm_100a"},
    {{"size of an array must be greater", "[]\" is not allowed", "){", ") {", "({"},
     "NVRTC lacks GNU's compound literals, statement expressions and arrays of no length; for "
     "those, set CompileOptions::backend to nvcc (--backend nvcc)"},
};

/// With the source at its place, where the message is too general to tell.
std::string words_of(const Diagnostic& each) {
  const std::string& line = each.where.source_line;
  const auto column =
      std::min(static_cast<std::size_t>(std::max(each.where.column - 1, 0)), line.size());
  constexpr std::size_t reach = 2;
  if (each.message == "expected an expression")
    return line.substr(column - std::min(column, reach), reach + 1);
  if (each.message != "incomplete type is not allowed") return each.message;
  const auto start = line.begin() + static_cast<std::ptrdiff_t>(column);
  return '"' + std::string(start, std::find_if_not(start, line.end(), is_identifier_character)) +
         '"';
}

}  // namespace

void add_advice(const reading::Prepared& source, Diagnostics& said) {
  std::string words;
  for (const Diagnostic& each : said.all) {
    if (each.severity != Diagnostic::Severity::warning) words += words_of(each) + '\n';
  }
  // What was left out is the cause, and the lack of it only a consequence.
  std::vector<Diagnostic> causes;
  for (const auto& [name, loss] : source.losses) {
    const auto is_in = [&](const std::string& text) {
      return words.find(text) != std::string::npos;
    };
    if (is_in('"' + name + '"') || is_in('"' + name + '<') || is_in("::" + name + '"') ||
        is_in('\'' + name + '\'') || is_in(std::to_string(name.size()) + name) ||
        is_in('\n' + name + " is not") || words.starts_with(name + " is not"))
      causes.push_back(loss);
  }
  for (const Diagnostic& cause : causes) words += cause.message;
  said.all.insert(said.all.begin(), causes.begin(), causes.end());

  for (const Advice& advice : all_advice) {
    if (std::ranges::any_of(advice.signs, [&](std::string_view sign) {
          return words.find(sign) != std::string::npos;
        }))
      said.all.push_back({Diagnostic::Severity::note, advice.text});
  }
}

}  // namespace kjit
