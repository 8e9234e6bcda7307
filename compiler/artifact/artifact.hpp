#pragma once

#include <bit>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "compiler/artifact/member_map.hpp"
#include "compiler/artifact/signature.hpp"
#include "kjit/reading.hpp"

namespace kjit {

/// Which build of a dialect kernel this is, and so what a launch must satisfy to use it.
enum class Variant : std::uint8_t {
  general,     ///< Takes each View as an abi::Descriptor; right for every layout.
  contiguous,  ///< Takes each View as an abi::Dense; every one must be contiguous.
  large,       ///< The same, for GPU launches that are beyond `most_narrow_elements`.
  reducing,    ///< The same at any size, with the kernel's Reductions.
};
inline constexpr std::size_t variant_count = 4;

/// All but the general variant take Views whose first element is aligned to this, so that a `vec4`
/// moves at once.
constexpr std::size_t dense_alignment(std::size_t element_bytes) {
  return std::size_t{1} << std::countr_zero(element_bytes | 16);
}

/// On a GPU, the contiguous variant finds elements of Views of rank 2 and more in 32 bits.
inline constexpr std::int64_t most_narrow_elements = 0x7fffffff;
bool has_narrow_views(const Signature& signature);

const char* name_of(Variant variant);

/// A kernel that is written one element a thread cannot keep a GPU's memory busy. Where each thread
/// uses only its own element of some Views, one of the GPU's threads loads `width` such elements
/// into registers at once, runs the kernel on each, and stores them at once.
struct Widening {
  struct Leaf {
    std::uint32_t index = 0;
    bool is_read = false;
    bool is_written = false;

    static auto fields(auto& self) { return std::tie(self.index, self.is_read, self.is_written); }
  };

  /// 0 for none.
  int width = 0;
  std::vector<Leaf> leaves;
  /// The kernel keeps its index in 32 bits, so it is the thread's own only below 2^31.
  bool is_narrow = false;
  /// The kernel also uses neighbours of its own elements. Each thread then keeps to its own
  /// columns, and finds for itself how the elements are aligned.
  bool slides = false;
  /// A sliding thread runs this many neighbouring rows, which share what they read.
  int rows = 1;

  static auto fields(auto& self) {
    return std::tie(self.width, self.leaves, self.is_narrow, self.slides, self.rows);
  }
};

/// A sliding thread computes in 32 bits, with some room to spare. This limits rows and Views.
inline constexpr std::int64_t most_sliding_elements = 0x7f000000;

/// A View that the kernel touches only through atomics whose result is unused. Threads may gather
/// what they would do to it, and do it later, if no other argument overlaps it.
struct Reduction {
  /// When that is faster, besides when the View has a table.
  enum class Gain : std::uint8_t { never, with_many_blocks, always };
  static constexpr std::size_t most = 32;

  std::uint32_t leaf = 0;
  Gain gain = Gain::never;
  /// Threads choose among its elements, so a small one is gathered in a *table*: a private copy for
  /// each block on a GPU, and for each core on the CPU.
  bool may_have_table = false;
  /// It is a sum of floating-point numbers, which then rounds differently.
  bool rounds = false;

  static auto fields(auto& self) {
    return std::tie(self.leaf, self.gain, self.may_have_table, self.rounds);
  }
};

/// The most that a kernel's tables take on the CPU. Each starts at a multiple of 16.
inline constexpr std::int64_t cpu_table_bytes = std::int64_t{512} * 1024;

/// What a kernel may do with an array's elements. An atomic whose result is unused only writes.
struct ArrayUse {
  bool reads = false;
  bool writes = false;
  /// For an array of integers: whether it takes them for the bits of floating-point numbers. A
  /// bundle does not hold this.
  bool casts = false;

  bool any() const { return reads || writes; }
  static auto fields(auto& self) { return std::tie(self.reads, self.writes, self.casts); }
};

/// What a launch must know about a dialect kernel.
struct KernelTraits {
  /// The rank that its `tid<N>()` or its block calls for; 0 if any will do.
  int launch_rank = 0;
  /// From [[kjit::block]]; else empty.
  std::vector<int> block;
  bool uses_variables = false;
  /// Whether it may write to the device's error record.
  bool can_fail = false;
  /// Never for the general variant.
  Widening widening;
  std::vector<Reduction> reductions{};
  /// On a GPU, the dynamic shared memory that its variables take. Tables follow them.
  std::uint32_t shared_bytes = 0;
  /// For each leaf, of its elements if they are an ordinary struct.
  std::vector<MemberMap> members{};
  /// For each leaf, and last for the module's variables. A bundle has this and `members` only if it
  /// holds an adjoint.
  std::vector<ArrayUse> usage{};

  int block_threads() const {
    return std::accumulate(block.begin(), block.end(), 1, std::multiplies());
  }

  static auto fields(auto& self) {
    return std::tie(self.launch_rank, self.block, self.uses_variables, self.can_fail, self.widening,
                    self.reductions, self.shared_bytes, self.members, self.usage);
  }
};

/// An argument that is compiled in.
struct Constant {
  /// Into the signature's leaves.
  std::size_t leaf;
  std::string bytes;

  friend auto operator<=>(const Constant&, const Constant&) = default;
  static auto fields(auto& self) { return std::tie(self.leaf, self.bytes); }
};
using Constants = std::vector<Constant>;

/// A function in a binary that can be launched.
struct EntryPoint {
  Signature signature;
  std::string symbol;
  /// Its calling convention; see convention/convention.hpp.
  int abi = 0;
  Variant variant = Variant::general;
  KernelTraits traits{};

  static auto fields(auto& self) {
    return std::tie(self.signature, self.symbol, self.abi, self.variant, self.traits);
  }
};

/// A [[kjit::global]] variable. All of a module's lie in one buffer on each device.
struct ModuleVariable {
  std::string name;
  /// Of its elements, if it is an array.
  DType dtype;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  /// Its first bytes; the rest are zero.
  std::string initial;
  /// Differs if its type does, down to the members of structs. A bundle does not hold it.
  std::string type{};
  /// Of its elements. A bundle has it only if it holds an adjoint.
  MemberMap members{};

  static auto fields(auto& self) {
    return std::tie(self.name, self.dtype, self.offset, self.bytes, self.initial, self.type,
                    self.members);
  }
};

/// The most that they may take in all, which is more than a process can address.
inline constexpr std::uint64_t most_variable_bytes = std::uint64_t{1} << 48;

/// A `__device__` or `__constant__` variable.
struct Variable {
  std::string name;
  std::string symbol;
  /// Describes its elements, as a pointer to them would. It has no `type` in a prebuilt image.
  Parameter elements{};

  static auto fields(auto& self) { return std::tie(self.name, self.symbol, self.elements); }
};

/// Compiled code, whatever it came from.
struct Artifact {
  std::string target;
  /// A cubin, PTX text, or a shared object for the CPU.
  std::string binary;
  std::vector<EntryPoint> entries;
  /// Warnings; or for dialect kernels, whose warnings are the front end's, why one was not widened.
  std::string log;
  std::vector<Variable> variables;
  Reading reading = Reading::automatic;
  /// The name of a variable that is not constant, if it has one. Then all the source's kernels must
  /// lie in one binary.
  std::string state{};
  /// How long this process waited for compilers to make it. It is never stored.
  double compile_seconds = 0;

  static auto fields(auto& self) {
    return std::tie(self.target, self.binary, self.entries, self.log, self.variables, self.reading,
                    self.state);
  }
};

/// The parameters as they are passed: a pack's fields, named like `p.x`, stand in its place.
std::vector<Parameter> leaves_of(const std::vector<Parameter>& parameters);

/// The most bytes of parameters that CUDA takes.
inline constexpr std::size_t max_parameter_bytes = 32764;

}  // namespace kjit
