// The command line of kjit-bench, which measures kjit beside its baselines and its peers.

#include <CLI/CLI.hpp>
#include <cstdio>

#include "benchmarks/runner/run.hpp"
#include "tests/harness/process.hpp"

int main(int argc, char** argv) try {
  const testing_kjit::Words words(argv + 1, argv + argc);
  if (words.size() > 1 && words[0] == "--scenario" && testing_kjit::scenarios().contains(words[1]))
    return testing_kjit::scenarios()[words[1]]({words.begin() + 2, words.end()});

  bench::Options options;
  CLI::App app("Measures kjit beside its baselines and its peers, in one run.", "kjit-bench");
  app.add_option("suites", options.suites, "The suites to run; by default all")
      ->check(CLI::IsMember(bench::suite_names()));
  app.add_option("--json", options.json_path, "Also write the results to this file")
      ->type_name("FILE")
      ->take_last();
  app.add_flag("--no-peers", options.skips_peers, "Leave out the Python peers");
  app.footer("KJIT_BENCH_PYTHON names the peers' interpreter; else it is python3.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (options.suites.empty()) options.suites = bench::suite_names();
  return bench::run_benchmarks(options) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
