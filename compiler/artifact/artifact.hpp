#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/artifact/signature.hpp"

namespace kjit {

/// Which build of a dialect kernel this is, and so what a launch must satisfy to use it.
enum class Variant : std::uint8_t {
  general,     ///< Takes each View as an abi::Descriptor; right for every layout.
  contiguous,  ///< Takes each View as an abi::Dense; every one must be contiguous.
};
inline constexpr std::size_t variant_count = 2;

const char* name_of(Variant variant);

/// A function in a binary that can be launched.
struct EntryPoint {
  Signature signature;
  std::string symbol;
  /// The abi::version of a dialect kernel. 0 for plain CUDA, which takes no launch context.
  int abi = 0;
  Variant variant = Variant::general;
  /// The N of the `tid<N>()` that a dialect kernel reaches; 0 if any rank of launch will do.
  int launch_rank = 0;

  static auto fields(auto& self) {
    return std::tie(self.signature, self.symbol, self.abi, self.variant, self.launch_rank);
  }
};

/// A `__device__` or `__constant__` variable.
struct Variable {
  std::string name;
  std::string symbol;

  static auto fields(auto& self) { return std::tie(self.name, self.symbol); }
};

/// Compiled code, whatever it came from.
struct Artifact {
  std::string target;
  /// A cubin, PTX text, or a shared object for the CPU.
  std::string binary;
  std::vector<EntryPoint> entries;
  std::string log;
  std::vector<Variable> variables;

  static auto fields(auto& self) {
    return std::tie(self.target, self.binary, self.entries, self.log, self.variables);
  }
};

/// Where each argument of an entry point lies in one packed buffer. The launch context of a
/// dialect kernel comes first, at offset 0, and is not among `offsets`.
struct ParameterLayout {
  std::vector<std::uint32_t> offsets;
  std::size_t size = 0;
  std::size_t alignment = 1;
};

ParameterLayout layout_parameters(const EntryPoint& entry);

/// An entry point on the CPU. It runs the threads [begin, end) on the packed arguments.
using HostEntry = void (*)(const void* arguments, std::int64_t begin, std::int64_t end);

/// The most bytes of parameters that CUDA takes.
inline constexpr std::size_t max_parameter_bytes = 32764;

/// Threads in a block of a dialect kernel on a GPU.
inline constexpr unsigned dialect_block_size = 256;

}  // namespace kjit
