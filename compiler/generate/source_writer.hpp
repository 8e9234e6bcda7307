#pragma once

#include "compiler/generate/generate.hpp"

namespace kjit {

/// The parts of generating a source that are the same for every device.
class SourceWriter {
 public:
  SourceWriter(const Lowered& program, std::span<const KernelVariant> kernels);

  /// Appends whole lines.
  void write(std::string_view lines, const LineOrigin& origin = {});

  /// The fragments that declare functions which the target supplies.
  std::vector<const Fragment*> natives() const;
  bool uses_native(std::string_view name) const;

  /// Opens the program's namespace, and writes all that the kernels reach.
  void write_program();

  /// What an entry point needs to know about its kernel.
  struct Entry {
    EntryPoint point;
    /// The type in which each argument arrives. Argument i is to be called `arg<i>`.
    std::vector<std::string> packed_types;
    /// A statement that runs one thread.
    std::string call;
  };

  /// Writes what must come before an entry point, and records it.
  Entry begin_entry(const KernelVariant& kernel);

  /// Closes the program's namespace.
  GeneratedSource finish();

 private:
  void enter(const std::vector<std::string>& scopes);
  std::string symbol_for(const KernelVariant& kernel) const;
  std::string deduced_type(const LoweredKernel& kernel, std::size_t index);

  std::vector<const Fragment*> fragments_;
  std::vector<std::string> scopes_;
  bool can_deduce_ = false;
  GeneratedSource source_;
};

}  // namespace kjit
