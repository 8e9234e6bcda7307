#include "runtime/backend/cuda/tile_library.hpp"

#include <algorithm>
#include <optional>

#include "runtime/backend/cuda/cuda_library.hpp"
#include "support/fail.hpp"

namespace kjit::detail {
namespace {

/// A tile kernel is launched with blocks of one thread. The driver replaces each by the threads and
/// the cluster that the compiler chose, and it is those that the cubin declares.
class TileFunction : public CudaFunction {
 public:
  TileFunction(Context& context, CUfunction handle)
      : CudaFunction(context, handle),
        most_tiles_(context.attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X) / cluster_size(context),
                    context.attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                    context.attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)) {}

  void prepare(const Grid& grid, const std::string& name) override {
    const Dim3& blocks = grid.blocks;
    if (blocks.x > most_tiles_.x || blocks.y > most_tiles_.y || blocks.z > most_tiles_.z) {
      fail<ArgumentError>("{}: a grid of {} x {} x {} blocks is beyond the limit of {} x {} x {}",
                          name, blocks.x, blocks.y, blocks.z, most_tiles_.x, most_tiles_.y,
                          most_tiles_.z);
    }
    check_block(grid.threads, grid.shared_bytes, name);
    if (has_clusters(grid) || grid.cooperative) {
      fail<ArgumentError>("{}: a tile kernel takes no Grid::{}", name,
                          grid.cooperative ? "cooperative" : "cluster; its compiler chooses one");
    }
  }

  KernelAttributes attributes() override {
    KernelAttributes found = CudaFunction::attributes();
    found.max_threads_per_block = 1;
    return found;
  }

  int occupancy(std::int64_t threads, std::int64_t shared_bytes, const std::string& name) override {
    check_block(threads, shared_bytes, name);
    return CudaFunction::occupancy(1, 0, name);
  }

  int suggested_block_size(std::int64_t shared_bytes, const std::string& name) override {
    check_block(1, shared_bytes, name);
    return 1;
  }

 private:
  int cluster_size(Context& context) const {
    const RelaxedScope scope(context);
    int width = 0;
    KJIT_CUDA(cuFuncGetAttribute, &width, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, handle());
    return std::max(width, 1);
  }

  static void check_block(const Dim3& threads, std::int64_t shared_bytes, const std::string& name) {
    if (threads.x != 1 || threads.y != 1 || threads.z != 1) {
      fail<ArgumentError>(
          "{}: a tile kernel needs a block of 1 thread, got {} x {} x {}; leave Grid::threads out",
          name, threads.x, threads.y, threads.z);
    }
    if (shared_bytes != 0)
      fail<ArgumentError>("{}: a tile kernel takes no dynamic shared memory, got {} bytes", name,
                          shared_bytes);
  }

  Dim3 most_tiles_;
};

class TileLibrary : public Library {
 public:
  TileLibrary(Context& context, const Cubins& cubins, const std::string& name)
      : context_(&context),
        tile_code_(read_images(cubins.tile).at(0)),
        tile_(context, tile_code_.bytes.c_str(), name) {
    if (!cubins.ordinary.empty())
      ordinary_.emplace(context, std::string(cubins.ordinary).c_str(), name);
  }

  std::unique_ptr<Function> function(const EntryPoint& entry) override {
    if (ordinary_ &&
        std::ranges::count(tile_code_.kernels, entry.symbol, &Image::Kernel::symbol) == 0)
      return ordinary_->function(entry);
    return std::make_unique<TileFunction>(*context_, tile_.find(entry.symbol));
  }

  std::span<std::byte> variable(const std::string& symbol) override {
    if (ordinary_ && std::ranges::count(tile_code_.variables, symbol, &Variable::symbol) == 0)
      return ordinary_->variable(symbol);
    return tile_.variable(symbol);
  }

 private:
  Context* context_;
  Image tile_code_;
  CudaLibrary tile_;
  std::optional<CudaLibrary> ordinary_;
};

}  // namespace

std::unique_ptr<Library> load_tile_library(Context& context, const Cubins& cubins,
                                           const std::string& name) {
  return std::make_unique<TileLibrary>(context, cubins, name);
}

}  // namespace kjit::detail
