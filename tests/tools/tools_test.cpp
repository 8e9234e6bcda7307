#include <nlohmann/json.hpp>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

using nlohmann::json;

class Tools : public testing::Test {
 protected:
  static Finished tool(const char* name, Words words) {
    words.insert(words.begin(), built(std::string("bin/") + name));
    return run(words);
  }

  Finished compile(const Words& more = {}) const {
    Words words = {"compile", "--kernel", "axpy<float>", source, "--target", "sm_90,cpu"};
    words.insert(words.end(), more.begin(), more.end());
    return tool("kjit", words);
  }

  FreshCache cache;
  Scratch folder;
  std::string source = folder.write("axpy.kj", axpy_source);
};

TEST_F(Tools, InfoSaysWhatWasFoundAndWhere) {
  EXPECT_THAT(tool("kjit", {"info"}).out,
              AllOf(HasSubstr("cpu "), HasSubstr("driver "), HasSubstr("libnvrtc.so"),
                    HasSubstr("kjit-worker"), HasSubstr(cache.path().string())));
  EXPECT_EQ(json::parse(tool("kjit", {"info", "--json"}).out)["devices"][0]["id"], "cpu");
}

TEST_F(Tools, EmitPrintsCuda) {
  EXPECT_THAT(tool("kjit", {"emit", source, "--kernel", "axpy<double>"}).out,
              HasSubstr("kjit_axpy_double_contiguous("));
  EXPECT_THAT(tool("kjit", {"emit", source}).err,
              HasSubstr("is a template; name an instantiation"));
}

TEST_F(Tools, CompileCountsItsBuildsAndListsTheKernels) {
  const json first = json::parse(compile({"--json"}).out);
  EXPECT_EQ(first["compiled"], 4);
  EXPECT_EQ(first["kernels"][0]["name"], "axpy<float>");
  EXPECT_EQ(first["kernels"][0]["parameters"][1],
            json({{"name", "x"}, {"type", "View<const float>"}}));
  EXPECT_EQ(json::parse(compile({"--json"}).out)["compiled"], 0);
  EXPECT_THAT(compile().out, HasSubstr("axpy<float>(float a, View<const float> x, View<float> "
                                       "y)\nsm_90, cpu: 0 compiled, 4 cached"));
}

TEST_F(Tools, CompileTakesDefinesFoldersAndFlagsAndWritesAFile) {
  folder.write("inc/h.h", "#define SINE sinf");
  const std::string file = folder.write(
      "k.cu", "#include <h.h>\nextern \"C\" __global__ void NAME(float* y) { *y = SINE(*y); }");
  for (const char* name : {"k.ptx", "k.cubin"}) {
    const Finished finished =
        tool("kjit", {"compile", "-D", "NAME=wave", "-I", folder / "inc", "--flag=--use_fast_math",
                      file, "--target", "sm_90", "-o", folder / name});
    EXPECT_EQ(finished.status, 0) << finished.err;
  }
  EXPECT_THAT(read_file(folder / "k.ptx"),
              AllOf(HasSubstr(".entry wave"), HasSubstr("sin.approx")));
  EXPECT_THAT(read_file(folder / "k.cubin"), testing::StartsWith("\177ELF"));
}

TEST_F(Tools, CompileNeedsNoTargetAndTakesAnExtensionInAnyCase) {
  EXPECT_THAT(tool("kjit", {"compile", folder.write("K.CU", "__global__ void k(int) {}")}).out,
              testing::StartsWith("k(int)\nsm_"));
}

TEST_F(Tools, TheStatusTellsErrorsFromWrongUsage) {
  const Finished broken =
      tool("kjit", {"compile", folder.write("bad.kj", "\nnope x;"), "--target", "cpu"});
  EXPECT_EQ(broken.status, 1);
  EXPECT_THAT(broken.err, testing::StartsWith(folder / "bad.kj:2:1: error: "));
  EXPECT_EQ(tool("kjit", {"compile", folder / "missing.kj"}).status, 1);
  for (const Words& usage : {Words{}, Words{"frobnicate"}, Words{"compile"},
                             Words{"compile", source, "--target", "sm90"}})
    EXPECT_EQ(tool("kjit", usage).status, 2);
  EXPECT_EQ(tool("kjit-cache", {"list", "--bogus"}).status, 2);
  EXPECT_EQ(tool("kjit", {"--help"}).status, 0);
}

TEST_F(Tools, TheCacheListsItsBinariesAndClearsOnlyItsOwnFiles) {
  compile();
  const json entries =
      json::parse(tool("kjit-cache", {"list", "--json", "--dir", cache.path()}).out);
  ASSERT_EQ(entries.size(), 4U);
  const std::string path = entries[0]["path"];
  EXPECT_THAT(path, HasSubstr(entries[0]["key"].get<std::string>()));
  EXPECT_EQ(entries[0]["bytes"], std::filesystem::file_size(path));
  EXPECT_NEAR(entries[0]["last_used"].get<double>(), static_cast<double>(std::time(nullptr)), 600);
  EXPECT_THAT(tool("kjit-cache", {"list"}).out,
              testing::ContainsRegex("sm_90 .* axpy.kj: axpy<float> .general."));

  const std::string mine = cache.write("ab/notes.kjit", "mine");
  EXPECT_THAT(tool("kjit-cache", {"clear"}).out, HasSubstr("removed 4 binaries"));
  EXPECT_EQ(tool("kjit-cache", {"list", "--json"}).out, "[]\n");
  EXPECT_EQ(read_file(mine), "mine");
}

}  // namespace
}  // namespace testing_kjit
