#pragma once

#include "compiler/generate/generate.hpp"
#include "compiler/generate/natives.hpp"

namespace kjit {

/// The parts of generating one kernel's source that are the same for every device.
class SourceWriter {
 public:
  /// Appends to `source`. `is_widened` takes the kernel that has a `kjit_lane` for its first
  /// argument.
  SourceWriter(GeneratedSource& source, const KernelVariant& kernel, bool is_widened = false);

  /// Appends whole lines.
  void write(std::string_view lines, const LineOrigin& origin = {});

  /// The fragments that declare what the C and C++ libraries supply.
  std::vector<const Fragment*> c_functions() const;

  /// Opens the program's namespace, and writes all that the kernel reaches. Before it go those of
  /// `natives` that it, or `entry_text`, mentions.
  void write_program(const Natives& natives, const std::string& entry_text);

  /// What an entry point needs to know about its kernel.
  struct Entry {
    EntryPoint point;
    /// The type in which each leaf arrives. Leaf i is to be called `arg<i>`.
    std::vector<std::string> packed_types;
    /// The type that the kernel gives each leaf.
    std::vector<std::string> types;
    /// An expression for each parameter.
    std::vector<std::string> arguments;
  };

  /// Writes what must come before the entry point, and records it.
  Entry begin_entry();

  /// A statement that runs one thread.
  std::string call(const std::vector<std::string>& arguments) const;

  /// Closes the program's namespace.
  void finish();

 private:
  void enter(const std::vector<std::string>& scopes);
  std::string symbol() const;
  std::string argument_for(const Parameter& parameter, const std::string& object, Entry& entry);
  std::string leaf_for(const std::string& deduced_type, Entry& entry);

  GeneratedSource* source_;
  const KernelVariant* kernel_;
  bool is_widened_;
  std::vector<const Fragment*> fragments_;
  std::vector<Parameter> leaves_;
  std::vector<std::string> scopes_;
};

/// `kjit_block_size`, `kjit_local_position` and `kjit_kernel_name`, after a `kjit_local_id`.
void add_kernel_natives(Natives& natives, const LoweredKernel& kernel);

/// Puts `#line` directives in, so that debuggers and profilers show the user's own lines.
void add_line_directives(GeneratedSource& source, const std::vector<std::string>& paths);

}  // namespace kjit
