// The library's kernels of one thread, which steer graphs and time work.

#include "runtime/plan/control.hpp"

using kjit::detail::Stamps;

namespace {

__device__ kjit::abi::Int64 nanoseconds_now() {
  kjit::abi::Int64 time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

}  // namespace

extern "C" __global__ void kjit_control_branch(cudaGraphConditionalHandle handle,
                                               kjit::detail::BranchFlag flag) {
  cudaGraphSetConditional(handle, is_raised(flag) ? 1 : 0);
}

extern "C" __global__ void kjit_control_break(cudaGraphConditionalHandle handle,
                                              kjit::detail::BranchFlag flag) {
  if (is_raised(flag)) cudaGraphSetConditional(handle, 0);
}

extern "C" __global__ void kjit_control_start(volatile Stamps* stamps) {
  stamps->start = nanoseconds_now();
}

extern "C" __global__ void kjit_control_end(volatile Stamps* stamps) {
  const kjit::abi::Int64 now = nanoseconds_now();
  const kjit::abi::Int64 total = stamps->total + (now - stamps->start);
  const kjit::abi::Int64 runs = stamps->runs + 1;
  stamps->end = now;
  stamps->total = total;
  __threadfence_system();
  stamps->runs = runs;
}
