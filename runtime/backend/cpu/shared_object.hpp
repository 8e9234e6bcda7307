#pragma once

#include <atomic>
#include <memory>

#include "compiler/artifact/convention/convention.hpp"
#include "runtime/backend/backend.hpp"

namespace kjit::detail {

/// Loads CPU code straight from memory. Throws LoadError.
std::unique_ptr<Library> load_shared_object(const Artifact& artifact, const std::string& name);

/// An entry point of such a library. A copy stays valid as long as the library is loaded.
class CpuKernel {
 public:
  CpuKernel(CpuEntry entry, int block_threads, std::uint64_t stack_bytes)
      : entry_(entry), block_threads_(block_threads), stack_bytes_(stack_bytes) {}

  /// Runs every thread of a launch. Throws OutOfMemoryError if some had no stack to run on.
  void run(const std::byte* arguments) const;

 private:
  /// False if there was no memory for a stack.
  bool run_part(const std::byte* arguments, std::int64_t begin, std::int64_t end) const;
  [[noreturn]] void report_no_stack() const;

  CpuEntry entry_;
  int block_threads_;
  std::uint64_t stack_bytes_;
  /// One thread's, or block's, time in the last launch, in nanoseconds. A thousand threads may be a
  /// microsecond's work or a second's, so this decides whether other cores are worth waking.
  std::shared_ptr<std::atomic<double>> cost_ = std::make_shared<std::atomic<double>>(1e9);
};

const CpuKernel& cpu_kernel(Function& function);

}  // namespace kjit::detail
