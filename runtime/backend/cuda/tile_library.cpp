#include "runtime/backend/cuda/tile_library.hpp"

#include <algorithm>
#include <optional>

#include "runtime/backend/cuda/cuda_function.hpp"
#include "runtime/backend/cuda/cuda_library.hpp"
#include "support/fail.hpp"

namespace kjit::detail {
namespace {

/// A tile kernel is launched with blocks of one thread. The driver replaces each by the threads and
/// the cluster that the compiler chose, and it is those that the cubin declares.
class TileFunction : public CudaFunction {
 public:
  TileFunction(Context& context, CUfunction handle) : CudaFunction(context, handle, {}) {
    const Dim3 cluster = CudaFunction::attributes().required_cluster.value_or(Dim3());
    tile_rules_ = {
        .most_blocks = {context.attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X) / cluster.x,
                        context.attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                        context.attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
        .most_threads_in_all = 1};
  }

  GridPlan prepare(const Grid& grid, const std::string& name) override {
    check_block(grid.threads, grid.shared_bytes, name);
    if (grid.cluster != Dim3() || grid.cooperative) {
      fail<ArgumentError>("{}: a tile kernel takes no Grid::{}", name,
                          grid.cooperative ? "cooperative" : "cluster; its compiler chooses one");
    }
    return plan_grid(grid, tile_rules_, name);
  }

  KernelAttributes attributes() override {
    KernelAttributes found = CudaFunction::attributes();
    found.max_threads_per_block = 1;
    found.required_threads = Dim3();
    found.required_cluster.reset();
    found.needs_cluster = false;
    return found;
  }

  int cluster_occupancy(const Grid&, const std::string& name) override {
    fail<ArgumentError>("{}: a tile kernel takes no cluster; its compiler chooses one", name);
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
  static void check_block(const Dim3& threads, std::int64_t shared_bytes, const std::string& name) {
    if (threads != Dim3()) {
      fail<ArgumentError>(
          "{}: a tile kernel needs a block of 1 thread, got {} x {} x {}; leave Grid::threads out",
          name, threads.x, threads.y, threads.z);
    }
    if (shared_bytes != 0)
      fail<ArgumentError>("{}: a tile kernel takes no dynamic shared memory, got {} bytes", name,
                          shared_bytes);
  }

  GridRules tile_rules_;
};

class TileLibrary : public Library {
 public:
  TileLibrary(Context& context, const Cubins& cubins, const std::string& name)
      : context_(&context),
        tile_code_(read_images(cubins.tile).at(0)),
        tile_(context, tile_code_.bytes.c_str(), name) {
    if (cubins.ordinary.empty()) return;
    const Image image = read_images(cubins.ordinary).at(0);
    CudaLibrary::DemandsBySymbol demands;
    for (const Image::Kernel& kernel : image.kernels)
      demands.emplace(kernel.symbol, kernel.demands);
    ordinary_.emplace(context, image.bytes.c_str(), name, std::move(demands));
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

  /// With both kinds of kernel, the ordinary ones' module.
  void* native_handle() override { return (ordinary_ ? *ordinary_ : tile_).native_handle(); }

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
