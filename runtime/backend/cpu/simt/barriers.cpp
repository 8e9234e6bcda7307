// The barriers of a block. As on a GPU they count whole warps, and a warp arrives once all its
// lanes that are alive have.

#include "kjit/error.hpp"
#include "runtime/backend/cpu/simt/block_run.hpp"
#include "runtime/backend/cpu/simt/warp_operations.hpp"
#include "runtime/plan/report_words.hpp"

namespace kjit::detail {
namespace {

enum BarrierWord : std::uint8_t { barrier_number, barrier_count, barrier_predicate, barrier_bit };

}  // namespace

void BlockRun::arrive(unsigned index) {
  Warp& warp = warps_[index];
  if (warp.alive == 0) {
    live_warps_ &= ~(1U << index);
    for (Barrier& barrier : barriers_) release_if_complete(barrier);
    return;
  }
  if (warp.at_barrier != warp.alive) return;
  const std::span<simt::Thread> threads = lanes_of(index);
  const simt::Request& request = threads[*Members(warp.alive).begin()].request;
  for (const unsigned lane : Members(warp.alive)) {
    if (threads[lane].request.words[barrier_number] != request.words[barrier_number]) return;
  }
  Barrier& barrier = barriers_[request.words[barrier_number] % barriers_.size()];
  barrier.count = static_cast<unsigned>(request.words[barrier_count]);
  barrier.arrived |= 1U << index;
  ((request.detail & simt::only_arrives) != 0 ? released_ : barrier.waiting) |= 1U << index;
  if (checks_) checks_->order().arrive(index, warp.alive, barrier.count != 0);
  release_if_complete(barrier);
}

void BlockRun::release_if_complete(Barrier& barrier) {
  if (barrier.arrived == 0 ||
      (barrier.count != 0
           ? static_cast<unsigned>(std::popcount(barrier.arrived)) * simt::warp_size < barrier.count
           : (live_warps_ & ~barrier.arrived) != 0))
    return;
  if (launch_->has(simt::KernelFacts::is_dialect) || launch_->has(simt::KernelFacts::checks_races))
    check_convergence(barrier);
  const auto for_each_waiter = [&](auto visit) {
    for (const unsigned index : Members(barrier.waiting)) {
      for (const unsigned lane : Members(warps_[index].alive))
        visit(threads_[(index * simt::warp_size) + lane].request);
    }
  };
  const unsigned first = barrier.waiting != 0 ? *Members(barrier.waiting).begin() : 0;
  if (barrier.waiting != 0 &&
      lanes_of(first)[*Members(warps_[first].alive).begin()].request.detail >= simt::counts) {
    unsigned all = 0;
    unsigned trues = 0;
    for_each_waiter([&](const simt::Request& request) {
      ++all;
      trues += request.words[barrier_predicate] != 0 ? 1U : 0U;
    });
    for_each_waiter([&](simt::Request& request) {
      request.words[0] =
          (request.detail & simt::counts) != 0
              ? trues
              : unsigned{(request.detail & simt::of_all) != 0 ? trues == all : trues != 0};
    });
  }
  if (checks_) checks_->order().release(barrier.waiting, barrier.count == 0);
  released_ |= barrier.waiting;
  barrier = {};
}

/// Plain CUDA may leave a kernel before a barrier, but not go around it. The dialect may do
/// neither.
void BlockRun::check_convergence(const Barrier& barrier) {
  const auto first = std::ranges::find(threads_, simt::Wait::barrier,
                                       [](const simt::Thread& each) { return each.request.wait; });
  if (barrier.count != 0 || first == threads_.end() ||
      (first->request.detail & simt::only_arrives) != 0)
    return;
  const simt::Request& request = first->request;
  for (const simt::Thread& other : threads_) {
    std::string what;
    if (other.request.wait == simt::Wait::barrier) {
      if (other.request.position == request.position || (request.detail & simt::aligned) == 0 ||
          request.words[barrier_number] != 0)
        continue;
      what = "waits at another" + at_site(other.request.site);
    } else if (other.request.wait == simt::Wait::ended &&
               launch_->has(simt::KernelFacts::is_dialect)) {
      what = "has returned";
    } else if (const simt::MemoryAccess* last = other.last_access;
               last != nullptr && (last->earlier_barriers & request.words[barrier_bit]) != 0) {
      what = "has gone around it" + at_site(launch_->kernel->facts.sites[last->site]);
    } else {
      continue;
    }
    const std::string message =
        fmt::format("diverging barriers: not all threads reach a barrier{}\n  But {} {}",
                    where(first->local, request.site),
                    launch_->describe_thread(other.block_number, other.local), what);
    return launch_->has(simt::KernelFacts::checks_races) ? launch_->report<CheckError>(message)
                                                         : launch_->report<DeviceError>(message);
  }
}

void BlockRun::report_stuck_barrier() {
  const auto waits = [](const simt::Thread& each) {
    return each.request.wait == simt::Wait::barrier;
  };
  const simt::Thread& first = *std::ranges::find_if(threads_, waits);
  const simt::Word* words = first.request.words;
  std::string message =
      fmt::format("a deadlock: barrier {} never gets {} threads{}", words[barrier_number],
                  words[barrier_count] != 0 ? fmt::format("its {}", words[barrier_count]) : "all",
                  where(first.local, first.request.site));
  const auto other = std::ranges::find_if(threads_, [&](const simt::Thread& each) {
    return waits(each) && each.request.words[barrier_number] != words[barrier_number];
  });
  if (other != threads_.end())
    message += fmt::format("\n  Others wait at barrier {}{}", other->request.words[barrier_number],
                           where(other->local, other->request.site));
  launch_->has(simt::KernelFacts::checks_races) ? launch_->report<CheckError>(message)
                                                : launch_->report<DeviceError>(message);
}

}  // namespace kjit::detail
