#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "compiler/artifact/convention/convention.hpp"

namespace kjit::detail {

/// Where one thread runs a kernel. The thread may be a fiber with a few kilobytes left, so a kernel
/// that needs more than any function might take gets a stack of kjit's.
class KernelStack {
 public:
  explicit KernelStack(std::uint64_t needed_bytes) {
    if (needed_bytes > most_borrowed_bytes) take(needed_bytes);
  }
  KernelStack(const KernelStack&) = delete;
  KernelStack& operator=(const KernelStack&) = delete;
  ~KernelStack() {
    if (memory_ != nullptr) give_back();
  }

  /// False if the system had no memory for it.
  explicit operator bool() const { return memory_ != nullptr || bytes_ == 0; }

  /// Empty if the kernel runs on the thread's own stack.
  std::span<std::byte> memory() const { return {memory_, bytes_}; }

  void call(CpuEntry entry, const void* arguments, std::int64_t begin, std::int64_t end) const {
    if (memory_ == nullptr) return entry(arguments, begin, end);
    switch_and_call(entry, arguments, begin, end);
  }

 private:
  static constexpr std::uint64_t most_borrowed_bytes = 4096;

  void take(std::uint64_t needed_bytes);
  void give_back();
  void switch_and_call(CpuEntry entry, const void* arguments, std::int64_t begin,
                       std::int64_t end) const;

  std::byte* memory_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace kjit::detail
