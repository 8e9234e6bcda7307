#include "runtime/backend/cpu/simt/mapping.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <deque>

#include "support/cores.hpp"
#include "support/fail.hpp"
#include "support/mutex.hpp"
#include "support/process_local.hpp"

namespace kjit::detail {
namespace {

struct SpareMappings {
  Mutex mutex;
  std::deque<Mapping> all;
};

}  // namespace

Mapping::Mapping(std::size_t bytes, const char* purpose) {
  bytes = std::max<std::size_t>(bytes, 1);
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED)
    fail<OutOfMemoryError>("the CPU cannot map {} bytes for {}", bytes, purpose);
  memory_ = {static_cast<std::byte*>(memory), Unmap{bytes}};
}

void Mapping::Unmap::operator()(std::byte* memory) const { ::munmap(memory, bytes); }

Scratch::Scratch(std::size_t bytes, const char* purpose) {
  SpareMappings& spare = ProcessLocal<SpareMappings>::get();
  std::unique_lock lock(spare.mutex);
  const auto found = std::ranges::find_if(spare.all, [&](const Mapping& each) {
    return each.size() >= bytes && each.size() / 2 <= bytes;
  });
  if (found != spare.all.end()) {
    memory_ = std::move(*found);
    spare.all.erase(found);
    return;
  }
  lock.unlock();
  memory_ = Mapping(bytes, purpose);
  // Most of a thread's stack is never touched.
  ::madvise(memory_.data(), bytes, MADV_NOHUGEPAGE);
}

Scratch::~Scratch() {
  constexpr std::size_t most_kept_bytes = std::size_t{512} << 20;
  if (memory_.size() > most_kept_bytes) return;
  SpareMappings& spare = ProcessLocal<SpareMappings>::get();
  const std::lock_guard lock(spare.mutex);
  spare.all.push_front(std::move(memory_));
  static const std::size_t most_kept = 2 * std::size_t{available_cores()};
  if (spare.all.size() > most_kept) spare.all.pop_back();
}

}  // namespace kjit::detail
