// Where a result of tuning is kept, and who uses it.

#include <fstream>
#include <future>
#include <iostream>
#include <list>
#include <set>

#include "tests/cache/redis_server.hpp"
#include "tests/harness/warnings.hpp"
#include "tests/tuning/kernels.hpp"

namespace testing_kjit {
namespace {

using kjit::Module;
using kjit::Tuner;

class TunedResults : public EveryDeviceTest {
 protected:
  static Tuner bump_of(const Module& module) {
    return module.tune("bump<WASTE>", {{"WASTE", {20, 0}}});
  }

  /// By a new Tuner of a new Module.
  static bool is_stored(const kjit::AnyArray& y, const std::string& source = bump_dialect) {
    kjit::Cache::drop_memory();
    const Tuner tuner = bump_of(Module::from_dialect(source));
    tuner.launch(y.size(), y);
    EXPECT_EQ(tuner.last().choice["WASTE"], 0);
    return tuner.last().was_stored;
  }

  FreshCache cache_;
};
FOR_CPU_AND_CUDA(TunedResults);

TEST_P(TunedResults, AreKeptApartByCodeSpaceTypeLayoutAndSize) {
  EXPECT_FALSE(is_stored(kjit::zeros<float>(64)));
  EXPECT_TRUE(is_stored(kjit::zeros<float>(64)));
  EXPECT_TRUE(is_stored(kjit::zeros<float>(70)));
  EXPECT_FALSE(is_stored(kjit::zeros<float>(256)));
  EXPECT_FALSE(is_stored(kjit::zeros<int>(64)));
  EXPECT_FALSE(is_stored(kjit::zeros<float>(128).slice({0, 128, 2})));
  EXPECT_FALSE(is_stored(kjit::zeros<float>(64), std::string("#define WRONG 1\n") + bump_dialect));
  const Tuner wider =
      Module::from_dialect(bump_dialect).tune("bump<WASTE>", {{"WASTE", {20, 0, 1}}});
  wider.launch(64, kjit::zeros<float>(64));
  EXPECT_FALSE(wider.last().was_stored);
}

TEST_P(TunedResults, DependOnAHeaderThatOnlyOneCandidateReads) {
  const Scratch folder;
  const std::string path =
      folder.write("k.kj",
                   "#if N == 2\n#include \"two.h\"\n#else\nconstexpr int v = 1;\n#endif\n"
                   "[[kjit::kernel]] void k(kjit::View<int> y) { y[0] = v; }");
  const auto tune = [&](const char* header) {
    folder.write("two.h", header);
    const Tuner tuner = Module::from_file(path).tune("k", {{"N", {1, 2}}});
    tuner.launch(1, kjit::zeros<int>(1));
    return std::pair(tuner.last().was_stored, reasons(tuner).at(1).empty());
  };
  EXPECT_EQ(tune("constexpr int v = 1;"), std::pair(false, true));
  EXPECT_EQ(tune("constexpr int v = 2;"), std::pair(false, false));
  EXPECT_EQ(tune("constexpr int v = 1;"), std::pair(true, true));
}

TEST_P(TunedResults, OutlastEvictionAndAreListedShownAndCleared) {
  const auto y = kjit::zeros<float>(60);
  is_stored(y);
  const kjit::Cache cache;
  EXPECT_EQ(cache.prune({.max_bytes = 0, .older_than = std::chrono::seconds(0)}).tunings, 0U);
  const std::vector<kjit::CacheEntry> left = cache.list();
  ASSERT_EQ(left.size(), 1U);
  EXPECT_TRUE(left[0].is_tuning);
  EXPECT_EQ(cache.stats().tunings, 1U);
  const kjit::CacheDetails::Tuning shown = cache.show(left[0].key).tuning.value();
  EXPECT_EQ(shown.result.choice["WASTE"], 0);
  EXPECT_EQ(shown.types, "Array<float, 1>");
  EXPECT_THAT(shown.sizes, ElementsAre(64, 64));

  kjit::Cache::set_max_size(100);
  const CaughtWarnings of_entries_that_do_not_fit;
  EXPECT_FALSE(is_stored(kjit::zeros<int>(60)));
  kjit::Cache::set_max_size(std::nullopt);
  EXPECT_TRUE(is_stored(y));
  EXPECT_EQ(cache.clear({.is_tuning = false}).tunings, 0U);
  EXPECT_EQ(cache.clear().tunings, 2U);
  EXPECT_FALSE(is_stored(y));
}

TEST_P(TunedResults, ADamagedOneIsFoundAndTunedAgain) {
  const auto y = kjit::zeros<float>(64);
  is_stored(y);
  const std::filesystem::path path = kjit::Cache().list({.is_tuning = true}).at(0).path;
  std::fstream(path).seekp(-20, std::ios::end) << "damage";
  EXPECT_THAT(kjit::Cache().verify().damaged, ElementsAre(path));
  EXPECT_FALSE(is_stored(y));
  EXPECT_TRUE(is_stored(y));
}

TEST_P(TunedResults, ACaptureUsesAStoredOneOrElseTheFirstCandidate) {
  const Module module = Module::from_dialect(bump_dialect);
  const Tuner tuner = bump_of(module);
  const auto y = kjit::zeros<float>(64);
  CaughtWarnings warnings;
  const auto work = [&] {
    tuner.launch(64, y);
    tuner.launch(64, y);
  };
  const kjit::Graph graph = kjit::capture(work);
  EXPECT_THAT(warnings.take(), ElementsAre(HasSubstr("in a capture")));
  EXPECT_EQ(tuner.last().choice["WASTE"], 20);
  EXPECT_FALSE(tuner.last().was_stored);
  EXPECT_THAT(y.to_vector(), Each(0));
  graph.launch();

  bump_of(module).launch(64, y);
  graph.update(work);
  EXPECT_EQ(tuner.last().choice["WASTE"], 0);
  EXPECT_TRUE(tuner.last().was_stored);
  EXPECT_THAT(warnings.take(), IsEmpty());
  graph.launch();
  EXPECT_THAT(y.to_vector(), Each(5));
}

TEST_P(TunedResults, WithTuningOffTheFirstCandidateThatCompilesRuns) {
  const Tuner tuner =
      Module::from_dialect(bump_dialect).tune("bump<WASTE>", {{"WASTE", {-1, 20, 0}}});
  const auto y = kjit::zeros<float>(64);
  CaughtWarnings warnings;
  kjit::set_tuning(false);
  tuner.launch(64, y);
  tuner.launch(64, y);
  kjit::set_tuning(std::nullopt);
  EXPECT_EQ(tuner.last().choice["WASTE"], 20);
  EXPECT_THAT(warnings.take(), ElementsAre(HasSubstr("turned off")));
  EXPECT_THAT(kjit::Cache().list({.is_tuning = true}), IsEmpty());
  tuner.launch(64, y);
  EXPECT_EQ(tuner.last().choice["WASTE"], 0);
  EXPECT_THAT(y.to_vector(), Each(3));
}

TEST_P(TunedResults, ThreadsTuneOnce) {
  std::atomic<int> tried = 0;
  const Tuner tuner =
      Module::from_dialect(bump_dialect)
          .tune("bump<WASTE>", {{"WASTE", {20, 0}}}, {.progress = [&](const auto&) { ++tried; }});
  const auto y = kjit::zeros<int>(64);
  std::vector<std::future<void>> threads(4);
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (int i = 0; i < 10; ++i) tuner.launch(64, y);
    });
  }
  for (auto& thread : threads) thread.get();
  EXPECT_EQ(tried, 2);
  EXPECT_THAT(y.to_vector(), Each(40));
}

/// Its candidates are equally fast, so processes that each tuned could differ.
SCENARIO(tune_and_tell) {
  const Tuner tuner = Module::from_cuda(bump_cuda).tune("bump<0>", {{"BLOCK", {32, 64, 128, 256}}});
  const auto y = kjit::zeros<float>(4096);
  tuner.launch(blocks_for(4096), y, 4096);
  std::cout << (tuner.last().was_stored ? "stored " : "tuned ") << tuner.last().choice.to_string();
  return y.to_vector().back() == 1 ? 0 : 3;
}

class TunedTogether : public EveryDeviceTest {
 protected:
  /// Starts them at once, each with the cache that `folder` names, and returns how many tuned.
  int run_all(int count, const std::function<std::string(int)>& folder, Environment changes = {}) {
    std::list<Process> processes;
    changes["KJIT_DEVICE"] = GetParam();
    for (int i = 0; i < count; ++i) {
      changes["KJIT_CACHE_DIR"] = caches_ / folder(i);
      processes.emplace_back(scenario("tune_and_tell"), changes);
    }
    int tuned = 0;
    for (Process& process : processes) {
      const Finished finished = process.wait();
      EXPECT_EQ(finished.status, 0) << finished.err;
      tuned += finished.out.starts_with("tuned") ? 1 : 0;
      choices_.insert(finished.out.substr(finished.out.find(' ') + 1));
    }
    EXPECT_EQ(choices_.size(), 1U);
    return tuned;
  }

  static std::string own_folder(int i) { return std::to_string(i); }
  static Environment with(const RedisServer& server) {
    return {
        {"KJIT_REMOTE", server.url()}, {"KJIT_REMOTE_SECRET", "s"}, {"KJIT_REMOTE_TIMEOUT", "20"}};
  }

 private:
  Scratch caches_;
  std::set<std::string> choices_;
};
FOR_CPU_AND_CUDA(TunedTogether);

TEST_P(TunedTogether, ProcessesOfOneCacheTuneOnce) {
  EXPECT_EQ(run_all(4, [](int) { return "one"; }), 1);
}

TEST_P(TunedTogether, SixteenMachinesWithOneServerTuneOnceAndThenNever) {
  const RedisServer server;
  EXPECT_EQ(run_all(16, own_folder, with(server)), 1);
  EXPECT_THAT(server.ask({"EVAL",
                          "local n = 0 for _, k in ipairs(redis.call('KEYS', '*')) do "
                          "if redis.call('TTL', k) == -1 then n = n + 1 end end return n",
                          "0"}),
              "1\n");
  EXPECT_EQ(run_all(4, own_folder), 0);
}

TEST_P(TunedTogether, AResultFromBeforeThereWasAServerIsShared) {
  EXPECT_EQ(run_all(1, own_folder), 1);
  const RedisServer server;
  EXPECT_EQ(run_all(1, own_folder, with(server)), 0);
  EXPECT_EQ(run_all(3, own_folder, with(server)), 0);
}

void check_bundle_by_size(const Module& bundle) {
  const Tuner tuner = bundle.tune("sized<N>", {{"N", {2}}, {"SMALL", {true, false}}});
  for (const int size : {3, 200, 3000, 100000}) {
    const auto y = kjit::zeros<float>(size);
    tuner.launch(1, y);
    EXPECT_EQ(tuner.last().choice["SMALL"], size < 1000 ? 1 : 0);
    EXPECT_TRUE(tuner.last().was_stored);
    EXPECT_EQ(y.to_vector()[0], 2);
  }
  EXPECT_THAT(bundle.global<int>("calls").to_vector(), ElementsAre(4));
}

TEST_P(TunedResults, ABundleCarriesTheWinnersAndUsesTheNearestSize) {
  const auto tune = [](int size) {
    const Module module = Module::from_file(built("share/fixtures/bundle-v2/tuned.kj"));
    module.tune("sized<N>", {{"N", {2}}, {"SMALL", {true, false}}})
        .launch(1, kjit::zeros<float>(size));
    return module;
  };
  tune(64);
  const Scratch folder;
  tune(16384).save(folder / "k.kjb", {here().target()});
  Module::from_file(folder / "k.kjb").save(folder / "again.kjb", {here().target()});
  const NoCompiler none;
  const Module bundle = Module::from_file(folder / "again.kjb");
  check_bundle_by_size(bundle);
  EXPECT_REFUSED(ArgumentError, "none is in this space",
                 bundle.tune("sized<N>", {{"N", {3}}}).launch(1, kjit::zeros<float>(1)));
}

TEST_P(TunedResults, AStoredBundleStillGivesItsWinners) {
  check_bundle_by_size(Module::from_file(built("share/fixtures/bundle-v2/tuned.kjb")));
}

TEST_P(TunedResults, ABundleOfPlainCudaCarriesItsWinnersToo) {
  const kjit::TuningSpace space = {{"WASTE", {20, 0}}, {"BLOCK", {64}}};
  const Module module = Module::from_cuda(bump_cuda);
  const auto y = kjit::zeros<float>(100);
  module.tune("bump<WASTE>", space).launch(blocks_for(100), y, 100);
  const Scratch folder;
  module.save(folder / "k.kjb", {kjit::Target("compute_80")});
  const FreshCache empty;
  const Tuner tuner = Module::from_file(folder / "k.kjb").tune("bump<WASTE>", space);
  tuner.launch(blocks_for(100), y, 100);
  EXPECT_TRUE(tuner.last().was_stored);
  EXPECT_EQ(tuner.last().choice["WASTE"], 0);
  EXPECT_THAT(y.to_vector(), Each(2));
}

TEST_P(TunedResults, PrebuiltCodeIsTunedInItsLaunchShape) {
  const Scratch folder;
  Module::from_cuda(bump_cuda, {.name_expressions = {"bump<0>"}})
      .save(folder / "k.ptx", {kjit::Target("compute_80")});
  const Module module = Module::from_file(folder / "k.ptx");
  const auto y = kjit::zeros<float>(100);
  module.tune("bump<0>", {{"BLOCK", {32, 64}}}).launch(blocks_for(100), y, 100);
  EXPECT_THAT(y.to_vector(), Each(1));
  EXPECT_REFUSED(ArgumentError, "takes no macros",
                 module.tune("bump<0>", {{"N", {1}}}).launch(kjit::Grid{}, y, 1));
}

}  // namespace
}  // namespace testing_kjit
