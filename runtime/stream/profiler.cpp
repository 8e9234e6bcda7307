#include "runtime/stream/profiler.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <map>
#include <tuple>

#include "kjit/profile.hpp"
#include "runtime/stream/capture.hpp"
#include "support/process_local.hpp"

namespace kjit {
namespace detail {
namespace {

using SharedLabel = std::shared_ptr<const WorkLabel>;

std::int64_t host_nanoseconds() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

double in_seconds(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

/// One piece of work that is being timed.
struct Timing {
  Stamps* stamps;
  SharedLabel label;
  DeviceState* device;
  int stream;
  /// On the host's clock.
  std::int64_t queued_at;
  Use work{};
  /// In its place for work in a graph, which keeps this alive.
  std::weak_ptr<void> graph{};
  /// What has been counted already.
  std::int64_t runs = 0;
  std::int64_t total = 0;
};

struct Totals {
  std::int64_t runs = 0;
  std::int64_t nanoseconds = 0;
};

/// On the device's clock.
struct TimedRun {
  const WorkLabel* label;
  DeviceState* device;
  int stream;
  std::int64_t start;
  std::int64_t end;
};

class Profiler {
 public:
  void enqueue(const SharedLabel& label, StreamState& stream, Capture* capture,
               FunctionRef<void()> work) {
    std::unique_lock lock(mutex_);
    Timing timing{take_stamps(stream.device()), label, &stream.device(), 0, host_nanoseconds()};
    lock.unlock();
    stream.queue().stamp(*timing.stamps, false);
    work();
    stream.queue().stamp(*timing.stamps, true);

    const auto life = capture != nullptr ? std::make_shared<bool>() : nullptr;
    if (life) capture->keep(life);
    timing.graph = life;
    lock.lock();
    const auto [place, is_new] = streams_.try_emplace(stream.weak_from_this(), stream_count_ + 1);
    if (is_new) ++stream_count_;
    timing.stream = place->second;
    if (life) return in_graphs_.push_back(std::move(timing));
    timing.work = {stream.shared_from_this(), stream.ticket()};
    queued_.push_back(std::move(timing));
  }

  /// Waits for all that has been queued.
  void wait() {
    std::map<int, Use> last;
    std::unique_lock lock(mutex_);
    for (const Timing& timing : queued_) last[timing.stream] = timing.work;
    lock.unlock();
    for (const auto& [number, use] : last) {
      try {
        use.stream->wait_on_host(use.ticket);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): what has run is still reported.
      }
    }
  }

  void restart() {
    const std::lock_guard lock(mutex_);
    collect_all();
    totals_.clear();
    runs_.clear();
    started_at_ = host_nanoseconds();
  }

  ProfileReport report();

 private:
  static constexpr std::size_t most_runs = 1'000'000;

  Stamps* take_stamps(DeviceState& device) {
    device.require_usable();  // The stamps go with the context.
    if (void (*at_exit)() = report_at_exit; at_exit != nullptr && !spare_.contains(&device))
      std::atexit(at_exit);
    std::vector<Stamps*>& spare = spare_[&device];
    if (spare.empty()) {
      collect_all();
      // Some more even so, or a few spare ones would mean a collection for each few launches.
      if (spare.size() <= (queued_.size() + in_graphs_.size()) / 2) add_stamps(device, spare);
    }
    Stamps* stamps = spare.back();
    spare.pop_back();
    *stamps = {};
    return stamps;
  }

  static void add_stamps(DeviceState& device, std::vector<Stamps*>& spare) {
    constexpr std::size_t count = 4096;
    auto* const all = static_cast<Stamps*>(device.allocate_for_reports(count * sizeof(Stamps)));
    for (std::size_t i = 0; i < count; ++i) spare.push_back(all + i);
  }

  /// Counts the runs since the last call. False if there have been none.
  bool collect(Timing& timing) {
    const auto read = [](abi::Int64& stamp) -> std::int64_t { return std::atomic_ref(stamp); };
    const std::int64_t runs = read(timing.stamps->runs);
    if (runs == timing.runs) return false;
    const std::int64_t total = read(timing.stamps->total);
    auto& [work, sum] = *totals_.try_emplace({*timing.label, timing.device}).first;
    sum.runs += runs - std::exchange(timing.runs, runs);
    sum.nanoseconds += total - std::exchange(timing.total, total);
    const std::int64_t start = read(timing.stamps->start);
    const std::int64_t end = read(timing.stamps->end);
    // No work starts before it is queued, and some starts at once.
    std::int64_t& offset =
        clock_offsets_.try_emplace(timing.device, timing.queued_at - start).first->second;
    offset = std::max(offset, timing.queued_at - start);
    if (runs_.size() < most_runs && start <= end)
      runs_.push_back({&work.first, timing.device, timing.stream, start, end});
    return true;
  }

  void collect_all() {
    std::map<DeviceState*, bool> is_usable;
    for (const auto& [device, spare] : spare_) is_usable[device] = device->backend().is_usable();
    for (std::vector<Timing>* timings : {&queued_, &in_graphs_}) {
      std::vector<Timing> open;
      for (Timing& timing : *timings) {
        if (!is_usable[timing.device]) continue;
        const bool is_dropped = timing.graph.expired();
        const bool has_run = collect(timing);
        if (timings == &queued_ ? has_run : is_dropped) {
          spare_[timing.device].push_back(timing.stamps);
        } else {
          open.push_back(std::move(timing));
        }
      }
      *timings = std::move(open);
    }
    std::erase_if(streams_, [](const auto& each) { return each.first.expired(); });
  }

  Mutex mutex_;
  std::int64_t started_at_ = host_nanoseconds();
  std::map<DeviceState*, std::vector<Stamps*>> spare_;
  std::map<std::weak_ptr<StreamState>, int, std::owner_less<>> streams_;
  int stream_count_ = 0;
  std::vector<Timing> queued_;
  std::vector<Timing> in_graphs_;
  std::map<std::pair<WorkLabel, DeviceState*>, Totals> totals_;
  std::vector<TimedRun> runs_;
  /// What to add to a device's clock for the host's.
  std::map<DeviceState*, std::int64_t> clock_offsets_;
};

auto row_key(const WorkLabel& label, const DeviceState& device) {
  return std::tuple(label.name, label.module, label.variant, device.id());
}

ProfileReport Profiler::report() {
  const std::lock_guard lock(mutex_);
  collect_all();
  ProfileReport report;
  // A kernel has another compile time after each reload.
  std::map<std::tuple<std::string, std::string, std::string, std::string>, KernelProfile> rows;
  for (const auto& [work, sum] : totals_) {
    const auto& [label, device] = work;
    if (label.is_graph) {
      report.graph_replays += sum.runs;
      report.graph_seconds += in_seconds(sum.nanoseconds);
      continue;
    }
    KernelProfile& row =
        rows.try_emplace(row_key(label, *device),
                         KernelProfile{label.name, label.module, label.variant, device->id()})
            .first->second;
    row.launches += sum.runs;
    row.device_seconds += in_seconds(sum.nanoseconds);
    row.compile_seconds += label.compile_seconds;
  }
  for (const auto& [key, row] : rows) report.kernels.push_back(row);
  std::ranges::sort(report.kernels, std::greater(), &KernelProfile::device_seconds);

  std::map<decltype(rows)::key_type, int> places;
  for (const KernelProfile& row : report.kernels)
    places.emplace(std::tuple(row.name, row.module, row.variant, row.device), places.size());
  for (const TimedRun& run : runs_) {
    report.spans.push_back({run.label->is_graph ? -1 : places.at(row_key(*run.label, *run.device)),
                            run.device->id(), run.stream,
                            in_seconds(run.start + clock_offsets_[run.device] - started_at_),
                            in_seconds(run.end - run.start)});
  }
  std::ranges::sort(report.spans, {}, &ProfileSpan::start_seconds);
  return report;
}

Profiler& profiler() { return ProcessLocal<Profiler>::get(); }

}  // namespace

void enqueue_between_stamps(const SharedLabel& label, StreamState& stream, Capture* capture,
                            FunctionRef<void()> enqueue) {
  profiler().enqueue(label, stream, capture, enqueue);
}

}  // namespace detail

void start_profiling() {
  detail::profiler().wait();
  detail::profiler().restart();
  detail::is_profiling = true;
}

ProfileReport profile_report() {
  detail::profiler().wait();
  return detail::profiler().report();
}

ProfileReport stop_profiling() {
  detail::is_profiling = false;
  return profile_report();
}

}  // namespace kjit
