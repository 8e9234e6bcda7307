// `kjit tune`, its results in `kjit-cache`, and `kjit run --watch`.

#include <nlohmann/json.hpp>

#include "tests/tuning/kernels.hpp"

namespace testing_kjit {
namespace {

class TuneCommand : public EveryDeviceTest {
 protected:
  Words tool(const char* command, const std::string& file, Words rest) const {
    rest.insert(rest.begin(), {built("bin/kjit"), command, "--device", GetParam(), file});
    return rest;
  }
  static Finished cache_command(Words words) {
    words.insert(words.begin(), built("bin/kjit-cache"));
    return run(words);
  }

  FreshCache cache_;
  Scratch folder_;
};
FOR_CPU_AND_CUDA(TuneCommand);

TEST_P(TuneCommand, PrintsTheCandidatesAndStoresTheWinnerForProgramsAndBundles) {
  const std::string file = folder_.write("k.kj", bump_dialect);
  Words words =
      tool("tune", file, {"bump<WASTE>", "zeros:64", "--extent", "64", "--space", "WASTE=20,0,-1"});
  const Finished first = run(words);
  EXPECT_EQ(first.status, 0) << first.err;
  EXPECT_THAT(first.out,
              testing::MatchesRegex(
                  "WASTE +TIME +RESULT\n20 .*x\n0 .* chosen\n-1 .*dropped: .*no negative waste\n"
                  ".*: WASTE=0, tuned in .*"));
  words.insert(words.end(), {"--json", "-o", folder_ / "k.kjb"});
  const auto second = nlohmann::json::parse(run(words).out);
  EXPECT_EQ(second.at("choice"), nlohmann::json({{"WASTE", 0}}));
  EXPECT_EQ(second.at("was_stored"), true);
  EXPECT_TRUE(second.at("candidates").at(2).at("milliseconds").is_null());
  for (const std::string& path : {file, folder_ / "k.kjb"}) {
    const kjit::Tuner tuner =
        kjit::Module::from_file(path).tune("bump<WASTE>", {{"WASTE", {20, 0, -1}}});
    tuner.launch(64, kjit::zeros<float>(64));
    EXPECT_TRUE(tuner.last().was_stored);
  }

  words.emplace_back("--again");
  EXPECT_EQ(nlohmann::json::parse(run(words).out).at("was_stored"), false);

  const auto listed = nlohmann::json::parse(cache_command({"list", "--tuned", "--json"}).out);
  ASSERT_EQ(listed.size(), 1U);
  EXPECT_THAT(cache_command({"list"}).out, HasSubstr("k.kj: bump<WASTE> [tuned]"));
  EXPECT_THAT(cache_command({"show", listed[0].at("key")}).out,
              AllOf(HasSubstr("WASTE=0"), HasSubstr("chosen")));
  EXPECT_THAT(cache_command({"clear", "--tuned"}).out,
              HasSubstr("0 binaries and 1 results of tuning"));
}

TEST_P(TuneCommand, SizesMayUseTheNames) {
  const std::string file = folder_.write("k.cu", bump_cuda);
  const auto tune = [&](const char* grid, const char* space) {
    return run(tool(
        "tune", file,
        {"bump<0>", "zeros:100", "100", "--grid", grid, "--block", "BLOCK", "--space", space}));
  };
  EXPECT_THAT(tune("100/BLOCK", "BLOCK=32,64").out,
              AllOf(HasSubstr("chosen"), Not(HasSubstr("dropped"))));
  EXPECT_THAT(tune("100/BLOK", "BLOCK=32").err, HasSubstr("no name 'BLOK'"));
  EXPECT_THAT(tune("1", "BLOCK=").err, HasSubstr("BLOCK has no values"));
  EXPECT_EQ(tune("1", "BLOCK").status, 2);
  EXPECT_EQ(tune("1/0", "BLOCK=32").status, 2);
}

TEST_P(TuneCommand, WatchRunsAgainOnEachSaveAndOutlivesABrokenOne) {
  const auto save = [&](const char* value) {
    return folder_.write(
        "k.kj",
        std::string("#include \"v.h\"\n[[kjit::kernel]] void k(kjit::View<int> y) { y[0] = V + ") +
            value + "; }");
  };
  folder_.write("v.h", "#define V 100");
  const Process watching(tool("run", save("1"), {"k", "zeros:1", "--extent", "1", "--watch"}));
  const auto shows = [&](const char* text) {
    return eventually([&] { return watching.out_so_far().find(text) != std::string::npos; });
  };
  ASSERT_TRUE(shows("[101]"));
  folder_.write("v.h", "#define V 200");
  ASSERT_TRUE(shows("[201]"));
  save("oops");
  ASSERT_TRUE(eventually([&] { return watching.err_so_far().find("oops") != std::string::npos; }));
  save("2");
  ASSERT_TRUE(shows("[202]"));
  folder_.write("new/w.h", "#define W broken");
  folder_.write("v.h", "#include \"new/w.h\"\n#define V W");
  ASSERT_TRUE(eventually([&] {
    return watching.err_so_far().find("kjit: waiting", watching.err_so_far().find("broken")) !=
           std::string::npos;
  }));
  folder_.write("new/w.h", "#define W 300");
  EXPECT_TRUE(shows("[302]"));
}

}  // namespace
}  // namespace testing_kjit
