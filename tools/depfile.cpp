#include "depfile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <kjit/error.hpp>
#include <optional>
#include <set>

#include "output.hpp"

namespace tools {
namespace {

namespace fs = std::filesystem;
using Spelling = std::optional<std::string>;

/// make reads `%` and `|` differently on the two sides of a rule's colon.
enum class Side { target, prerequisite };

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

bool is_letter_or_digit(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

Spelling for_make(char c, Side side) {
  if (c == '$') return "$$";
  if (c == '=') return "$(strip =)";
  if (is_one_of(c, " #:*?[") || c == (side == Side::target ? '%' : '|'))
    return std::string{'\\', c};
  return is_one_of(c, "]%|(){}!\"&'<>^`") ? Spelling({c}) : std::nullopt;
}

Spelling for_ninja(char c) {
  if (c == '$') return "$$";
  if (is_one_of(c, " #:")) return std::string{'\\', c};
  return is_one_of(c, "=[]%(){}!") ? Spelling({c}) : std::nullopt;
}

/// CMake rewrites a depfile for the build tool, and then escapes little but spaces.
Spelling for_cmake(char c, Side side) {
  if (c == ' ') return "\\ ";
  return side == Side::target ? for_ninja(c) : std::nullopt;
}

/// Nothing if a reader of `format` would take the path for another.
Spelling spelled(std::string_view path, DepfileFormat format, Side side) {
  if (format == DepfileFormat::automatic) {
    Spelling text = spelled(path, DepfileFormat::make, side);
    return text == spelled(path, DepfileFormat::ninja, side) ? text : std::nullopt;
  }
  const bool is_make = format == DepfileFormat::make;
  // To make, these are a home folder, a member of an archive and a group of targets.
  if (path.empty() || is_one_of(path.back(), is_make ? " :)&" : " :") ||
      (is_make && path.starts_with('~')))
    return std::nullopt;
  std::string text;
  for (const char c : path) {
    const bool is_plain =
        is_letter_or_digit(c) || is_one_of(c, "+,-./@_~") || static_cast<unsigned char>(c) >= 0x80;
    const Spelling piece = is_plain                         ? Spelling({c})
                           : is_make                        ? for_make(c, side)
                           : format == DepfileFormat::ninja ? for_ninja(c)
                                                            : for_cmake(c, side);
    if (!piece) return std::nullopt;
    text += *piece;
  }
  return text;
}

/// The path of `input` that the build file most likely uses, and that holds if the project moves.
fs::path name_of(const fs::path& input, const Dependencies& dependencies) {
  const auto holds_it = [&](const fs::path& folder) {
    return folder.is_absolute() && input.native().starts_with((folder / "").native());
  };
  const fs::path here = fs::current_path();
  const bool is_relative = !dependencies.output.starts_with('/') && holds_it(here) &&
                           std::ranges::none_of(dependencies.folders, holds_it);
  // Ninja cancels `link/..`, which the system does not.
  const fs::path name = (is_relative ? input.lexically_relative(here) : input).lexically_normal();
  std::error_code error;
  return fs::equivalent(name, input, error) ? name : fs::weakly_canonical(input);
}

/// Whether make could take it for a keyword, a special target or a library.
bool may_be_reserved(const fs::path& name) {
  return !name.has_parent_path() && (!name.has_extension() || is_one_of(name.native()[0], ".-"));
}

/// Build tools take a link's time, or its absence, from the file behind it.
fs::path link_to(const fs::path& name, const fs::path& folder) {
  fs::create_directories(folder);
  const fs::path target = name.is_absolute()
                              ? name
                              : fs::current_path().lexically_relative(fs::canonical(folder)) / name;
  const fs::path link = folder / fmt::format("{:016x}", std::hash<std::string>()(target));
  std::error_code error;
  fs::create_symlink(target, link, error);
  if (std::error_code unreadable; fs::read_symlink(link, unreadable) != target)
    throw std::system_error(error, "cannot make the link " + escaped(link.native()));
  return link;
}

/// Each input also gets an empty rule, so that make goes on when it has been deleted.
Spelling rules_for(const Dependencies& dependencies, DepfileFormat format, const fs::path& links) {
  Spelling rule = spelled(dependencies.output, format, Side::target);
  // Under `deps = gcc` Ninja ignores the target. Otherwise, a wrong one makes it rebuild each time.
  if (!rule && format == DepfileFormat::ninja) rule = "output";
  if (!rule) return std::nullopt;
  *rule += ':';
  const auto can_spell = [&](const fs::path& path) {
    return spelled(path.native(), format, Side::target) &&
           spelled(path.native(), format, Side::prerequisite);
  };
  std::string empty_rules;
  std::set<fs::path> named;
  for (const fs::path& input : dependencies.inputs) {
    fs::path name = name_of(input, dependencies);
    if (!can_spell(name) || may_be_reserved(name)) {
      if (!can_spell(links)) return std::nullopt;
      name = link_to(name, links);
    }
    if (!named.insert(name).second) continue;
    *rule += named.size() == 1 ? " " : " \\\n  ";
    *rule += *spelled(name.native(), format, Side::prerequisite);
    empty_rules += *spelled(name.native(), format, Side::target) + ":\n";
  }
  return *rule + '\n' + (format == DepfileFormat::cmake ? "" : empty_rules);
}

}  // namespace

void write_depfile(const fs::path& file, DepfileFormat format, const Dependencies& dependencies) {
  // CMake's working folder is the nearest, and its own path may be the hardest to spell.
  const fs::path beside = format == DepfileFormat::cmake
                              ? file.parent_path().lexically_proximate(fs::current_path())
                              : file.parent_path();
  const fs::path links = beside / ".kjit-links";
  Spelling rules = rules_for(dependencies, format, links);
  if (!rules && format == DepfileFormat::automatic) {
    const bool is_run_by_make = std::getenv("MAKELEVEL") != nullptr;
    rules =
        rules_for(dependencies, is_run_by_make ? DepfileFormat::make : DepfileFormat::ninja, links);
    // make would misread Ninja's rules in silence. It stops at this line, which Ninja skips.
    if (rules && !is_run_by_make) *rules += "^\n";
  }
  if (!rules) {
    throw kjit::ArgumentError(
        fmt::format("a depfile cannot name '{}' or the folder of '{}' for this build tool; choose "
                    "plainer paths",
                    escaped(dependencies.output), escaped(file.native())));
  }
  write_file(file, *rules);
}

}  // namespace tools
