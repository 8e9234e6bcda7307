#include "compiler/worker/source_files.hpp"

#include <filesystem>
#include <span>

#include "compiler/artifact/protocol/source_size.hpp"
#include "support/embedded_file.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/source_text.hpp"
#include "support/text.hpp"

namespace kjit {

std::span<const EmbeddedFile> embedded_headers();

namespace {

namespace fs = std::filesystem;

std::string tidy(std::string_view path) { return fs::path(path).lexically_normal().string(); }

std::optional<std::string> name_within(std::string_view folder, std::string_view path) {
  if (!path.starts_with(folder) || path.size() <= folder.size()) return std::nullopt;
  return tidy(path.substr(folder.size() + 1));
}

}  // namespace

std::string SourceFiles::text_of(const std::string& name, std::string_view bytes) try {
  return normalise_source(bytes);
} catch (const EncodingError& error) {
  fail<CompileError>("{}: error: {}", without_virtual_folders(name), error.what());
}

SourceFiles::SourceFiles(const Request& request)
    : request_(&request),
      main_text_(text_of(request.job.source.name, request.job.source.text)),
      bytes_(request.job.source.size()) {
  const bool is_file = !roots().empty() && !roots().front().empty();
  main_path_ =
      (is_file ? roots().front() : std::string(text_folder)) + '/' + request.job.source.name;
  texts_[main_path_] = main_text_;
  std::string& defines = texts_[defines_path()].emplace();
  for (const std::string& name : request.job.source.undefines)
    defines.append("#undef ").append(name).append("\n");
  for (const auto& [name, value] : request.job.source.defines)
    defines.append("#define ").append(name).append(" ").append(value).append("\n");
}

std::vector<std::string> SourceFiles::include_dirs() const {
  std::vector<std::string> folders;
  if (!request_->job.source.headers.empty()) folders.emplace_back(memory_folder);
  if (!roots().empty()) folders.insert(folders.end(), roots().begin() + 1, roots().end());
  return folders;
}

const std::string* SourceFiles::find(const std::string& path) {
  const auto [place, is_new] = texts_.try_emplace(path);
  std::optional<std::string>& text = place->second;
  try {
    if (const std::string* bytes = is_new ? find_bytes(path) : nullptr)
      text = text_of(path, *bytes);
  } catch (const CompileError& error) {
    if (unreadable_.empty()) unreadable_ = error.what();
  }
  return text ? &*text : nullptr;
}

const std::string* SourceFiles::find_bytes(const std::string& path) {
  if (path == defines_path()) return &*texts_.at(path);
  const auto [place, is_new] = raw_.try_emplace(path);
  try {
    if (is_new) place->second = load(path);
  } catch (const FileError& error) {
    if (unreadable_.empty()) unreadable_ = request_->job.source.name + ": error: " + error.what();
  } catch (const CompileError& error) {
    if (unreadable_.empty()) unreadable_ = error.what();
  }
  return place->second ? &*place->second : nullptr;
}

std::string SourceFiles::line_in(const std::string& path, int number) const {
  const auto text = texts_.find(path);
  return text != texts_.end() && text->second ? std::string(line_of(*text->second, number)) : "";
}

std::optional<std::string> SourceFiles::load(const std::string& path) {
  if (is_virtual(path)) return load_virtual(path);
  if (!path.starts_with('/')) return std::nullopt;  // The working directory is never searched.
  for (const auto& [name, text] : request_->job.source.headers) {
    if (name.starts_with('/') && tidy(name) == tidy(path)) return text;
  }
  const auto known = request_->known_files.find(path);
  if (known != request_->known_files.end()) return record_[path] = known->second;
  const std::optional<InputFile> file = open_if_present(path);
  if (file)
    check_source_size(request_->job.source.name, bytes_ += file->size(),
                      request_->max_source_bytes);
  return record_[path] = file ? std::optional(file->read_all()) : std::nullopt;
}

std::vector<const std::string*> SourceFiles::users_texts() const {
  std::vector<const std::string*> found;
  for (const auto& [path, text] : texts_) {
    if (text && (!path.starts_with(builtin_folder) || path == defines_path()))
      found.push_back(&*text);
  }
  return found;
}

std::optional<std::string> SourceFiles::load_virtual(std::string_view path) const {
  if (const auto name = name_within(builtin_folder, path)) {
    for (const EmbeddedFile& file : embedded_headers()) {
      if (file.name == *name) return std::string(file.bytes);
    }
  } else if (const auto header = name_within(memory_folder, path)) {
    for (const auto& [given, text] : request_->job.source.headers) {
      if (tidy(given) == *header) return text;
    }
  }
  return std::nullopt;
}

void SourceFiles::throw_if_unreadable() const {
  if (!unreadable_.empty()) throw CompileError(unreadable_);
}

std::uint64_t SourceFiles::identity(const std::string& path) {
  std::error_code error;
  const fs::path real = is_virtual(path) ? fs::path() : fs::canonical(path, error);
  return hash_bytes(real.empty() ? tidy(path) : real.string()).low;
}

std::string SourceFiles::without_virtual_folders(std::string text) {
  for (const std::string_view folder : {text_folder, memory_folder}) {
    replace_all(text, std::string(folder) + '/', "");
  }
  return text;
}

}  // namespace kjit
