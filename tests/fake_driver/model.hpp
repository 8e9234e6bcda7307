#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "tests/fake_driver/fake_driver.hpp"

struct CUctx_st {
  int device;
  unsigned long long id;
  bool alive = true;
  std::set<CUcontext> peers;
};

struct CUmemPoolHandle_st {
  int device;
  std::set<int> accessors;
  std::uint64_t threshold = 0;
  std::uint64_t used = 0;
  std::uint64_t reserved = 0;
};

// kjit asks for the signature that CUDA 13 made the default.
#if CUDA_VERSION < 13000
#undef cuStreamGetCaptureInfo
#define cuStreamGetCaptureInfo cuStreamGetCaptureInfo_v3
#endif

namespace fake {

using Work = std::function<void()>;
struct Capture;
struct Stream;

/// How much of each stream's captured work something follows.
using Clock = std::map<const Stream*, int>;

struct Stream {
  CUcontext context;
  int priority = 0;
  std::deque<Work> queued;
  std::uint64_t done = 0;
  std::shared_ptr<Capture> capture;
  Clock clock;

  std::uint64_t tail() const { return done + queued.size(); }
  void run_until(std::uint64_t position);
  void add(Work work);
};

struct Graph {
  std::vector<Work> nodes;
  std::vector<std::shared_ptr<void>> user_objects;
};

struct Capture {
  cuuint64_t id;
  CUstreamCaptureMode mode;
  std::vector<std::shared_ptr<Stream>> streams;
  std::shared_ptr<Graph> graph = std::make_shared<Graph>();
  bool is_broken = false;
};

struct Block {
  std::size_t size;
  /// -1 for pinned host memory.
  int device;
  CUmemoryPool pool;
  /// False until a pool's allocation is reached in stream order.
  bool is_ready;
};

/// Thrown inside an entry point, and returned from it.
struct Refusal {
  CUresult result;
};

/// Runs an entry point under the driver's one lock.
CUresult entry(const char* name, const std::function<void()>& body);
/// Records a violation and refuses the call, unless `rule` holds.
void require(bool rule, const char* text, CUresult result = CUDA_ERROR_INVALID_VALUE);

bool is_set(const char* variable);
int driver_version();
int capability_of(CUdevice device);
/// Notes the image in `Control::images`, or refuses it as the current context's GPU would.
void take_image(const void* data);

CUcontext current_context();
/// It must be live, and of the current context.
Stream& stream_of(CUstream handle);
void run_streams_of(CUcontext context);

/// For a call that a strict capture forbids unless the thread has relaxed its mode.
void unsafe_call();
/// For a call that has broken captures in any mode.
void disturbing_call();

/// The live block that holds all those bytes; null for pageable memory.
const Block* block_at(const void* data, std::size_t bytes);

/// Live handles of one kind, so that a stale one is caught.
template <class Handle, class T>
class Table {
 public:
  Handle add(std::shared_ptr<T> object) {
    const auto handle = reinterpret_cast<Handle>(next_ += 16);
    objects_[handle] = std::move(object);
    return handle;
  }
  const std::shared_ptr<T>& at(Handle handle) {
    require(objects_.contains(handle), "the handle is not live", CUDA_ERROR_INVALID_HANDLE);
    return objects_[handle];
  }
  void erase(Handle handle) {
    const std::shared_ptr<T> last = at(handle);
    objects_.erase(handle);
  }

 private:
  std::map<Handle, std::shared_ptr<T>> objects_;
  std::uintptr_t next_ = 0x1000;
};

/// State that statics may still use at exit.
template <class T>
T& lasting() {
  static T* const object = new T;
  return *object;
}

}  // namespace fake

#define ENTRY(...) return ::fake::entry(__func__, [&] { __VA_ARGS__; })
