#include "compiler/worker/reading/prepared.hpp"

#include <fmt/core.h>

#include "compiler/worker/cuda/clock_scan.hpp"
#include "compiler/worker/cuda/nvrtc.hpp"
#include "compiler/worker/reading/declarator.hpp"
#include "compiler/worker/reading/device_text.hpp"
#include "compiler/worker/reading/includes.hpp"
#include "compiler/worker/reading/macros.hpp"
#include "compiler/worker/reading/preprocess.hpp"
#include "compiler/worker/reading/vocabulary.hpp"

namespace kjit::reading {
namespace {

using Positions = std::vector<std::size_t>;

std::string pre_include(std::string_view header) {
  return fmt::format("--pre-include={}/{}", stand_in_folder(), header);
}

/// As flags, macros would reach NVRTC's built-in header, which a -DT=float breaks. So only those
/// that configure it go that way.
void add_configuring_macros(const Source& source, std::vector<std::string>& options) {
  for (const auto& [name, value] : source.defines) {
    if (name == "NDEBUG" || name.starts_with('_') || name.starts_with("CUDA"))
      options.push_back(fmt::format("-D{}={}", name, value));
  }
}

Positions name_expression_tokens(const Tokens& tokens) {
  Positions positions;
  for (std::size_t at = tokens.source_end; at < tokens.all.size(); ++at) positions.push_back(at);
  return positions;
}

/// `--minimal` leaves textures and the runtime's API out of NVRTC's built-in header, which is a
/// sixth of a small compile.
bool can_be_minimal(const Job& job, const Tokens& tokens) {
  const auto may_be_missed = [](std::string_view name) {
    return name.ends_with("_H__") ||
           std::ranges::any_of(
               std::array{"cuda",          "CU",          "libraryProperty", "MAJOR_VERSION",
                          "MINOR_VERSION", "PATCH_LEVEL", "tex1D",           "tex2D",
                          "tex3D",         "texCube",     "surf1D",          "surf2D",
                          "surf3D",        "surfCube",    "__CUDA",          "__nv_tex",
                          "__nv_surf",     "__nv_i",      "__itex",          "__isurf"},
               [&](const char* start) { return name.starts_with(start); });
  };
  return !is_relocatable(job) && std::ranges::count(job.source.flags, "-minimal") == 0 &&
         std::ranges::count(tokens.directives, Directive::Kind::include, &Directive::kind) == 0 &&
         std::ranges::none_of(tokens.absent_macros, may_be_missed) &&
         std::ranges::none_of(tokens.all, [&](const Token& token) {
           return token.is_name() && may_be_missed(token.text);
         });
}

/// nvcc takes designated initialisers in any standard, and NVRTC only in C++20.
bool needs_cxx20(const Tokens& tokens, const Positions& left, const Vocabulary& vocabulary) {
  return std::ranges::any_of(left, [&](std::size_t at) {
    if (tokens[at].text == ".") return tokens[at - 1].is({"{", ","});
    return tokens[at].is({"concept", "consteval", "constinit", "requires"}) &&
           !vocabulary.is_users(tokens[at].text) &&
           (tokens[at + 1].is_name() || tokens[at + 1].kind == Token::Kind::keyword ||
            tokens[at + 1].text == "(");
  });
}

/// Nothing for NVRTC's default. The source's own macros keep the standard that was asked for.
std::optional<int> standard_for(const Job& job, const Tokens& tokens,
                                const Declarations& declarations, const Positions& left,
                                std::string_view includes) {
  const int asked = standard_of(job);
  const bool is_default = std::ranges::none_of(
      job.source.flags, [](const std::string& flag) { return flag.starts_with("-std="); });
  if (is_default)
    return needs_cxx20(tokens, left, Vocabulary(tokens, declarations)) ? std::optional(2020)
                                                                       : std::nullopt;
  const bool has_library = std::ranges::any_of(tokens.directives, [](const Directive& each) {
    return each.kind == Directive::Kind::include;
  });
  return asked < 2017 && (asked < 2011 || has_library || !includes.empty()) ? 2017 : asked;
}

void describe_cut(const Tokens& tokens, const Declarations& declarations, const Cut& cut,
                  Prepared& prepared) {
  std::vector<Declaration> kept;
  Names templates;
  const auto name_of_class = [&](const Declaration& member) {
    const Declaration& owner = declarations.all[*member.parent];
    return owner.names.empty() ? "" : std::string(tokens[owner.names[0]].text) + "::";
  };
  for (std::size_t i = 0; i < declarations.all.size(); ++i) {
    const Declaration& each = declarations.all[i];
    if (each.is_kernel && each.is_template && !each.names.empty())
      templates.insert(tokens[each.names[0]].text);
    if (cut.fates[i] != Fate::kept) continue;
    kept.push_back(each);
    if (each.kind != Declaration::Kind::variable || !each.is_for_host() || each.is_const ||
        each.is_field() || each.is_addition)
      continue;
    for (const std::size_t name : each.names)
      prepared.host_variables.emplace(std::string(each.scope)
                                          .append(each.parent ? name_of_class(each) : "")
                                          .append(tokens[name].text),
                                      tokens.place_of(name));
  }
  prepared.outline = outline_of(tokens, kept);

  for (const auto& [name, cause, is_silent] : cut.losses) {
    if (is_silent) {
      prepared.said.all.push_back(
          {Diagnostic::Severity::warning,
           fmt::format("this declaration is left out, as a header that was not found may define "
                       "\"{}\"; device code that needs it may compile to something else",
                       tokens[cause].text),
           tokens.place_of(cause)});
    }
    const std::string what =
        tokens[cause].is_name() && cause != name
            ? fmt::format("\"{}\" is undefined in device code", tokens[cause].text)
            : "this is host code";
    prepared.losses.emplace(tokens[name].text, Diagnostic{Diagnostic::Severity::error,
                                                          fmt::format("{}, so \"{}\" was left out",
                                                                      what, tokens[name].text),
                                                          tokens.place_of(cause)});
  }
  for (std::size_t at = 0; at < tokens.source_end; ++at) {
    if (tokens[at + 1].text != "<" || !templates.contains(tokens[at].text)) continue;
    const std::size_t close = closing_angle(tokens, at + 1, tokens.source_end);
    if (tokens[close + 1].text != "<<") continue;
    std::string name;
    for (std::size_t i = at; i <= close; ++i)
      name.append(tokens[i].kind != Token::Kind::punctuation &&
                          (tokens[i - 1].kind != Token::Kind::punctuation ||
                           tokens[i - 1].text == ",") &&
                          i > at
                      ? " "
                      : "")
          .append(tokens[i].text);
    if (std::ranges::count(prepared.launched, name) == 0)
      prepared.launched.push_back(std::move(name));
  }
}

/// A header can be the host's only where there is host code.
void report_missing_headers(const Tokens& tokens, const Declarations& declarations, const Cut& cut,
                            Diagnostics& said) {
  bool has_host_function = false;
  for (std::size_t i = 0; i < cut.fates.size(); ++i) {
    const Declaration& each = declarations.all[i];
    has_host_function |= cut.fates[i] != Fate::kept &&
                         ((each.kind == Declaration::Kind::function && each.is_for_host()) ||
                          each.kind == Declaration::Kind::unknown);
  }
  for (const MissingHeader& header : tokens.missing_headers) {
    said.all.push_back(
        (header.is_quoted && !has_host_function && tokens.is_balanced) ||
                header.name == "cuda_tile.h"
            ? Diagnostic{Diagnostic::Severity::error,
                         fmt::format("cannot open source file \"{}\"", header.name), header.where}
            : Diagnostic{Diagnostic::Severity::note,
                         header.name + " was not found, and is left out as a header for the host",
                         header.where});
  }
}

}  // namespace

Prepared read_as_nvrtc(const Request& request, SourceFiles& files) {
  const Job& job = request.job;
  const Tokens tokens = preprocess(request, files, {});
  const Declarations declarations = read_declarations(tokens);
  yield_to(own_names_in(tokens, declarations.all), files);

  Prepared prepared{.text = files.main_text(),
                    .outline = outline_of(tokens, declarations.all),
                    .can_describe = standard_of(job) > 2003};
  // A name expression may hold a type, such as uint32_t, that the source never uses.
  const std::string includes =
      tokens.source_end < tokens.all.size()
          ? includes_for(tokens, declarations, name_expression_tokens(tokens))
          : "";
  if (!includes.empty()) prepared.text += "\n\n" + includes;
  prepared.denied_nvcc = tokens.absent_macros.contains("__NVCC__");
  prepared.suits_minimal = includes.empty() && can_be_minimal(job, tokens);
  prepared.stands_alone = prepared.suits_minimal && tokens.directives.empty() &&
                          job.source.defines.empty() && !may_use_clock(files.users_texts());

  // One error settles it, and the rest of a large library would take seconds.
  if (job.source.reading == Reading::automatic)
    prepared.options.emplace_back("-Xcudafe=--error_limit=1");
  if (prepared.can_describe) prepared.options.push_back(pre_include("kjit_reflection.h"));
  if (!files.find(SourceFiles::defines_path())->empty())
    prepared.options.push_back("--pre-include=" + SourceFiles::defines_path());
  prepared.options.insert(prepared.options.end(), job.source.flags.begin(), job.source.flags.end());
  add_configuring_macros(job.source, prepared.options);
  return prepared;
}

Prepared read_as_nvcc(const Request& request, SourceFiles& files, bool admits_nvrtc) {
  const Job& job = request.job;
  yield_to({}, files);
  Manner manner{.is_nvccs = true, .reads_toolkit = true, .admits_nvrtc = admits_nvrtc};
  Tokens tokens = preprocess(request, files, manner);
  manner.includes = includes_for_missing_headers(tokens);
  if (!manner.includes.empty()) tokens = preprocess(request, files, manner);
  const Declarations declarations = read_declarations(tokens);
  yield_to(own_names_in(tokens, declarations.all), files);
  const Cut cut = cut_host_code(tokens, declarations, is_relocatable(job));
  const std::vector<Edit> edits = edits_for(tokens, declarations, cut);
  const Positions left = tokens_left(tokens, edits);
  if (cut.has_host_code) drop_idle_includes(tokens, declarations, left);

  Prepared prepared{.reading = Reading::nvcc,
                    .text = device_text(tokens, edits),
                    .said = tokens.said,
                    .has_host_code = cut.has_host_code,
                    .denied_nvrtc = tokens.absent_macros.contains("__CUDACC_RTC__")};
  report_missing_headers(tokens, declarations, cut, prepared.said);
  describe_cut(tokens, declarations, cut, prepared);
  const std::string includes = includes_for(tokens, declarations, left);
  prepared.text.insert(0, includes);
  // Older releases of these use the standard library without including it.
  const auto is_cub_or_thrust = [](const Directive& each) {
    return each.kind == Directive::Kind::include &&
           (each.name.starts_with("cub/") || each.name.starts_with("thrust/"));
  };
  if (std::ranges::any_of(tokens.directives, is_cub_or_thrust) &&
      Nvrtc::at(request.toolkit.nvrtc).major_version() == 12)
    prepared.text.insert(0, "#include <algorithm>\n#include <limits>\n");

  prepared.options = {pre_include("kjit_reflection.h"), pre_include("kjit_as_nvcc.h"),
                      "-default-device", "-diag-warn=2361"};
  // The preprocessor has read the user's pre-includes.
  std::ranges::copy_if(job.source.flags, std::back_inserter(prepared.options),
                       [](const std::string& flag) {
                         return !flag.starts_with("-include=") && !flag.starts_with("-std=") &&
                                !flag.ends_with("default-device");
                       });
  if (const auto standard = standard_for(job, tokens, declarations, left, includes))
    prepared.options.push_back(fmt::format("-std=c++{:02}", *standard % 100));
  const bool has_wide_integers = std::ranges::any_of(left, [&](std::size_t at) {
    return tokens[at].is({"__int128", "__int128_t", "__uint128_t"});
  });
  if (has_wide_integers && std::ranges::none_of(job.source.flags, [](const std::string& flag) {
        return flag.ends_with("-device-int128");
      }))
    prepared.options.emplace_back("-device-int128");
  add_configuring_macros(job.source, prepared.options);
  return prepared;
}

Outline outline_for_nvcc(const Request& request) {
  SourceFiles files(request);
  const Tokens tokens = preprocess(request, files, {.is_nvccs = true, .admits_nvrtc = false});
  std::vector<Declaration> declarations = read_declarations(tokens).all;
  std::erase_if(declarations, [](const Declaration& each) {
    return each.kind == Declaration::Kind::variable && each.is_for_host() && !each.is_field();
  });
  return outline_of(tokens, declarations);
}

}  // namespace kjit::reading
