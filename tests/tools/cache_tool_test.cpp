#include <nlohmann/json.hpp>

#include "tests/cache/project.hpp"

namespace testing_kjit {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::ContainsRegex;

class CacheTool : public testing::Test {
 protected:
  static Finished tool(Words words) {
    words.insert(words.begin(), built("bin/kjit-cache"));
    return run(words);
  }

  static json ask(Words words) {
    words.emplace_back("--json");
    return json::parse(tool(words).out);
  }

  static Words listed(const char* field, Words options = {}) {
    options.insert(options.begin(), "list");
    Words values;
    for (const json& entry : ask(options)) values.push_back(entry[field]);
    return values;
  }

  static void build(const std::string& name, const char* target, int hours_ago = 0) {
    kjit::Module::from_cuda("__global__ void k() {}", {.name = name}).compile(kjit::Target(target));
    fs::last_write_time(kjit::Cache().list({.name = name}).at(0).path,
                        fs::file_time_type::clock::now() - std::chrono::hours(hours_ago));
  }

  static void build_three() {
    build("blur", "sm_90", 50);
    build("add", "sm_80", 2);
    build("copy", "compute_80");
  }

  FreshCache cache;
  Project project;
};

TEST_F(CacheTool, ListSortsAndFilters) {
  build_three();
  EXPECT_THAT(listed("name"), ElementsAre("copy", "add", "blur"));
  EXPECT_THAT(listed("name", {"--sort", "name"}), ElementsAre("add", "blur", "copy"));
  EXPECT_THAT(listed("target", {"--sort", "target"}), ElementsAre("compute_80", "sm_80", "sm_90"));
  EXPECT_EQ(listed("name", {"--sort", "size"}).back(), "copy");
  EXPECT_THAT(listed("name", {"--name", "lu"}), ElementsAre("blur"));
  EXPECT_THAT(listed("name", {"--target", "sm_80"}), ElementsAre("add"));
  EXPECT_THAT(listed("name", {"--older-than", "90m", "--newer-than", "2d"}), ElementsAre("add"));
  for (const Words& wrong : {Words{"list", "--sort", "colour"}, Words{"clear", "--older-than", "7"},
                             Words{"clear", "--older-than", "-1d"}, Words{"clear", "--name", ""},
                             Words{"prune", "--max-size", "lots"}, Words{"show"}})
    EXPECT_EQ(tool(wrong).status, 2) << wrong.back();
}

TEST_F(CacheTool, ClearAndPruneTakeFiltersAndADryRun) {
  build_three();
  EXPECT_THAT(tool({"clear", "--dry-run"}).out, HasSubstr("would remove 3 binaries"));
  EXPECT_EQ(ask({"prune", "--max-size", "1", "--dry-run"})["binaries"], 3);
  EXPECT_EQ(ask({"prune"})["binaries"], 0);
  EXPECT_EQ(ask({"prune", "--older-than", "1d"})["binaries"], 1);
  EXPECT_THAT(listed("name"), ElementsAre("copy", "add"));
  tool({"prune", "--max-size", std::to_string(kjit::Cache().stats().bytes - 1)});
  EXPECT_THAT(listed("name"), ElementsAre("copy"));
  EXPECT_EQ(ask({"clear", "--target", "sm_90"})["files"], 0);
  EXPECT_EQ(ask({"clear", "--name", "copy"})["binaries"], 1);
}

TEST_F(CacheTool, InAHomeFolderOnlyKjitsOwnFilesGoAndNoLinkIsFollowed) {
  const std::string key = std::string(32, 'a') + ".kjit";
  const Words mine = {cache.write("notes.kjit", "mine"),
                      cache.write("aa/notes.kjit", "mine"),
                      cache.write("kjit.ledger", "mine"),
                      cache.write("aa/" + key + ".tmp-mine", "mine"),
                      cache.write("docs/aa/" + key, "mine"),
                      project.write("bb/" + std::string(32, 'b') + ".kjit", "mine")};
  fs::create_directory_symlink(project / "bb", cache / "bb");
  fs::create_symlink(mine.back(), cache / ("aa/" + key));
  EXPECT_EQ(ask({"prune", "--max-size", "0", "--older-than", "0s"})["files"], 0);
  EXPECT_EQ(ask({"verify", "--remove"})["checked"], 0);
  EXPECT_EQ(ask({"clear"})["files"], 0);
  for (const std::string& path : mine) EXPECT_EQ(read_file(path), "mine");
  EXPECT_TRUE(fs::is_symlink(cache / ("aa/" + key)));
}

TEST_F(CacheTool, ShowDescribesABinaryAndExtractsIt) {
  project.write("second/value.h", "#warning careful\n#define VALUE (N + 40)");
  kjit::Module::from_file(project / "src/k.kj", {.defines = {{"N", "2"}},
                                                 .include_dirs = {project / "second"},
                                                 .flags = {"--use_fast_math"},
                                                 .specialize = false})
      .compile(kjit::Target("sm_90"));
  const std::string key = listed("key").at(0).substr(0, 12);
  EXPECT_THAT(
      tool({"show", key, "--binary", project / "k.cubin", "--source", project / "k.cu"}).out,
      AllOf(HasSubstr("-DN=2"), HasSubstr("-use_fast_math"), HasSubstr("warning: careful"),
            ContainsRegex("headers +" + project / "second/value.h"),
            ContainsRegex("k.View<int> out.: [1-9][0-9]? registers")));
  EXPECT_THAT(read_file(project / "k.cu"), HasSubstr("] = 42;"));
  EXPECT_EQ(kjit::Module::from_file(project / "k.cubin").fixed_targets().at(0).name(), "sm_90");
  EXPECT_GT(ask({"show", key})["kernels"][0]["registers"], 0);
  EXPECT_THAT(tool({"show", "xyz"}).err, HasSubstr("has a key that starts with 'xyz'"));
  EXPECT_THAT(tool({"show", key, "--binary", "/dev/full"}).err,
              HasSubstr("cannot write /dev/full"));
}

TEST_F(CacheTool, StatsAddUpEveryProcess) {
  for (const char* expected : {"1 miss", "1 hit", "1 hit"}) EXPECT_EQ(project.output(), expected);
  const json stats = ask({"stats"});
  EXPECT_EQ(stats["hits"], 2);
  EXPECT_EQ(stats["misses"], 1);
  EXPECT_GT(stats["seconds_saved"], 0);
  EXPECT_EQ(stats["binaries"], 1);
  EXPECT_THAT(tool({"stats"}).out, ContainsRegex("size +[0-9.]+ KiB of 4.0 GiB"));
}

TEST_F(CacheTool, VerifyNamesDamagedEntries) {
  build_three();
  EXPECT_EQ(tool({"verify"}).status, 0);
  const kjit::CacheEntry entry = kjit::Cache().list().at(0);
  fs::resize_file(entry.path, entry.bytes - 1);
  const Finished finished = tool({"verify"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.out, HasSubstr("damaged: " + entry.path.string()));
  EXPECT_EQ(tool({"verify", "--remove"}).status, 0);
  EXPECT_THAT(ask({"verify"})["damaged"], IsEmpty());
}

SCENARIO(inspect_as_a_user) {
  if (::geteuid() == 0 && ::setuid(65534) != 0) return 2;
  const kjit::Cache cache;
  std::cout << message_of<kjit::Error>([&] { cache.verify(); }) << '\n'
            << message_of<kjit::Error>([&] { cache.clear(); }) << '\n'
            << message_of<kjit::Error>([&] { cache.prune({}); }) << '\n';
  return 0;
}

TEST_F(CacheTool, AFolderThatCannotBeReadIsAnError) {
  cache.write("aa/" + std::string(32, 'a') + ".kjit", "hidden");
  fs::permissions(cache.path(), fs::perms(0755));
  for (const int bits : {0000, 0444}) {
    fs::permissions(cache / "aa", fs::perms(bits));
    EXPECT_THAT(run(scenario("inspect_as_a_user"), {{"LSAN_OPTIONS", "detect_leaks=0"}}).out,
                testing::MatchesRegex("(cannot read [^\n]*/aa[^\n]*: Permission denied\n){3}"));
  }
  fs::permissions(cache / "aa", fs::perms::owner_all);
}

TEST_F(CacheTool, WhyNamesTheCauseOfAMissAndChangesNothing) {
  for (const std::string& file :
       {project / "src/k.kj",
        project.write("src/k.cu",
                      "#include \"value.h\"\n__global__ void k(int* y) { *y = VALUE; }")}) {
    const Words usual = {file,       "-I",   project / "first", "-I", project / "second",
                         "--target", "sm_90"};
    const auto why = [&](Words words = {}) {
      words.insert(words.begin(), usual.begin(), usual.end());
      words.insert(words.begin(), "why");
      return tool(words).out;
    };
    EXPECT_THAT(why(), HasSubstr("no record of it"));
    Words compile = {built("bin/kjit"), "compile"};
    compile.insert(compile.end(), usual.begin(), usual.end());
    run(compile);
    const json before = ask({"stats"});

    EXPECT_THAT(why(), AllOf(testing::StartsWith("hit"), Not(HasSubstr("miss"))));
    EXPECT_THAT(why({"-D", "N=4"}), HasSubstr(": the macro N is new\n"));
    EXPECT_THAT(why({"--flag=-fmad=false"}),
                HasSubstr("the flags changed from '' to '-fmad=false'"));
    EXPECT_THAT(why({"--target", "sm_80"}),
                HasSubstr("the target changed from 'sm_90' to 'sm_80'"));
    const std::string header = project.set_value(2);
    EXPECT_THAT(why(), HasSubstr("the header " + header + " changed"));
    project.set_value(1);
    const std::string shadow = project.write("first/value.h", "");
    EXPECT_THAT(why(), HasSubstr("the header " + shadow + " now exists"));
    fs::remove(shadow);
    EXPECT_EQ(ask({"stats"}), before);
  }
}

TEST_F(CacheTool, ARunningProgramLogsTheSameReason) {
  project.output();
  const std::string header = project.set_value(2);
  EXPECT_THAT(project.output({{"KJIT_LOG", "info"}}),
              HasSubstr("kjit: info: compiling k.kj: the header " + header + " changed\n"));
}

TEST_F(CacheTool, ControlCharactersInNamesPrintAsText) {
  kjit::Module::from_file(
      project.write("a\033[2J\xc2\x9b.cu", "#warning w\n__global__ void k() {}"))
      .compile(kjit::Target("sm_90"));
  for (const Words& command : {Words{"list"}, Words{"show", listed("key").at(0)}})
    EXPECT_THAT(tool(command).out, AllOf(HasSubstr("a\\x1b[2J\\x9b.cu"), Not(HasSubstr("\033"))));
}

/// Never regenerate these files: users have such caches. One binary has only a result section.
TEST_F(CacheTool, EntriesOfFormatOneStillListVerifyShowAndClear) {
  fs::copy(built("share/fixtures/cache-v1"), cache.path(), fs::copy_options::recursive);
  EXPECT_THAT(listed("name", {"--sort", "name"}), ElementsAre("thrice.cu", "twice.cu"));
  EXPECT_THAT(listed("target", {"--sort", "name"}), ElementsAre("sm_90", "compute_80"));
  EXPECT_EQ(ask({"verify"}), json({{"checked", 8}, {"damaged", json::array()}}));
  const Words keys = listed("key", {"--sort", "name"});
  const kjit::CacheDetails details = kjit::Cache().show(keys[0]);
  EXPECT_THAT(details.options, ElementsAre("-DM=3"));
  EXPECT_EQ(details.kernels.at(0).declaration, "thrice(int*)");
  EXPECT_THAT(kjit::Cache().show(keys[1]).binary, HasSubstr(".entry twice"));
  EXPECT_EQ(ask({"stats"})["misses"], 1);
  EXPECT_EQ(ask({"clear"})["files"], 8);
  EXPECT_FALSE(fs::exists(cache / "kjit.ledger"));
}

TEST_F(CacheTool, AStoredResultOfTuningStillListsVerifiesShowsAndClears) {
  fs::copy(built("share/fixtures/cache-v1-tuned"), cache.path(), fs::copy_options::recursive);
  EXPECT_THAT(listed("name", {"--tuned"}), ElementsAre("tuned.kj: sized<N>"));
  EXPECT_EQ(ask({"verify"})["damaged"], json::array());
  const json shown = ask({"show", listed("key", {"--tuned"}).at(0)});
  EXPECT_EQ(shown["choice"]["N"], 2);
  EXPECT_EQ(shown["candidates"].size(), 2U);
  EXPECT_EQ(shown["types"], "Array<float, 1>");
  EXPECT_EQ(ask({"clear"})["tunings"], 1);
}

}  // namespace
}  // namespace testing_kjit
