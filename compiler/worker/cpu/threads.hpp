#pragma once

namespace llvm {
class Module;
}

namespace kjit {

/// The function that runs one logical thread. Its first argument is the thread's state, and its
/// second the block's shared memory.
inline constexpr const char* thread_main = "kjit_thread_main";
/// Finds room for a coroutine's frame.
inline constexpr const char* frame_finder = "kjit_frame";

/// Fills in what the harness only declares, once everything has been inlined into `thread_main`:
///
///   kjit_self()             its first argument
///   kjit_leave()            a return from it
///   kjit_barrier_site()     another number at each call
///   kjit_suspend()          a suspension; `thread_main` then becomes a coroutine, which
///                           stores its handle at the start of its first argument
///   kjit_shared_storage()   room on the stack for the variables in the section "kjit_shared",
///                           whose uses go through the second argument
///
/// With no suspension it is marked for inlining in turn, which leaves a plain loop for the
/// vectoriser.
void lower_threads(llvm::Module& module);

}  // namespace kjit
