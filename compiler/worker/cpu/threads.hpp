#pragma once

#include <cstdint>

namespace llvm {
class Module;
}

namespace kjit {

/// The function that runs one logical thread; regions.hpp lists its parameters.
inline constexpr const char* thread_main = "kjit_thread_main";
/// Runs one region of it for all the threads of a block.
inline constexpr const char* region_runner = "kjit_run_region";

/// Fills in what the harness only declares, once it has been inlined into the kernel's functions:
///
///   kjit_self()             the first argument of the function that calls it
///   kjit_leave()            a return from that function
///   kjit_position()         a higher number at each call
///   kjit_shared_memory()    its second argument
void lower_threads(llvm::Module& module);

/// For a kernel with barriers that no scheduler runs.
struct BlockFacts {
  /// The most in a block; 0 for any other kernel.
  unsigned threads = 0;
  /// How much of the start of a thread's state is alike in the whole block.
  unsigned common_state_bytes = 0;
  /// Whether each pause is for the whole block.
  bool pauses_together = true;
  /// Whether threads that run one after another use memory that the harness does not keep apart.
  bool needs_order = false;
  /// Whether a fault may end a thread while the others go on.
  bool can_stop = true;
};

/// Splits `thread_main` at its pauses, and fills in the natives of
/// harness/rounds.hpp. Gives what `kjit_frame_bytes()` does.
std::uint64_t lower_pauses(llvm::Module& module, const BlockFacts& block);

}  // namespace kjit
