#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace kjit::detail {

/// Names an object without keeping it alive, and never stands for a later one at its address.
template <class T>
class Identity {
 public:
  Identity() = default;
  explicit Identity(const T& object) : life_(object.weak_from_this()), address_(&object) {}

  bool is_alive() const { return !life_.expired(); }
  bool is(const T* object) const { return address_ == object && is_alive(); }
  /// Null once the object has gone. It is for comparing only.
  const T* address() const { return is_alive() ? address_ : nullptr; }

  friend bool operator==(const Identity& a, const Identity& b) {
    return !a.life_.owner_before(b.life_) && !b.life_.owner_before(a.life_);
  }

 private:
  std::weak_ptr<const T> life_;
  const T* address_ = nullptr;
};

/// Never 0. Unlike a thread's id, it is not given to a later thread.
inline std::uint64_t thread_number() {
  static std::atomic<std::uint64_t> threads = 0;
  thread_local const std::uint64_t number = ++threads;
  return number;
}

}  // namespace kjit::detail
