// C = A * B for sm_90a, by TMA and wgmma, with half inputs. A is M x K and B is N x K, both in
// rows.

#include <cutlass/device_kernel.h>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

using Rows = cutlass::layout::RowMajor;
using Half = cutlass::half_t;
using Tile = cute::Shape<cute::_128, cute::_128, cute::_64>;
using Cluster = cute::Shape<cute::_1, cute::_1, cute::_1>;

using Epilogue = cutlass::epilogue::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Tile, Cluster,
    cutlass::epilogue::collective::EpilogueTileAuto, float, float, float, Rows, 4, float, Rows, 4,
    cutlass::epilogue::NoSmemWarpSpecialized>::CollectiveOp;

using Mainloop = cutlass::gemm::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Half, Rows, 8, Half,
    cutlass::layout::ColumnMajor, 8, float, Tile, Cluster, cutlass::gemm::collective::StageCount<4>,
    cutlass::gemm::KernelTmaWarpSpecialized>::CollectiveOp;

using Gemm =
    cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Mainloop, Epilogue>;

// A program would fill in the parameters on the host. This spares the tests that compile.
__global__ void prepare(void* params, int* launch, const __grid_constant__ cute::TmaDescriptor a,
                        const __grid_constant__ cute::TmaDescriptor b, float* c, int m, int n,
                        int k) {
  Gemm::Params made{};
  made.problem_shape = {m, n, k, 1};
  memcpy((void*)made.mainloop.tma_load_a.get_tma_descriptor(), &a, sizeof a);
  memcpy((void*)made.mainloop.tma_load_b.get_tma_descriptor(), &b, sizeof b);
  made.epilogue.thread = {1.0f, 0.0f};
  made.epilogue.ptr_C = made.epilogue.ptr_D = c;
  made.epilogue.dC = made.epilogue.dD = {n, {}, 0};
  memcpy(params, &made, sizeof made);
  launch[0] = Gemm::MaxThreadsPerBlock;
  launch[1] = Gemm::SharedStorageSize;
}
