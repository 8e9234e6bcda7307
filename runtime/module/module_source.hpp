#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "compiler/client/programs/program.hpp"

namespace kjit::detail {

/// A module's program, and how to make it again from the files as they are by then.
class ModuleSource {
 public:
  ModuleSource(std::shared_ptr<Program> program) : program_(std::move(program)) {}
  /// Throws as `Module::from_file` does.
  ModuleSource(const std::filesystem::path& path, const CompileOptions& options);
  /// Links them.
  explicit ModuleSource(std::vector<ModuleSource> parts);

  const std::shared_ptr<Program>& program() const { return program_; }

  /// Nothing if no file has changed. Throws LoadError.
  std::optional<ModuleSource> edited() const;

 private:
  struct File {
    std::filesystem::path path;
    Digest content;
    bool is_source;
    CompileOptions options;
  };

  std::shared_ptr<Program> program_;
  /// Nothing for a pipe, which can be read only once.
  std::optional<File> file_;
  std::vector<ModuleSource> parts_;
};

}  // namespace kjit::detail
