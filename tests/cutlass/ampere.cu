// C = A * B for sm_80, with half inputs. A is M x K and B is N x K, both in rows.

#include <cutlass/device_kernel.h>
#include <cutlass/epilogue/thread/linear_combination.h>
#include <cutlass/gemm/kernel/default_gemm.h>
#include <cutlass/gemm/threadblock/threadblock_swizzle.h>

using cutlass::gemm::GemmShape;
using Rows = cutlass::layout::RowMajor;
using Half = cutlass::half_t;

using Gemm =
    cutlass::gemm::kernel::DefaultGemm<Half, Rows, 8, Half, cutlass::layout::ColumnMajor, 8, float,
                                       Rows, float, cutlass::arch::OpClassTensorOp,
                                       cutlass::arch::Sm80, GemmShape<128, 128, 32>,
                                       GemmShape<64, 64, 32>, GemmShape<16, 8, 16>,
                                       cutlass::epilogue::thread::LinearCombination<float, 4>,
                                       cutlass::gemm::threadblock::GemmIdentityThreadblockSwizzle<>,
                                       3, false, cutlass::arch::OpMultiplyAdd>::GemmKernel;

// A program would fill in the parameters on the host. This spares the tests that compile.
__global__ void prepare(void* params, int* launch, void* a, void* b, float* c, int m, int n,
                        int k) {
  *static_cast<Gemm::Params*>(params) =
      Gemm::Params({m, n, k}, {m / 128, n / 128, 1}, {static_cast<Half*>(a), k},
                   {static_cast<Half*>(b), k}, {c, n}, {c, n}, {1.0f, 0.0f});
  launch[0] = Gemm::kThreadCount;
  launch[1] = sizeof(Gemm::SharedStorage);
}
