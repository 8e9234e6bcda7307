// A block's memory, and the lanes of its warps. barriers.cpp has what the warps do together.

#include "runtime/backend/cpu/simt/block_run.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/backend/cpu/simt/fiber.hpp"
#include "runtime/backend/cpu/simt/warp_operations.hpp"
#include "runtime/plan/report_words.hpp"
#include "support/fail.hpp"

namespace kjit::detail {
namespace {

using simt::Wait;

constexpr std::size_t page_bytes = 4096;
/// A GPU lets a kernel stray a little beyond its shared memory, so there is room on both sides.
constexpr std::size_t shared_margin = 64 << 10;
/// Shared memory is aligned to this too, so it lies in one of the checks' chunks.
constexpr std::size_t shared_span = 256 << 10;
constexpr std::size_t shared_room = 2 * (shared_margin + shared_span);
/// For the services, the maths library and the program's signal handlers.
constexpr std::size_t service_stack_bytes = 96 << 10;
constexpr std::size_t recursion_bytes = 256 << 10;
/// So many polls that see nothing new make a lane one that spins.
constexpr unsigned spinning_repeats = 16;

constexpr std::size_t in_pages(std::size_t bytes) {
  return (bytes + page_bytes - 1) / page_bytes * page_bytes;
}

bool has_fibers(const LaunchState& launch) {
  return launch.kernel->facts.mode == simt::KernelFacts::fibers;
}

/// The odd cache lines spread the tops of the stacks over the cache.
std::size_t fiber_bytes(const LaunchState& launch) {
  if (!has_fibers(launch)) return 0;
  const std::size_t frames = launch.kernel->stack_bytes;
  return in_pages(service_stack_bytes + frames +
                  (launch.has(simt::KernelFacts::calls) ? recursion_bytes + frames : 0)) +
         (5 * 64UL);
}

void place_thread(simt::Thread& thread, unsigned local) {
  thread.local = local;
  thread.position[0] = local % thread.size[0];
  thread.position[1] = local / thread.size[0] % thread.size[1];
  thread.position[2] = local / thread.size[0] / thread.size[1];
}

}  // namespace

BlockRun::BlockRun(LaunchState& launch)
    : launch_(&launch),
      stack_bytes_(fiber_bytes(launch)),
      memory_(shared_room + in_pages(launch.kernel->facts.frame_bytes) +
                  (stack_bytes_ * launch.block_threads),
              "the threads of a block"),
      threads_(has_fibers(launch) ? launch.block_threads : 1, launch.model) {
  char* const frames = memory_.data() + shared_room;
  char* stack = frames + in_pages(launch.kernel->facts.frame_bytes);
  std::size_t bytes = stack_bytes_;
  if (has_fibers(launch)) {
    warps_.resize((threads_.size() + simt::warp_size - 1) / simt::warp_size);
    polls_.resize(threads_.size());
  } else {
    if (!stack_.emplace(launch.kernel->stack_bytes + service_stack_bytes))
      fail<OutOfMemoryError>(
          "the CPU cannot map a stack of {} bytes for a kernel's local variables",
          launch.kernel->stack_bytes);
    stack = reinterpret_cast<char*>(stack_->memory().data());
    bytes = stack_->memory().size();
  }
  char* shared = memory_.data() + shared_margin;
  shared += -reinterpret_cast<std::uintptr_t>(shared) % shared_span;
  for (unsigned local = 0; simt::Thread & thread : threads_) {
    thread.block = this;
    thread.shared = shared;
    thread.frames = frames;
    thread.stack_limit = stack + service_stack_bytes +
                         (launch.has(simt::KernelFacts::calls) ? launch.kernel->stack_bytes : 0);
    thread.stack_top = stack += bytes;
    place_thread(thread, local++);
  }
  if (!launch.shadow) return;
  checks_.emplace(launch, threads_[0].shared, threads_[0].stack_top - bytes, stack);
  for (simt::Thread& thread : threads_) thread.watch = &checks_->watch();
}

void BlockRun::enter(std::uint64_t number) {
  const unsigned(&grid)[3] = launch_->model.grid;
  const std::uint64_t row = number < grid[0] ? 0 : number / grid[0];
  const std::array position = {static_cast<unsigned>(number - (row * grid[0])),
                               static_cast<unsigned>(row % grid[1]),
                               static_cast<unsigned>(row / grid[1])};
  for (simt::Thread& thread : threads_) {
    thread.block_number = number;
    thread.last_access = nullptr;
    std::ranges::copy(position, thread.block_position);
  }
  if (checks_) checks_->enter(number);
}

void BlockRun::run_whole(std::uint64_t number) {
  enter(number);
  const CpuEntry run = [](const void* self, std::int64_t, std::int64_t) {
    auto& block = *static_cast<BlockRun*>(const_cast<void*>(self));
    block.launch_->kernel->facts.run(block.threads_.data());
  };
  stack_->call(run, this, 0, 0);
}

void BlockRun::fence(unsigned local, bool is_for_block) {
  if (!checks_) return;
  checks_->order().fence(local, is_for_block,
                         stack_ || std::exchange(threads_[local].has_nothing_to_publish, 1) == 0);
}

void BlockRun::start(std::uint64_t number) {
  enter(number);
  // Cooperative groups keep barriers there.
  std::memset(threads_[0].shared, 0, simt::shared_start);
  for (simt::Thread& thread : threads_)
    start_fiber(thread, launch_->kernel->facts.run, thread.stack_top - stack_bytes_);
  for (unsigned index = 0; index < warps_.size(); ++index) {
    const unsigned lanes = first_lanes(lanes_of(index).size());
    warps_[index] = {.alive = lanes, .ready = lanes};
  }
  std::ranges::fill(polls_, Polls());
  barriers_ = {};
  live_warps_ = first_lanes(warps_.size());
  released_ = 0;
}

std::span<simt::Thread> BlockRun::lanes_of(unsigned warp) {
  const std::size_t first = std::size_t{warp} * simt::warp_size;
  return std::span(threads_).subspan(
      first, std::min<std::size_t>(simt::warp_size, threads_.size() - first));
}

BlockRun::Outcome BlockRun::take_turn() {
  for (const unsigned index : Members(std::exchange(released_, 0)))
    warps_[index].ready = std::exchange(warps_[index].at_barrier, 0);
  bool has_run = false;
  bool has_spun = false;
  for (const unsigned index : Members(live_warps_)) {
    if ((warps_[index].ready | warps_[index].paused) == 0) continue;
    has_run = true;
    has_spun |= !run_warp(index);
    if (launch_->has_failed.load(std::memory_order_relaxed)) return Outcome::ended;
  }
  if (live_warps_ == 0) return Outcome::ended;
  if (!has_run) report_stuck_barrier();
  return has_spun ? Outcome::spun : Outcome::moved;
}

void BlockRun::note_poll(const simt::Thread& thread) {
  Polls& polls = polls_[thread.local];
  const std::uint64_t seen = thread.request.words[0] + thread.request.position;
  if (std::ranges::find(polls.seen, seen) != polls.seen.end()) {
    polls.repeats = std::min(polls.repeats + 1, spinning_repeats);
  } else {
    polls.seen[polls.next++ % polls.seen.size()] = seen;
    polls.repeats = 0;
  }
}

void BlockRun::resume_lanes(unsigned index) {
  Warp& warp = warps_[index];
  for (const unsigned lane : Members(std::exchange(warp.ready, 0))) {
    simt::Thread& thread = threads_[(index * simt::warp_size) + lane];
    thread.request.wait = Wait::ended;
    kjit_resume_fiber(&thread);
    const Wait wait = thread.request.wait;
    if (wait == Wait::poll) note_poll(thread);
    if (wait <= Wait::stopped) {
      warp.alive &= ~(1U << lane);
    } else {
      (wait < Wait::barrier    ? warp.paused
       : wait == Wait::barrier ? warp.at_barrier
                               : warp.meeting) |= 1U << lane;
    }
  }
}

/// Those of the lanes that are furthest behind. Letting them go first brings a warp together again
/// after a branch, as a GPU does.
unsigned BlockRun::earliest_of(unsigned index, unsigned lanes) {
  const std::span<simt::Thread> threads = lanes_of(index);
  unsigned earliest = 0;
  unsigned least = ~0U;
  for (const unsigned lane : Members(lanes)) {
    const unsigned position = threads[lane].request.position;
    if (position <= least) earliest = (position < least ? 0 : earliest) | (1U << lane);
    least = std::min(least, position);
  }
  return earliest;
}

bool BlockRun::run_warp(unsigned index) {
  constexpr unsigned most_polls = 256;
  Warp& warp = warps_[index];
  const std::span<simt::Thread> threads = lanes_of(index);
  const auto spins = [&](unsigned lane) {
    return polls_[threads[lane].local].repeats == spinning_repeats;
  };
  // A lane that spins gets one poll a turn. `had_poll` have had theirs, and `resting` wait for the
  // next.
  unsigned had_poll = 0;
  unsigned resting = 0;
  for (unsigned polls = 0; !launch_->has_failed.load(std::memory_order_relaxed);) {
    resume_lanes(index);
    if (warp.meeting != 0 && hold_meetings(index)) continue;
    if (warp.paused == 0 && warp.meeting != 0) {
      force_meeting(index);
      continue;
    }
    unsigned group = earliest_of(index, warp.paused & ~resting);
    if (group == 0) break;
    const Wait wait = threads[*Members(group).begin()].request.wait;
    if (wait == Wait::poll && ++polls > most_polls) {
      // What these lanes read keeps changing. They may still be waiting for lanes further on.
      if (++warp.long_turns % 16 == 0)
        warp.ready = group = earliest_of(index, warp.paused & ~group);
      warp.paused &= ~warp.ready;
      for (const unsigned lane : Members(warp.ready)) threads[lane].request.words[0] = group;
      return false;
    }
    if (wait == Wait::poll && std::ranges::all_of(Members(group), spins)) {
      resting |= group & had_poll;
      group &= ~std::exchange(had_poll, had_poll | group);
    }
    if (wait == Wait::active_mask) {
      for (const unsigned lane : Members(group)) threads[lane].request.words[0] = group;
    }
    warp.paused &= ~group;
    warp.ready = group;
  }
  if (warp.paused == 0) arrive(index);
  return had_poll == 0;
}

bool BlockRun::hold_meetings(unsigned index) {
  Warp& warp = warps_[index];
  const std::span<simt::Thread> threads = lanes_of(index);
  for (unsigned unasked = warp.meeting; unasked != 0;) {
    const unsigned first = *Members(unasked).begin();
    const simt::Request& request = threads[first].request;
    unsigned alike = 0;
    for (const unsigned lane : Members(unasked)) {
      const simt::Request& other = threads[lane].request;
      if (other.wait == request.wait && other.mask == request.mask &&
          other.detail == request.detail)
        alike |= 1U << lane;
    }
    unasked &= ~alike;
    if (alike == (request.mask & warp.alive)) hold_meeting(index, alike);
  }
  return warp.ready != 0;
}

void BlockRun::hold_meeting(unsigned index, unsigned lanes) {
  carry_out(lanes_of(index), lanes);
  if (checks_) checks_->order().meet(index, lanes, lanes == warps_[index].alive);
  warps_[index].meeting &= ~lanes;
  warps_[index].ready |= lanes;
}

/// No mask can be met. A GPU mostly goes on with the lanes that are at the same place.
void BlockRun::force_meeting(unsigned index) {
  const std::span<simt::Thread> threads = lanes_of(index);
  const Warp& warp = warps_[index];
  if (!launch_->has(simt::KernelFacts::checks_races)) {
    unsigned lanes = earliest_of(index, warp.meeting);
    const Wait wait = threads[*Members(lanes).begin()].request.wait;
    for (const unsigned lane : Members(lanes))
      lanes &= threads[lane].request.wait == wait ? ~0U : ~(1U << lane);
    return hold_meeting(index, lanes);
  }
  for (const unsigned lane : Members(warp.meeting)) {
    const simt::Request& request = threads[lane].request;
    if ((request.mask >> lane & 1) != 0) continue;
    return launch_->report<CheckError>(
        fmt::format("a wrong mask: lane {} is not in its own mask, {:#010x}{}", lane, request.mask,
                    where(threads[lane].local, request.site)));
  }
  const simt::Thread& first = threads[*Members(warp.meeting).begin()];
  for (const unsigned lane : Members(first.request.mask & warp.alive)) {
    const simt::Request& other = threads[lane].request;
    if (other.wait == first.request.wait && other.mask == first.request.mask &&
        other.detail == first.request.detail)
      continue;
    return launch_->report<CheckError>(
        fmt::format("a wrong mask, and so a deadlock: {:#010x} names lane {}, which never "
                    "comes{}\n  That lane waits {}{}",
                    first.request.mask, lane, where(first.local, first.request.site),
                    other.wait == Wait::barrier ? "at a barrier"
                                                : fmt::format("with the mask {:#010x}", other.mask),
                    at_site(other.site)));
  }
}

std::string BlockRun::where(unsigned local, simt::Site site) const {
  return fmt::format(", in {}{}", launch_->describe_thread(threads_[0].block_number, local),
                     at_site(site));
}

std::uint64_t BlockRun::fingerprint() const {
  std::uint64_t hash = checks_ ? checks_->plain_writes() : 0;
  for (const simt::Thread& thread : threads_) {
    if (thread.request.wait <= Wait::stopped) continue;
    const std::span<const char> state = state_of_fiber(thread);
    hash = (hash * 31) + std::hash<std::string_view>()({state.data(), state.size()}) +
           thread.request.words[0];
  }
  return hash;
}

std::string BlockRun::describe_spinner() const {
  const auto most = std::ranges::max_element(threads_, {}, [&](const simt::Thread& thread) {
    return thread.request.wait <= Wait::stopped ? 0 : polls_[thread.local].repeats + 1;
  });
  return "one spins" + where(most->local, most->request.site);
}

}  // namespace kjit::detail
