#include "compiler/client/options/flags.hpp"

#include <algorithm>
#include <filesystem>

#include "compiler/client/options/flag_syntax.hpp"
#include "compiler/client/options/gencode.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

bool is_plain_word(std::string_view value) {
  return std::ranges::all_of(value, [](char c) {
    return (c > 0 && is_identifier_character(c)) ||
           std::string_view("+,-.=").find(c) != std::string_view::npos;
  });
}

/// nvcc splits such a list at commas and spaces.
std::vector<std::string> words_in_list(std::string list) {
  std::ranges::replace(list, ',', ' ');
  std::erase(list, '"');
  std::vector<std::string> words;
  for (const std::string_view word : split(list, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

/// Each option with its value: `-D X,-Wl,-rpath,/lib` has two.
std::vector<std::string> host_options_in(const std::string& list) {
  std::vector<std::string> options;
  for (const std::string& word : words_in_list(list)) {
    const bool is_passed_on =
        !options.empty() && (options.back() == "-Wl" || options.back() == "-Wp");
    if (is_passed_on) {
      options.back() += ',' + word;
    } else if (!options.empty() && !word.starts_with('-')) {
      options.back() += ' ' + word;
    } else {
      options.push_back(word);
    }
  }
  return options;
}

void note_host_option(Flags& flags, const std::string& option) {
  if (is_harmless_host_option(option)) return;
  const bool is_ours_too = option.starts_with("-D") || option.starts_with("-U") ||
                           option.starts_with("-I") || option.starts_with("-i");
  flags.warnings.push_back(
      fmt::format("the host compiler's option {} is ignored, though it could change device code{}",
                  option, is_ours_too ? "; give it without -Xcompiler" : ""));
}

void add_gencode(Flags& flags, const std::string& entry) {
  const std::vector<Target> targets = read_gencode(entry);
  if (targets.empty()) {
    flags.warnings.push_back(fmt::format(
        "-gencode={} is ignored: write it like -gencode=arch=compute_90,code=sm_90", entry));
  }
  flags.offered.insert(flags.offered.end(), targets.begin(), targets.end());
}

void add_ptxas_options(Flags& flags, const std::string& list) {
  for (const std::string& option : words_in_list(list)) {
    if (diverts_ptxas(option))
      fail<ArgumentError>("-Xptxas={} cannot be used: it gives no code for the target", option);
    flags.kept.push_back({"-Xptxas", option, is_plain_word(option)});
  }
}

void add_known(Flags& flags, const SpelledFlag& flag) {
  using enum KnownFlag::Use;
  const KnownFlag::Use use = flag.known->use;
  if (use == stale_cache) {
    fail<ArgumentError>(
        "{} cannot be used: NVRTC's precompiled headers serve stale code after an edit", flag.name);
  }
  if (use == no_code)
    fail<ArgumentError>("{} cannot be used: it gives no code that CUDA can load", flag.name);
  if (flag.name == "-Werror" && flag.value.empty()) return;  // With no kind, it is the host's.
  if (flag.name == "-gencode") return add_gencode(flags, flag.value);
  if (flag.name == "-Xptxas") return add_ptxas_options(flags, flag.value);
  if (flag.name == "-Xcompiler") {
    for (const std::string& option : host_options_in(flag.value)) note_host_option(flags, option);
  } else if (flag.name == "-O") {
    note_host_option(flags, "-O" + flag.value);
  } else if (use != host) {
    // The name of a header to include reaches nvcc in a file.
    const bool is_safe = flag.name == "-include" || is_plain_word(flag.value);
    flags.kept.push_back({flag.name, flag.value, use != nvrtc && is_safe, use != nvcc});
  }
}

}  // namespace

Flags read_flags(const std::vector<std::string>& items) {
  const auto exists = [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::exists(path, ignored);
  };
  Flags flags;
  for (const SpelledFlag& flag : split_flags(items, exists)) {
    if (flag.is_ambiguous) {
      flags.warnings.push_back(fmt::format(
          "{} is read as a flag; if it is part of the macro before it, put the value in brackets",
          flag.name));
    }
    if (flag.known != nullptr) {
      add_known(flags, flag);
    } else if (Flag unknown{flag.name, flag.value}; flag.is_hosts) {
      note_host_option(flags, unknown.text());
    } else {
      flags.kept.push_back(std::move(unknown));
    }
  }
  return flags;
}

}  // namespace kjit
