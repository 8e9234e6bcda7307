#pragma once

#include <cstddef>
#include <memory>

namespace kjit::detail {

/// Zeros, of which only the pages that are touched take memory.
class Mapping {
 public:
  Mapping() = default;
  /// Throws OutOfMemoryError, which names `purpose`.
  Mapping(std::size_t bytes, const char* purpose);

  std::byte* data() const { return memory_.get(); }
  char* chars() const { return reinterpret_cast<char*>(memory_.get()); }
  std::size_t size() const { return memory_ ? memory_.get_deleter().bytes : 0; }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(std::byte* memory) const;
  };

  std::unique_ptr<std::byte, Unmap> memory_{nullptr, Unmap{0}};
};

/// A Mapping of at least that size which an earlier launch may have used, so it holds anything. A
/// page fault costs more than a short thread, so some are kept for later launches.
class Scratch {
 public:
  Scratch(std::size_t bytes, const char* purpose);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  char* data() const { return memory_.chars(); }

 private:
  Mapping memory_;
};

}  // namespace kjit::detail
