#pragma once

#include <memory>
#include <string_view>

#include "runtime/backend/cuda/cuda_library.hpp"
#include "support/mutex.hpp"

namespace kjit::detail {

/// Kernels that are built into the library, loaded on first use. They come as a fatbin, and as PTX
/// for the drivers and GPUs that can take none of its cubins.
class BuiltInLibrary {
 public:
  /// `file` is their name in runtime/CMakeLists.txt, and `title` is for errors.
  BuiltInLibrary(Context& context, const char* file, const char* title)
      : context_(&context), file_(file), title_(title) {}

  /// The kernel `kjit_<family>_<kind><size>`, without a size of 0. Both texts must be literals. The
  /// context must be current.
  CUfunction find(std::string_view family, std::string_view kind, std::size_t size);

 private:
  /// Returns why the driver refused the fatbin, if it did.
  std::string load();

  Context* context_;
  const char* file_;
  const char* title_;
  Mutex mutex_;
  std::unique_ptr<CudaLibrary> library_;
  std::map<std::tuple<std::size_t, std::string_view, std::string_view>, CUfunction> found_;
};

/// Launches a kernel that takes one struct.
void launch_built_in(CUfunction function, std::int64_t blocks, int threads, void* argument,
                     CUstream stream);

}  // namespace kjit::detail
