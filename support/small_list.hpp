#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

namespace kjit {

/// A list that needs no heap for its first N items, and leaves them uninitialised until then.
template <class T, std::size_t N>
class SmallList {
  static_assert(std::is_trivially_copyable_v<T> && std::is_trivially_destructible_v<T>);

 public:
  SmallList() {}  // NOLINT(modernize-use-equals-default): that would be deleted, for the union.

  void push_back(const T& item) {
    if (size_ < N) {
      std::construct_at(&near_[size_], item);
    } else {
      if (size_ == N) far_.assign(near_, near_ + N);
      far_.push_back(item);
    }
    ++size_;
  }

  std::span<T> items() { return {size_ <= N ? near_ : far_.data(), size_}; }

 private:
  union {
    T near_[N];  // NOLINT(modernize-avoid-c-arrays): std::array would construct the items.
  };
  std::vector<T> far_;
  std::size_t size_ = 0;
};

}  // namespace kjit
