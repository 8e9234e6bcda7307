#include <nlohmann/json.hpp>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_DEVICE(Profiles);

constexpr const char* profiled_source = R"(
[[kjit::kernel]] void quick(kjit::View<int> y) { y[kjit::tid()] -= 1; }
[[kjit::kernel]] void slow(kjit::View<int> y) {
  for (int i = 0; i < 200000; ++i) y[0] = y[0] * y[0] % 1001 + i;
})";

/// Launches, by name and variant.
std::map<std::string, std::int64_t> launches_in(const kjit::ProfileReport& report) {
  std::map<std::string, std::int64_t> counts;
  for (const kjit::KernelProfile& each : report.kernels)
    counts[each.name + ' ' + each.variant] += each.launches;
  return counts;
}

TEST_P(Profiles, GiveEachVariantsLaunchesAndTimes) {
  const FreshCache cache;
  const auto module = kjit::Module::from_dialect(profiled_source, {.name = "mine"});
  const auto y = kjit::zeros<int>(8);
  module.kernel("quick").launch(8, y);
  kjit::start_profiling();
  for (int i = 0; i < 5000; ++i) module.kernel("quick").launch(8, y);
  module.kernel("quick").launch(4, y.slice({0, 8, 2}));
  module.kernel("slow").launch(1, y);
  kjit::sum(y);
  const kjit::ProfileReport report = kjit::stop_profiling();
  module.kernel("slow").launch(1, y);
  EXPECT_EQ(launches_in(kjit::profile_report()), launches_in(report));
  EXPECT_THAT(launches_in(report),
              ElementsAre(std::pair("kjit::sum ", 1), std::pair("quick contiguous", 5000),
                          std::pair("quick general", 1), std::pair("slow contiguous", 1)));
  const auto slow = std::ranges::find(report.kernels, "slow", &kjit::KernelProfile::name);
  EXPECT_EQ(slow->module, "mine");
  EXPECT_EQ(slow->device, here().id());
  EXPECT_GT(slow->device_seconds, 1e-4);
  EXPECT_GT(slow->compile_seconds, 1e-3);
  EXPECT_EQ(report.spans.size(), 5003U);

  kjit::start_profiling();
  kjit::Module::from_dialect(profiled_source, {.name = "mine"}).kernel("slow").launch(1, y);
  EXPECT_THAT(kjit::stop_profiling().kernels,
              ElementsAre(testing::Field(&kjit::KernelProfile::compile_seconds, 0)));
}

TEST_P(Profiles, CountEveryRunInAGraphAndNoTrialOfTuning) {
  const FreshCache cache;
  const auto module =
      kjit::Module::from_dialect("#ifdef N\n#endif\n" + std::string(profiled_source));
  const auto left = kjit::zeros<int>(1);
  kjit::start_profiling();
  {
    const kjit::Graph graph = kjit::capture([&] {
      left.fill(3);
      kjit::capture_while(left, [&] { module.kernel("quick").launch(1, left); });
    });
    graph.launch();
    graph.launch();
  }
  module.tune("quick", {{"N", {7}}}).launch(1, left);
  const kjit::ProfileReport report = kjit::stop_profiling();
  EXPECT_THAT(launches_in(report),
              ElementsAre(std::pair("quick contiguous", 6), std::pair("quick contiguous, N=7", 1)));
  EXPECT_EQ(report.graph_replays, 2);
}

SCENARIO(launch_twice) {
  const auto y = kjit::zeros<float>(4);
  const kjit::Kernel kernel =
      kjit::Module::from_dialect(axpy_source, {.name = "a \"b\""}).kernel("axpy");
  kernel.launch(4, 1.0F, y, y);
  kernel.launch(4, 1.0F, y, y);
  return 0;
}

TEST_P(Profiles, TheVariablesPrintATableAndWriteATraceAtExit) {
  const Scratch folder;
  EXPECT_EQ(run(scenario("launch_twice"), {{"KJIT_DEVICE", GetParam()}}).err, "");
  const Finished finished =
      run(scenario("launch_twice"), {{"KJIT_DEVICE", GetParam()},
                                     {"KJIT_PROFILE", "1"},
                                     {"KJIT_PROFILE_TRACE", folder / "t.json"}});
  EXPECT_EQ(finished.status, 0);
  EXPECT_EQ(finished.out, "");
  EXPECT_THAT(finished.err,
              testing::MatchesRegex("kernel .* compile ms\naxpy<float> .* contiguous +" +
                                    here().id() + " +2 [^\n]*\n"));
  std::vector<nlohmann::json> runs =
      nlohmann::json::parse(read_file(folder / "t.json")).at("traceEvents");
  std::erase_if(runs, [](const nlohmann::json& each) { return each.at("ph") != "X"; });
  ASSERT_EQ(runs.size(), 2U);
  EXPECT_EQ(runs[0].at("name"), "axpy<float>");
  EXPECT_EQ(runs[0].at("args").at("module"), "a \"b\"");
  EXPECT_GT(runs[0].at("ts"), 0);
  EXPECT_LE(runs[0].at("ts").get<double>() + runs[0].at("dur").get<double>(),
            runs[1].at("ts").get<double>());
  EXPECT_THROW(kjit::ProfileReport().write_trace(folder / "none/t.json"), kjit::Error);
}

}  // namespace
}  // namespace testing_kjit
