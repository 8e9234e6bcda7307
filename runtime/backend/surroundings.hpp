#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "kjit/dtype.hpp"
#include "support/mutex.hpp"

namespace kjit::detail {

/// Keeps the first error that any thread gives it.
class ErrorSlot {
 public:
  void offer(std::exception_ptr error) {
    const std::lock_guard lock(mutex_);
    if (!is_filled_.exchange(true)) error_ = std::move(error);
  }
  bool is_filled() const { return is_filled_; }
  /// Null if there is none. Afterwards it is empty.
  std::exception_ptr take() {
    const std::lock_guard lock(mutex_);
    is_filled_ = false;
    return std::exchange(error_, nullptr);
  }

 private:
  Mutex mutex_;
  std::atomic<bool> is_filled_ = false;
  std::exception_ptr error_;
};

/// Addresses that a report can name.
struct NamedArray {
  std::string name;
  std::uintptr_t begin;
  std::uintptr_t end;
  /// Of its elements, if they lie side by side and are known.
  DType type{};
  /// Then the addresses count from the start of the block's shared memory.
  bool is_shared = false;
};

/// What the CPU's scheduler needs for a launch, besides its arguments.
struct Surroundings {
  /// Those of a PTX module.
  std::byte* variables = nullptr;
  std::vector<NamedArray> arrays;
  std::shared_ptr<ErrorSlot> error;
};

}  // namespace kjit::detail
