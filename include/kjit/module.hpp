#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kjit/compile_options.hpp"
#include "kjit/compile_report.hpp"
#include "kjit/launch.hpp"
#include "kjit/target.hpp"

namespace kjit {

/// A program of kernels. It belongs to no device: each gets its code on first use. A shared handle,
/// safe to use from any thread.
///
/// Nothing is compiled until it is needed, so a wrong source throws CompileError from any member
/// but the factories, or from a launch. A Module keeps the headers as its first compile saw them;
/// make a new one to pick up edits.
class KJIT_API Module {
 public:
  Module() = default;

  /// These throw ArgumentError for malformed options.
  static Module from_dialect(std::string_view source, const CompileOptions& options = {});
  static Module from_cuda(std::string_view source, const CompileOptions& options = {});
  /// Reads the file at once: `.kj` is the dialect, `.cu` and `.cuh` are CUDA. Throws LoadError.
  static Module from_file(const std::filesystem::path& path, const CompileOptions& options = {});

  explicit operator bool() const { return state_ != nullptr; }

  /// A kernel by its name, or a template's by an expression such as `axpy<float>`, in any spacing.
  /// Throws ArgumentError, listing the known ones, if there is none.
  Kernel kernel(std::string_view name) const;

  /// Builds every plain or declared kernel ahead of its first launch. A Target needs no GPU.
  CompileReport compile(Device device = current_device()) const;
  CompileReport compile(const Target& target) const;

  /// Builds them, and loads them on the device too.
  void load(Device device = current_device()) const;

  /// The CUDA source of one kernel, or of every plain or declared one.
  std::string emit(std::string_view kernel = {}) const;

  /// Writes every plain or declared kernel to a `.cubin` or a `.ptx` file, for one target.
  CompileReport save(const std::filesystem::path& path, const std::vector<Target>& targets) const;

 private:
  friend detail::Access;
  explicit Module(std::shared_ptr<detail::ModuleState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::ModuleState> state_;
};

/// Loads every Module that exists now, except those that cannot run on that kind of device.
KJIT_API void load_all_modules(Device device = current_device());

}  // namespace kjit
