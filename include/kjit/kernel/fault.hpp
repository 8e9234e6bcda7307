#pragma once

// How a kernel reports a bad index or a failed assertion. Only kjit's compiler reads this file.

#include "kjit/kernel/thread.hpp"

namespace kjit::native {

extern "C" void* kjit_errors();
extern "C" const char* kjit_kernel_name();
/// The parameter whose View has this `data`.
extern "C" const char* kjit_view_name(const void* data);
/// The user's line that led to this call, for abi::Fault::site.
extern "C" const char* kjit_site();
/// Ends this thread. The others no longer wait for it at barriers.
extern "C" [[noreturn]] void kjit_stop();

template <int N>
void copy_text(char (&to)[N], const char* from) {
  int i = 0;
  for (; i < N - 1 && from[i] != 0; ++i) to[i] = from[i];
  to[i] = 0;
}

/// It stays out of line, so it takes all that it needs as plain numbers.
extern "C" inline void kjit_write_fault(void* record, abi::Fault::Kind kind, long thread,
                                        const char* kernel, const char* subject, const char* site,
                                        int rank, long i, long j, long k, long l, long rows,
                                        long columns, long third, long fourth) {
  using abi::Fault;
  Fault& fault = *static_cast<Fault*>(record);
  volatile unsigned& state = fault.state;
  unsigned expected = Fault::empty;
  if (state != Fault::empty ||
      !__atomic_compare_exchange_n(&fault.state, &expected, Fault::being_written, false,
                                   __ATOMIC_RELAXED, __ATOMIC_RELAXED))
    return;
  fault.kind = kind;
  fault.thread = thread;
  fault.rank = rank;
  fault.index[0] = i, fault.index[1] = j, fault.index[2] = k, fault.index[3] = l;
  fault.shape[0] = rows, fault.shape[1] = columns, fault.shape[2] = third, fault.shape[3] = fourth;
  copy_text(fault.kernel, kernel);
  copy_text(fault.subject, subject);
  copy_text(fault.site, site);
  __atomic_thread_fence(__ATOMIC_RELEASE);
  state = Fault::written;
}

[[noreturn]] inline void fail(abi::Fault::Kind kind, const char* subject, int rank,
                              const long (&index)[abi::max_rank],
                              const long (&shape)[abi::max_rank]) {
  kjit_write_fault(kjit_errors(), kind, kjit_thread_id(), kjit_kernel_name(), subject, kjit_site(),
                   rank, index[0], index[1], index[2], index[3], shape[0], shape[1], shape[2],
                   shape[3]);
  kjit_stop();
}

[[noreturn]] inline void fail_assertion(const char* condition) {
  fail(abi::Fault::assertion, condition, 0, {}, {});
}

/// What `kjit_index` becomes with bounds checks.
extern "C" inline void kjit_check_index(const void* data, const abi::Axis* axes, const long* at,
                                        int rank) {
  long index[abi::max_rank] = {};
  long limit[abi::max_rank] = {};
  bool is_inside = true;
  for (int d = 0; d < rank; ++d) {
    index[d] = at[d];
    limit[d] = axes[d].extent;
    is_inside &= at[d] >= 0 && at[d] < limit[d];
  }
  if (!is_inside) fail(abi::Fault::bounds, kjit_view_name(data), rank, index, limit);
  for (int d = 0; d < rank; ++d) {
    if (axes[d].index == nullptr) continue;
    index[d] = abi::resolve(axes[d], at[d]);
    limit[d] = axes[d].index_limit;
    is_inside &= index[d] >= 0 && index[d] < limit[d];
  }
  if (!is_inside) fail(abi::Fault::index_array, kjit_view_name(data), rank, index, limit);
}

}  // namespace kjit::native
