#pragma once

#include <filesystem>
#include <kjit/dtype.hpp>
#include <kjit/shape.hpp>
#include <span>
#include <string>
#include <vector>

#include "output.hpp"

// Prints and saves the arrays of `kjit run`.
namespace tools {

/// Elements in row-major order.
struct HostArray {
  kjit::DType type;
  kjit::Shape shape;
  std::vector<std::byte> bytes;
};

/// In nested brackets. Of a large array, only the ends of each dimension.
std::string elements_text(const HostArray& array);

/// Every element, in one list in row-major order. A Vec is a list, and a Mat a list of rows.
Json elements_json(const HostArray& array);

/// A .npy file that appears whole or not at all. Nothing is on disk between construction and
/// `write`, so a kernel that crashes leaves nothing.
class ResultFile {
 public:
  /// Throws unless the file could be written.
  explicit ResultFile(std::string name);
  ResultFile(const ResultFile&) = delete;
  ResultFile& operator=(const ResultFile&) = delete;
  ~ResultFile();

  const std::string& name() const { return name_; }
  /// With links resolved.
  const std::filesystem::path& path() const { return path_; }

  /// Writes beside the file, which `commit` then replaces.
  void write(const HostArray& array);
  void commit();

 private:
  [[noreturn]] void fail(std::error_code error) const;
  void write_temporary(std::string_view header, std::span<const std::byte> bytes);
  void discard() noexcept;

  std::string name_;
  std::filesystem::path path_;
  std::filesystem::path temporary_;
};

}  // namespace tools
