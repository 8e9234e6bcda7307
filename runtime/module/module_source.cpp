#include "runtime/module/module_source.hpp"

#include <algorithm>

#include "compiler/artifact/image/image.hpp"
#include "compiler/client/programs/derived.hpp"
#include "compiler/client/programs/make_program.hpp"
#include "runtime/module/module_file.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"

namespace kjit::detail {
namespace {

/// `automatic` if neither the options nor the name say.
Language language_of(const std::string& extension, const CompileOptions& options) {
  if (options.language != Language::automatic) return options.language;
  if (extension == ".kj") return Language::dialect;
  return extension == ".cu" || extension == ".cuh" ? Language::cuda : Language::automatic;
}

std::shared_ptr<Program> program_in(std::string bytes, const std::filesystem::path& name,
                                    const CompileOptions& options) {
  const Language language = language_of(extension_of(name), options);
  const bool is_source = language != Language::automatic;
  const auto is_named = [&](std::initializer_list<std::string_view> extensions) {
    return !is_source && std::ranges::count(extensions, extension_of(name)) > 0;
  };
  if (is_bundle(bytes) || is_named({".kjb"})) return make_bundle_program(bytes, name, options);
  if (format_of(bytes) != ImageFormat::unknown ||
      is_named({".ptx", ".cubin", ".fatbin", ".ltoir", ".o", ".a"}))
    return make_prebuilt_program(bytes, name, options);
  if (!is_source) {
    fail<LoadError>(
        "{} is not PTX, a cubin, a fatbin or a bundle; if it is source, name the dialect .kj, and "
        "CUDA .cu or .cuh, or give its language (--language, or CompileOptions::language)",
        name.string());
  }
  Input input = make_input(std::move(bytes), anchored(name), options);
  return language == Language::dialect ? make_dialect_program(std::move(input))
                                       : make_cuda_program(std::move(input));
}

}  // namespace

ModuleSource::ModuleSource(const std::filesystem::path& path, const CompileOptions& options) {
  const bool is_source = language_of(extension_of(path), options) != Language::automatic;
  std::string bytes = read_module_file(path, is_source);
  if (std::error_code gone; path != "-" && std::filesystem::is_regular_file(path, gone))
    file_ = {anchored(path), hash_bytes(bytes), is_source, options};
  program_ = program_in(std::move(bytes), module_file_name(path), options);
}

ModuleSource::ModuleSource(std::vector<ModuleSource> parts) : parts_(std::move(parts)) {
  std::vector<std::shared_ptr<Program>> programs;
  programs.reserve(parts_.size());
  for (const ModuleSource& part : parts_) programs.push_back(part.program_);
  program_ = make_linked_program(std::move(programs));
}

std::optional<ModuleSource> ModuleSource::edited() const {
  if (!parts_.empty()) {
    std::vector<ModuleSource> parts;
    bool has_changed = false;
    for (const ModuleSource& part : parts_) {
      const std::optional<ModuleSource> edit = part.edited();
      has_changed |= edit.has_value();
      parts.push_back(edit.value_or(part));
    }
    return has_changed ? std::optional(ModuleSource(std::move(parts))) : std::nullopt;
  }
  ModuleSource next = *this;
  if (file_ && next.file_) {
    std::string bytes = read_module_file(file_->path, file_->is_source);
    next.file_->content = hash_bytes(bytes);
    if (next.file_->content != file_->content) {
      // A source keeps the settings and the folders that its module was made with.
      next.program_ = program_->input() != nullptr
                          ? with_text(*program_, std::move(bytes))
                          : program_in(std::move(bytes), program_->name(), file_->options);
      return next;
    }
  }
  if (!program_->snapshot().is_outdated()) return std::nullopt;
  next.program_ = program_->with_runner(compiling_runner());
  return next;
}

}  // namespace kjit::detail
