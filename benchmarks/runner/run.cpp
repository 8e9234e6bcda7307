// Each suite has a process of its own, so that a crash or a broken context ends only that one.

#include "benchmarks/runner/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <kjit/kjit.hpp>

#include "benchmarks/runner/json.hpp"
#include "benchmarks/runner/peers.hpp"
#include "benchmarks/runner/table.hpp"

namespace bench {
namespace {

struct Suite {
  std::string name;
  bool needs_gpu;
  void (*run)(Results&);
};

const std::vector<Suite> suites = {{"overhead", true, measure_overhead},
                                   {"service", true, measure_service},
                                   {"kernels", true, measure_kernels},
                                   {"passes", true, measure_passes},
                                   {"algorithms", true, measure_algorithms},
                                   {"authoring", true, measure_authoring},
                                   {"gradients", true, measure_gradients},
                                   {"memory", true, measure_memory},
                                   {"startup", true, measure_startup},
                                   {"compile", false, measure_compile},
                                   {"templates", false, measure_templates},
                                   {"hits", true, measure_hits},
                                   {"cpu", false, measure_cpu},
                                   {"checks", false, measure_checks},
                                   {"scale", false, measure_scale},
                                   {"tile", true, measure_tile}};

SCENARIO(one_suite) {
  const auto suite = std::ranges::find(suites, arguments.at(0), &Suite::name);
  require(suite != suites.end(), "a suite's name");
  Results results;
  attempt(suite->name, [&] { suite->run(results); });
  for (const Result& row : results) fmt::print("{}\n", json_of(row).dump());
  std::fflush(stdout);
  return has_failed() ? 1 : 0;
}

void run_suite(const Suite& suite, const PeerTimes& peer_times, Report& report) {
  const testing_kjit::Scratch cache;
  const auto device = suite.needs_gpu ? std::nullopt : std::optional<std::string>("cpu");
  testing_kjit::Finished finished;
  const double taken = time_of([&] {
    finished = testing_kjit::run(testing_kjit::scenario("one_suite", {suite.name}),
                                 {{"KJIT_CACHE_DIR", cache.path()}, {"KJIT_DEVICE", device}});
  });
  print_heading(suite.name, taken);
  Results results;
  for (const Json& object : json_lines(finished.out)) {
    results.push_back(with_peers(result_of(object), peer_times));
    print_row(results.back());
  }
  report.suites.emplace_back(suite.name, std::move(results));
  if (finished.status == 0) fmt::print(stderr, "{}", finished.err);
  report.note_failure(suite.name, finished);
}

}  // namespace

std::vector<std::string> suite_names() {
  std::vector<std::string> names(suites.size());
  std::ranges::transform(suites, names.begin(), &Suite::name);
  return names;
}

bool run_benchmarks(const Options& options) {
  Report report;
  const auto save = [&] {
    std::fflush(stdout);
    if (options.json_path.empty()) return;
    if (!(std::ofstream(options.json_path) << json_text(report) << std::flush))
      throw std::runtime_error("cannot write " + options.json_path);
  };
  for (const kjit::Device& device : kjit::devices()) {
    report.devices.push_back(
        fmt::format("{}: {} ({})", device.id(), device.name(), device.multiprocessor_count()));
    fmt::print("{}\n", report.devices.back());
  }
  save();
  const bool has_gpu = report.devices.size() > 1;
  PeerTimes peer_times;
  if (!options.skips_peers) {
    const double taken = time_of([&] { peer_times = run_peers(options.suites, has_gpu, report); });
    fmt::print("peers ({:.1f} s)\n", taken / 1e6);
  }
  for (const Suite& suite : suites) {
    if (std::ranges::count(options.suites, suite.name) == 0) continue;
    if (suite.needs_gpu && !has_gpu) {
      fmt::print("{}: not measured, as there is no GPU\n", suite.name);
    } else {
      run_suite(suite, peer_times, report);
    }
    save();
  }
  return report.failures.empty();
}

}  // namespace bench
