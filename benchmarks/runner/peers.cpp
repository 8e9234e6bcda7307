#include "benchmarks/runner/peers.hpp"

#include <algorithm>
#include <cmath>
#include <list>

#include "benchmarks/runner/json.hpp"

namespace bench {
namespace {

using testing_kjit::Words;

struct Peer {
  std::string name;
  std::string module;
  bool needs_gpu;
  Words suites;
};

const std::vector<Peer> peers = {
    {"CuPy", "with_cupy", true, {"overhead", "kernels", "memory", "compile", "hits"}},
    {"cuda.core", "with_cuda_core", true, {"overhead", "compile"}},
    {"Triton", "with_triton", true, {"overhead", "kernels", "compile"}},
    {"PyTorch", "with_torch", true, {"overhead", "kernels", "passes", "algorithms", "memory"}},
    {"Warp", "with_warp", false, {"cpu"}}};

}  // namespace

// The peers import at once, and then measure one at a time: see peers/harness.py.
PeerTimes run_peers(const Words& suites, bool has_gpu, Report& report) {
  constexpr int not_installed = 127;
  const char* python = std::getenv("KJIT_BENCH_PYTHON");
  const testing_kjit::Scratch folder;
  const std::string harness = folder.write("harness.py", baseline_file("harness"));
  folder.write("small.cu", small_cuda_source);
  folder.write("cub.cu", cub_source);
  testing_kjit::Environment caches;
  for (const char* name :
       {"CUPY_CACHE_DIR", "TRITON_CACHE_DIR", "WARP_CACHE_PATH", "CUDA_CACHE_PATH"})
    caches[name] = folder / name;

  std::list<std::pair<std::string, testing_kjit::Process>> running;
  for (const Peer& peer : peers) {
    if (peer.needs_gpu && !has_gpu) continue;
    if (std::ranges::find_first_of(suites, peer.suites) == suites.end()) continue;
    folder.write(peer.module + ".py", baseline_file(peer.module));
    Words command = {"timeout", "--foreground", "120", python != nullptr ? python : "python3",
                     harness,   peer.module};
    command.insert(command.end(), suites.begin(), suites.end());
    running.emplace_back(std::piecewise_construct, std::tie(peer.name), std::tie(command, caches));
  }
  PeerTimes times;
  for (auto& [name, process] : running) {
    const testing_kjit::Finished finished = process.wait();
    report.peers[name] = finished.status == not_installed ? "not installed" : "failed";
    for (const Json& object : json_lines(finished.out)) {
      if (object.contains("version")) report.peers[name] = object.at("version");
      if (object.contains("row")) times[object.at("row")][name] = object.at("microseconds");
    }
    fmt::print("{}: {}\n", name, report.peers[name]);
    if (finished.status != not_installed) report.note_failure(name, finished);
  }
  return times;
}

Result with_peers(Result row, const PeerTimes& times) {
  if (times.contains(row.name)) row.peers = times.at(row.name);
  if (row.peers.contains(row.baseline_name)) row.baseline = row.peers.at(row.baseline_name);
  if (!row.is_against_fastest || row.peers.empty()) return row;

  // A peer moves the same bytes as kjit, which a device copy may not.
  const double baseline = row.baseline * (row.bytes > 0 ? row.bytes / row.baseline_bytes : 1);
  const auto [name, time] =
      *std::ranges::min_element(row.peers, {}, [](const auto& peer) { return peer.second; });
  if (baseline <= time) return row;
  if (!std::isnan(baseline)) row.peers[row.baseline_name] = baseline;
  row.baseline_name = name;
  row.baseline = time;
  row.baseline_bytes = row.bytes;
  return row;
}

}  // namespace bench
