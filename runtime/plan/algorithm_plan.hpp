#pragma once

#include <cstdint>

#include "kjit/dtype.hpp"

namespace kjit::detail {

/// A whole-array algorithm over contiguous memory of one device, with at least one element.
struct AlgorithmPlan {
  enum class Kind : std::uint8_t {
    sum,
    dot,
    minimum,
    maximum,
    inclusive_scan,
    exclusive_scan,
    select,
    sort
  };

  Kind kind;
  DType type;
  std::int64_t count;
  const void* input = nullptr;
  /// Apart from the inputs, except that a scan's may be its input. A sort has only this.
  void* output = nullptr;
  /// The other factor, the flags, or the values to sort, which have 4 or 8 bytes; else null.
  void* second = nullptr;
  std::size_t second_bytes = 0;
  /// A sort's values are not read, but start as their own positions.
  bool numbers_values = false;
  /// For a selection: the unit in which elements can be moved, and where their number goes.
  int word_bytes = 0;
  std::int64_t* selected = nullptr;
  /// Of `Queue::workspace_bytes`, with any contents, aligned to `workspace_alignment`.
  std::byte* workspace = nullptr;
};

inline constexpr std::size_t workspace_alignment = 256;

/// Hands out the parts of a workspace in turn. With none, it only adds up their sizes.
class WorkspaceParts {
 public:
  explicit WorkspaceParts(std::byte* workspace) : workspace_(workspace) {}

  template <class T>
  T* take(std::int64_t count) {
    std::byte* part = workspace_ != nullptr ? workspace_ + bytes_ : nullptr;
    bytes_ += ((static_cast<std::size_t>(count) * sizeof(T)) + workspace_alignment - 1) /
              workspace_alignment * workspace_alignment;
    return reinterpret_cast<T*>(part);
  }

  std::size_t bytes() const { return bytes_; }

 private:
  std::byte* workspace_;
  std::size_t bytes_ = 0;
};

constexpr std::int64_t parts_of(std::int64_t all, std::int64_t each) {
  return (all + each - 1) / each;
}

}  // namespace kjit::detail
