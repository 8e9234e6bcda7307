#include "compiler/worker/cuda/preamble.hpp"

#include <fcntl.h>

#include <algorithm>

#include "support/text.hpp"

namespace kjit {
namespace {

/// Less than this is parsed in a few tens of milliseconds. `cuda_fp16.h` is a third of it.
constexpr std::uint64_t heavy_bytes = 1 << 20;
/// NVRTC's default of 256 MiB is too little for CUDA 13.5's CUB. Only what is used takes memory.
constexpr std::size_t most_precompiled_bytes = std::size_t{1} << 30;
constexpr std::string_view preamble_name = "<preamble>";

/// The header that a line includes by its literal name; else empty.
std::string_view header_in(std::string_view line) {
  if (!line.starts_with("#include")) return {};
  const std::size_t open = line.find_first_not_of(" \t", std::string_view("#include").size());
  if (open == std::string_view::npos || (line[open] != '<' && line[open] != '"')) return {};
  return line.substr(open + 1, line.find_first_of(">\"", open + 1) - open - 1);
}

/// Stops at anything that would take a preprocessor to understand.
std::vector<std::string> opening_lines(std::string_view text) {
  std::vector<std::string> lines;
  while (true) {
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
    if (text.starts_with("/*")) {
      const std::size_t end = text.find("*/", 2);
      if (end == std::string_view::npos) return lines;
      text.remove_prefix(end + 2);
      continue;
    }
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(line.size());
    if (line.ends_with('\\')) return lines;
    if (line.starts_with("//")) continue;
    if (header_in(line).empty() && !line.starts_with("#define ")) return lines;
    if (const std::size_t comment = line.rfind("/*");
        comment != std::string_view::npos && line.find("*/", comment + 2) == std::string_view::npos)
      return lines;
    lines.emplace_back(line);
  }
}

bool is_users(const FileSet::value_type& file) {
  return file.second && !file.first.starts_with(SourceFiles::builtin_folder);
}

/// Leaves the lines up to the last include before the first of the user's own.
void cut_at_users_header(std::vector<std::string>& lines, const FileSet& looked_up) {
  const auto names_users_header = [&](const std::string& line) {
    const std::string_view header = header_in(line);
    return !header.empty() && std::ranges::any_of(looked_up, [&](const auto& file) {
      return is_users(file) &&
             (file.first == header || file.first.ends_with('/' + std::string(header)));
    });
  };
  lines.erase(std::ranges::find_if(lines, names_users_header), lines.end());
  while (!lines.empty() && header_in(lines.back()).empty()) lines.pop_back();
}

Digest stamp_of(const std::string& path) {
  struct stat status{};
  if (::fstatat(AT_FDCWD, path.c_str(), &status, 0) != 0) return {};
  return hash_fields(status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace

Nvrtc::Input with_precompiled_header(const Nvrtc& nvrtc, Nvrtc::Input input, bool makes_it) {
  // Only once, as moving that room would spoil the headers that were made in it.
  static std::set<const Nvrtc*> with_room;
  if (with_room.insert(&nvrtc).second) nvrtc.reserve_for_precompiling(most_precompiled_bytes);
  const std::string option = makes_it ? "--create-pch=" : "--use-pch=";
  input.options.insert(input.options.end(),
                       {"--pch-messages=false", option + std::string(FileHooks::precompiled_path)});
  return input;
}

bool Preamble::fits(const Recipe& recipe, SourceFiles& files) const {
  if (!made_) return false;
  Recipe start = recipe;
  start.lines.resize(made_->recipe.lines.size());
  const auto is_same = [&](const FileSet::value_type& file) {
    const std::string* text = files.find(file.first);
    return text != nullptr ? file.second == *text : !file.second;
  };
  return start == made_->recipe && std::ranges::all_of(made_->looked_up, is_same) &&
         std::ranges::all_of(made_->toolkit_stamps,
                             [](const auto& file) { return stamp_of(file.first) == file.second; });
}

Nvrtc::Output Preamble::compile(const Request& request, SourceFiles& files,
                                const Nvrtc::Input& input) {
  const Nvrtc& nvrtc = Nvrtc::at(request.toolkit.nvrtc);
  Recipe recipe{request.toolkit.nvrtc,
                input.name.substr(0, files.main_path().size() - request.job.source.name.size()),
                input.options, opening_lines(input.text)};
  FileHooks::Trace trace;
  const auto run = [&](const Nvrtc::Input& what, int precompiled) {
    const FileHooks hooks(files, request.toolkit.include_dirs, &trace, precompiled);
    return nvrtc.compile(what);
  };

  // A name with a slash in it moves the folder in which quoted includes are looked for.
  const bool may_precompile =
      nvrtc.can_precompile() && request.job.source.name.find('/') == std::string::npos;
  bool is_used = may_precompile && fits(recipe, files);
  Nvrtc::Output output;
  if (is_used) {
    output = run(with_precompiled_header(nvrtc, input, false), made_->file.get());
    // The log must read as it would have without.
    is_used = output.log.find(preamble_name) == std::string::npos &&
              output.log.find("precompiled header") == std::string::npos;
  }
  const bool was_spurned = !is_used && !output.log.empty();
  if (!is_used) output = run(input, -1);

  cut_at_users_header(recipe.lines, trace.looked_up);
  is_offered_ = may_precompile && output.succeeded && !was_spurned &&
                trace.toolkit_bytes >= heavy_bytes && !recipe.lines.empty() && recipe != refused_ &&
                !(is_used && recipe == made_->recipe);
  wanted_ = std::move(recipe);
  own_headers_ = std::move(trace.looked_up);
  std::erase_if(own_headers_, [](const auto& file) { return !file.second || is_users(file); });
  return output;
}

std::vector<std::string> Preamble::take_offer() {
  return std::exchange(is_offered_, false) ? wanted_.lines : std::vector<std::string>();
}

std::vector<std::string> Preamble::precompile(const Request& request, SourceFiles& files) {
  made_.reset();
  for (const auto& [path, text] : own_headers_) files.replace(path, text.value_or(""));
  Made made{.recipe = wanted_, .file = memory_file("kjit-preamble", {})};
  // NVRTC writes the header when it meets the first token that is not a directive's.
  const Nvrtc::Input input{wanted_.folder + std::string(preamble_name),
                           join(wanted_.lines, "\n") + "\n;\n",
                           wanted_.options,
                           {}};
  const Nvrtc& nvrtc = Nvrtc::at(wanted_.nvrtc);
  FileHooks::Trace trace;
  const Nvrtc::Output output = [&] {
    const FileHooks hooks(files, request.toolkit.include_dirs, &trace, made.file.get());
    return nvrtc.compile(with_precompiled_header(nvrtc, input, true));
  }();
  // A warning from these headers would not be given again.
  const auto users = std::ranges::find_if(trace.looked_up, is_users);
  if (!output.succeeded || !output.log.empty() || users != trace.looked_up.end()) {
    refused_ = wanted_;
    throw CompileError(users != trace.looked_up.end() ? "they reach " + users->first : output.log);
  }
  made.looked_up = std::move(trace.looked_up);
  for (const std::string& path : trace.toolkit_paths) made.toolkit_stamps[path] = stamp_of(path);
  made_ = std::move(made);
  return wanted_.lines;
}

Preamble& preamble() {
  static Preamble only;
  return only;
}

}  // namespace kjit
