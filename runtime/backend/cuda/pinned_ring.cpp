#include "runtime/backend/cuda/pinned_ring.hpp"

#include <algorithm>
#include <deque>

#include "runtime/backend/cpu/host_loops.hpp"

namespace kjit::detail {
namespace {

constexpr std::size_t chunk_bytes = PinnedRing::chunk_bytes;
constexpr std::size_t slots = PinnedRing::slots;

/// One transfer, whose chunks take the slots in turn.
class Pipeline {
 public:
  Pipeline(Context& context, std::byte* buffers, const Transfer& transfer, CUstream stream)
      : buffers_(buffers),
        to_(static_cast<std::byte*>(transfer.destination)),
        from_(static_cast<const std::byte*>(transfer.source)),
        bytes_(transfer.bytes),
        chunks_((bytes_ + chunk_bytes - 1) / chunk_bytes),
        stream_(stream) {
    while (moved_.size() < slots)
      KJIT_CUDA(cuEventCreate, moved_.emplace_back(context).out(), CU_EVENT_DISABLE_TIMING);
  }

  void upload() {
    for (std::size_t i = 0; i < chunks_; ++i) {
      if (i >= slots) await(i - slots);
      copy_bytes_on_host(slot(i), from_ + offset(i), size(i));
      KJIT_CUDA(cuMemcpyHtoDAsync, address(to_ + offset(i)), slot(i), size(i), stream_);
      record(i);
    }
    await(chunks_ - 1);
  }

  void download() {
    for (std::size_t i = 0, next = 0; i < chunks_; ++i) {
      for (; next < std::min(i + slots, chunks_); ++next) {
        KJIT_CUDA(cuMemcpyDtoHAsync, slot(next), address(from_ + offset(next)), size(next),
                  stream_);
        record(next);
      }
      await(i);
      copy_bytes_on_host(to_ + offset(i), slot(i), size(i));
    }
  }

 private:
  static std::size_t offset(std::size_t chunk) { return chunk * chunk_bytes; }
  std::size_t size(std::size_t chunk) const {
    return std::min(chunk_bytes, bytes_ - offset(chunk));
  }
  std::byte* slot(std::size_t chunk) const { return buffers_ + offset(chunk % slots); }

  void record(std::size_t chunk) {
    KJIT_CUDA(cuEventRecordWithFlags, moved_[chunk % slots].get(), stream_,
              CU_EVENT_RECORD_DEFAULT);
  }
  void await(std::size_t chunk) { KJIT_CUDA(cuEventSynchronize, moved_[chunk % slots].get()); }

  std::byte* buffers_;
  std::byte* to_;
  const std::byte* from_;
  std::size_t bytes_;
  std::size_t chunks_;
  CUstream stream_;
  std::deque<Owned<CUevent, &Driver::cuEventDestroy>> moved_;
};

}  // namespace

bool PinnedRing::try_transfer(const Transfer& transfer, CUstream stream) {
  const bool uploads = transfer.source_gpu == nullptr;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || is_known_to_driver(uploads ? transfer.source : transfer.destination)) return false;
  if (void* pinned = nullptr; buffers_ == nullptr) {
    if (driver().cuMemHostAlloc(&pinned, slots * chunk_bytes, 0) != CUDA_SUCCESS) return false;
    buffers_ = static_cast<std::byte*>(pinned);
  }
  const LongWait waiting;
  Pipeline pipeline(*context_, buffers_, transfer, stream);
  try {
    uploads ? pipeline.upload() : pipeline.download();
  } catch (...) {
    driver().cuStreamSynchronize(stream);  // The chunks under way must not meet the next transfer.
    throw;
  }
  return true;
}

}  // namespace kjit::detail
