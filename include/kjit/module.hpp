#pragma once

#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kjit/array.hpp"
#include "kjit/compile_options.hpp"
#include "kjit/compile_report.hpp"
#include "kjit/launch.hpp"
#include "kjit/target.hpp"
#include "kjit/tuner.hpp"

struct CUmod_st;

namespace kjit {

/// A set of kernels. It belongs to no device: its code is compiled and loaded for each on first
/// use. It is a shared handle, safe to use from any thread.
///
/// Nothing is compiled until it is needed. So an error in the source is thrown, as CompileError, by
/// a later member or a launch, and never by a factory. Members that compile block until they have,
/// but for `compile_async`. Loading on a GPU can wait for every kernel that is running on it.
///
/// A Module keeps its headers as its first compile saw them, until `reload`.
class KJIT_API Module {
 public:
  /// An empty handle, which refers to no module.
  Module() = default;

  /// A module of dialect source. Throws ArgumentError for malformed options.
  static Module from_dialect(std::string_view source, const CompileOptions& options = {});
  /// A module of plain CUDA source. Throws ArgumentError for malformed options.
  static Module from_cuda(std::string_view source, const CompileOptions& options = {});
  /// Reads a file at once; `-` is standard input. Prebuilt code or a bundle is recognised by its
  /// content. Otherwise `.kj` is the dialect, and `.cu` and `.cuh` are plain CUDA, unless
  /// `CompileOptions::language` says which. Throws LoadError if the file cannot be read, is damaged
  /// or is none of these, and CompileError for a source over the size limit.
  static Module from_file(const std::filesystem::path& path, const CompileOptions& options = {});

  /// Copies PTX, a cubin, a fatbin, LTO IR, an object file, an archive or a bundle. It needs no
  /// compiler. Throws LoadError if the bytes are damaged or none of these.
  static Module from_binary(std::span<const std::byte> bytes);
  /// The same, from any contiguous range of bytes or characters.
  template <std::ranges::contiguous_range Bytes>
    requires(sizeof(std::ranges::range_value_t<Bytes>) == 1)
  static Module from_binary(const Bytes& bytes) {
    return from_binary(
        std::as_bytes(std::span(std::ranges::data(bytes), std::ranges::size(bytes))));
  }

  /// One module of plain CUDA sources and prebuilt relocatable code, which may use each other's
  /// functions and variables, and the device runtime. A source with the flag `-dlto` is optimised
  /// across the others. Throws ArgumentError if there are no parts. Linking happens at first use.
  static Module link(const std::vector<Module>& parts);

  /// False for an empty handle.
  explicit operator bool() const { return state_ != nullptr; }

  /// A kernel by its name, or a template's by an expression such as `axpy<float>`, in any spacing.
  /// A dialect template deduces the arguments that are left out from each launch's. Throws
  /// ArgumentError, listing the known ones, if there is no such kernel.
  Kernel kernel(std::string_view name) const;

  /// A kernel that is launched with the fastest choice from `space`. Each name of the space is a
  /// template argument where `expression` has it, and else a macro. Nothing is compiled until a
  /// launch. Throws ArgumentError for a space that is empty or malformed, or that the filter leaves
  /// nothing of.
  ///
  ///     module.tune("product<TILE, UNROLL>", {{"TILE", {16, 32}}, {"UNROLL", {1, 4}}})
  Tuner tune(std::string_view expression, TuningSpace space, TuningOptions options = {}) const;

  /// Picks up edits to the module's file and headers, and says whether there were any. All that had
  /// been built is built again first, from the cache where it is unchanged. Then every Kernel and
  /// Tuner of the module runs the new code; graphs keep the old until they are updated. Other
  /// threads may launch meanwhile.
  ///
  /// A variable keeps its value unless its type has changed, and arrays from `global` follow it.
  ///
  /// Throws CompileError or LoadError for a broken edit, and ArgumentError if a kernel that a
  /// Kernel refers to is gone. The module then stays as it was.
  bool reload() const;

  /// Builds, for a device, every kernel that is not a template and every instantiation in
  /// `CompileOptions::name_expressions`. It loads nothing. Throws CompileError.
  CompileReport compile(Device device = current_device()) const;
  /// The same for a target, which needs no GPU.
  CompileReport compile(const Target& target) const;

  /// `compile` on another thread; the future throws what `compile` would. Neither it nor the Module
  /// need be kept, and nothing waits for the work, not even the program's exit.
  std::future<CompileReport> compile_async(Device device = current_device()) const;
  /// The same for a target.
  std::future<CompileReport> compile_async(const Target& target) const;

  /// `compile`, and then loads the kernels on the device. Throws CompileError or LoadError.
  void load(Device device = current_device()) const;

  /// A `[[kjit::global]]`, `__device__` or `__constant__` variable, as a 1-D array of as many T as
  /// it holds. Each device has its own. Work on the array is ordered against the module's launches.
  ///
  /// This compiles and loads what it needs. Throws ArgumentError if there is no such variable, or T
  /// does not fit it. In a prebuilt image, which has no types, only T's size is checked.
  template <class T>
  Array<T> global(std::string_view name, Device device = current_device()) const {
    return Array<T>(global(name, dtype_of<T>(), device));
  }
  /// The same, for a type that is known only at run time.
  AnyArray global(std::string_view name, DType type, Device device = current_device()) const;

  /// The targets that an image or a bundle holds, or that an `-arch` flag chose; else empty.
  std::vector<Target> fixed_targets() const;
  /// True for a source, for prebuilt code that holds PTX, and for a bundle with CPU code.
  bool runs_on_cpu() const;
  /// Whether its kernels are in the dialect, and so take an extent. Else they take a Grid.
  bool is_dialect() const;

  /// The CUDA source of one kernel, or by default of all that `compile` builds. Throws
  /// UnsupportedError for a module with no source.
  std::string emit(std::string_view kernel = {}) const;

  /// The LLVM IR of the same dialect kernels, on their way to a GPU, after the pass of that name.
  /// Throws CompileError, which lists the passes, for another name.
  std::string emit_ir(std::string_view pass, std::string_view kernel = {}) const;

  /// The files on disk that its compiles have included so far, but for the toolkit's.
  std::vector<std::filesystem::path> headers() const;

  /// Compiles, and writes the kernels to a `.cubin`, a `.ptx` or, with `-dlto`, an `.ltoir` file
  /// for one target, or to a bundle, `.kjb`, for any number. The file is replaced whole or not at
  /// all. Throws ArgumentError for another extension or unsuitable targets, CompileError, and Error
  /// if the file cannot be written.
  ///
  /// A bundle also gets the winners of tuning this code: the module's own, and those in the cache.
  CompileReport save(const std::filesystem::path& path, const std::vector<Target>& targets) const;

  /// The CUmodule on `device` that holds what `compile` builds, valid until this module is reloaded
  /// or gone; null on the CPU. This compiles and loads it if need be. Throws UnsupportedError for
  /// the dialect, whose kernels are each loaded alone.
  CUmod_st* native_handle(Device device = current_device()) const;

 private:
  friend detail::Access;
  explicit Module(std::shared_ptr<detail::LiveModule> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::LiveModule> state_;
};

/// Compiles the modules in parallel, waits for them, and returns a report for each. All are tried,
/// and then the error of the first that failed is thrown. `progress` is called after each binary,
/// on any thread, but never on two at once.
KJIT_API std::vector<CompileReport> compile_all(
    const std::vector<Module>& modules, const Target& target,
    const std::function<void(const CompileProgress&)>& progress = {});
/// The same for a device.
KJIT_API std::vector<CompileReport> compile_all(
    const std::vector<Module>& modules, Device device = current_device(),
    const std::function<void(const CompileProgress&)>& progress = {});

/// Loads every Module that exists now, except those that cannot run on that kind of device. Throws
/// as Module::load does.
KJIT_API void load_all_modules(Device device = current_device());

}  // namespace kjit
