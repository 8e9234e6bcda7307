#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/artifact/protocol/request.hpp"

namespace kjit {

/// The only way that a compiler reaches source. Each file is read once, so the bytes that the
/// cache hashes are the bytes that were compiled, whatever happens on disk meanwhile.
///
/// Sources that are not on disk get paths in made-up folders.
class SourceFiles {
 public:
  static constexpr std::string_view text_folder = "/<text>";      ///< A source given as text.
  static constexpr std::string_view memory_folder = "/<memory>";  ///< CompileOptions::headers.
  static constexpr std::string_view builtin_folder = "/<kjit>";   ///< kjit's own headers.

  /// A header that holds the options' macros, for a compiler that must not get them as flags.
  static std::string defines_path() { return std::string(builtin_folder) + "/defines.h"; }

  /// The bytes of a source or header, as compilers see them. Throws CompileError.
  static std::string text_of(const std::string& name, std::string_view bytes);

  explicit SourceFiles(const Request& request);

  const Roots& roots() const { return request_->roots; }
  const std::string& main_path() const { return main_path_; }
  const std::string& main_text() const { return main_text_; }
  /// The user's search path, in order.
  std::vector<std::string> include_dirs() const;

  /// The normalised text of the file at `path`, valid as long as this object; null if there is no
  /// such file. Either answer about the disk goes on record.
  const std::string* find(const std::string& path);

  /// From now on, `find` gives `text` for one of kjit's own headers.
  void replace(const std::string& path, std::string text) { texts_[path] = std::move(text); }

  /// The same as `find`, but its very bytes.
  const std::string* find_bytes(const std::string& path);

  /// Line `number` of a file that has been found; else empty.
  std::string line_in(const std::string& path, int number) const;

  /// Throws CompileError if `find` met something that exists but could not be read, or was too
  /// large.
  void throw_if_unreadable() const;

  /// Whether `path` is in one of the made-up folders.
  static bool is_virtual(std::string_view path) { return path.starts_with("/<"); }

  /// Equal for two paths to one file, as `#pragma once` needs.
  static std::uint64_t identity(const std::string& path);

  /// `text` with the made-up folders taken out of the paths in it.
  static std::string without_virtual_folders(std::string text);

  /// Notes why the result must not be cached.
  void forbid_caching(std::string reason) { obstacle_ = std::move(reason); }
  void note_use_of_clock() {
    forbid_caching("it uses __DATE__, __TIME__ or __TIMESTAMP__, and so is never cached");
  }
  const std::string& obstacle() const { return obstacle_; }

  /// The texts met so far, but for kjit's own headers.
  std::vector<const std::string*> users_texts() const;

  const FileSet& record() const { return record_; }

 private:
  std::optional<std::string> load(const std::string& path);
  std::optional<std::string> load_virtual(std::string_view path) const;

  const Request* request_;
  std::string main_path_;
  std::string main_text_;
  FileSet raw_;
  FileSet texts_;
  FileSet record_;
  std::string unreadable_;
  std::string obstacle_;
  std::uint64_t bytes_;
};

}  // namespace kjit
