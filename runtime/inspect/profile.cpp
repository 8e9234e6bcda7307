// A profile as a table and as a trace, and KJIT_PROFILE.

#include "kjit/profile.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "runtime/stream/profiler.hpp"
#include "support/file.hpp"
#include "support/log.hpp"
#include "support/settings.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

using Json = nlohmann::json;

const pid_t first_process = ::getpid();

void report_once() noexcept try {
  static std::atomic<bool> has_reported = false;
  if (has_reported.exchange(true)) return;
  const ProfileReport report = stop_profiling();
  const bool is_forked = ::getpid() != first_process;
  if (is_forked && report.spans.empty()) return;
  if (settings::profile.get()) std::fputs(report.table().c_str(), stderr);
  std::filesystem::path trace = settings::profile_trace.get();
  if (trace.empty()) return;
  if (is_forked) trace += fmt::format(".{}", ::getpid());
  report.write_trace(trace);
} catch (const std::exception& error) {
  log(LogLevel::warning, "the profile is lost: {}", error.what());
}

[[gnu::constructor]] void profile_if_asked() noexcept try {
  if (!settings::profile.get() && settings::profile_trace.get().empty()) return;
  detail::report_at_exit = report_once;
  std::atexit(report_once);
  start_profiling();
} catch (const std::exception& error) {
  log(LogLevel::warning, "not profiling: {}", error.what());
}

}  // namespace

std::string ProfileReport::table() const {
  constexpr std::size_t texts = 4;
  using Row = std::array<std::string, texts + 4>;
  std::vector<Row> rows = {
      {"kernel", "module", "variant", "device", "launches", "device ms", "mean us", "compile ms"}};
  for (const KernelProfile& each : kernels) {
    rows.push_back(
        {printable(each.name), printable(each.module), printable(each.variant), each.device,
         std::to_string(each.launches), fmt::format("{:.3f}", each.device_seconds * 1e3),
         fmt::format("{:.1f}", each.device_seconds * 1e6 / static_cast<double>(each.launches)),
         fmt::format("{:.1f}", each.compile_seconds * 1e3)});
  }
  std::array<std::size_t, std::tuple_size_v<Row>> widths{};
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += i < texts ? fmt::format("{:<{}}", row[i], widths[i] + 2)
                        : fmt::format("{:>{}}", row[i], widths[i] + 2);
    }
    text += '\n';
  }
  if (graph_replays > 0)
    text += fmt::format("graph replays: {}, in {:.3f} ms\n", graph_replays, graph_seconds * 1e3);
  return text;
}

void ProfileReport::write_trace(const std::filesystem::path& path) const {
  std::vector<std::string> events;
  const auto add = [&](const Json& event) {
    events.push_back(event.dump(-1, ' ', true, Json::error_handler_t::replace));
  };
  const auto name = [&](const char* what, std::size_t device, int stream, const std::string& text) {
    add({{"ph", "M"},
         {"name", what},
         {"pid", device},
         {"tid", stream},
         {"args", {{"name", text}}}});
  };
  std::map<std::string, std::size_t> devices;
  std::set<int> streams;
  for (const ProfileSpan& span : spans) {
    const auto [place, is_new] = devices.emplace(span.device, devices.size() + 1);
    if (is_new) name("process_name", place->second, 0, span.device);
    if (streams.insert(span.stream).second)
      name("thread_name", place->second, span.stream, fmt::format("stream {}", span.stream));
    Json event = {
        {"ph", "X"},          {"name", "graph replay"},         {"pid", place->second},
        {"tid", span.stream}, {"ts", span.start_seconds * 1e6}, {"dur", span.seconds * 1e6}};
    if (span.kernel >= 0) {
      const KernelProfile& kernel = kernels.at(static_cast<std::size_t>(span.kernel));
      event["name"] = kernel.name;
      event["args"] = {{"module", kernel.module}, {"variant", kernel.variant}};
    }
    add(event);
  }
  publish_file(path, fmt::format("{{\"traceEvents\": [\n{}\n]}}\n", fmt::join(events, ",\n")),
               {0666});
}

}  // namespace kjit
