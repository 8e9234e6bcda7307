#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

/// A project with a hand-written build file, whose one rule makes a bundle.
class Depfile : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (run({"env", GetParam(), "--version"}).status != 0) GTEST_SKIP() << "no " << GetParam();
  }

  static bool is_make() { return GetParam() == "make"; }

  /// The include folder and the output reach the command through the environment.
  void write_rule(const std::string& target, const std::string& more = "") const {
    const std::string command =
        R"("$$KJIT" compile k.kj -I "$$FOLDER" --target cpu -o "$$OUT" --depfile app.d )" + more;
    if (is_make()) {
      project.write("Makefile", target + ": k.kj\n\t" + command + "\n-include app.d\n");
    } else {
      project.write("build.ninja", "rule kjit\n  command = " + command +
                                       "\n  depfile = app.d\nbuild " + target + ": kjit k.kj\n");
    }
  }

  void include(const std::string& lines) const {
    edit("k.kj", lines + "\n[[kjit::kernel]] void k(int* y) { *y = V; }");
  }

  /// Afterwards the file is newer than the output, however coarse the file system's clock is.
  void edit(const std::string& name, const std::string& text) const {
    std::error_code none;
    const auto made = std::filesystem::last_write_time(project / output, none);
    ASSERT_TRUE(eventually(
        [&] { return std::filesystem::last_write_time(project.write(name, text)) > made; }));
  }

  /// Whether the bundle was compiled.
  bool builds() const {
    const Finished finished =
        run({GetParam(), "-C", project.path()},
            {{"KJIT", built("bin/kjit")}, {"FOLDER", headers}, {"OUT", output}, {"MAKELEVEL", {}}});
    EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
    return finished.out.find("cpu: ") != std::string::npos;
  }

  void expect_rebuild_after_editing(const std::string& header) const {
    EXPECT_FALSE(builds()) << header;
    edit(header, "#define V 1\n");
    EXPECT_TRUE(builds()) << header;
  }

  FreshCache cache;
  Scratch project;
  std::string headers = "lr=0.1";
  std::string output = "app.kjb";
};

INSTANTIATE_TEST_SUITE_P(, Depfile, testing::Values("make", "ninja"),
                         [](const auto& tool) { return tool.param; });

TEST_P(Depfile, AnEditedHeaderRebuildsAndADeletedOneStopsNothing) {
  const kjit::DeviceScope cpu(kjit::device("cpu"));
  write_rule(output);
  include("#include \"v.h\"");
  edit("lr=0.1/v.h", "#define V 2");
  EXPECT_TRUE(builds());
  expect_rebuild_after_editing("lr=0.1/v.h");
  EXPECT_EQ(result_of(kjit::Module::from_file(project / output)), 1);

  std::filesystem::remove_all(project / headers);
  include("#define V 3");
  EXPECT_TRUE(builds());
  EXPECT_EQ(result_of(kjit::Module::from_file(project / output)), 3);
}

TEST_P(Depfile, AHeadersNameMayHoldAnyCharacter) {
  Words names = {"include", "-lm", "~", ".PHONY", "a(b)", "end:", "end&", "\xc3\xa9\xff", "a\\ b"};
  for (const char c : std::string_view("\t !#$%&'()*+,:;<=>?@[\\]^`{|}~"))
    names.push_back(std::string("a") + c + "b.h");
  std::string lines;
  for (const std::string& name : names) {
    edit(name, "#define V 1\n");
    lines += "#include \"" + name + "\"\n";
  }
  include(lines);
  for (const std::string& format : {std::string("automatic"), GetParam()}) {
    write_rule(output, "--depfile-format " + format);
    std::filesystem::remove(project / output);
    EXPECT_TRUE(builds());
    for (const std::string& name : names) {
      edit(name, "#define V 1\n");
      EXPECT_TRUE(builds()) << name << ", " << format;
    }
    EXPECT_FALSE(builds());
  }
}

TEST_P(Depfile, TheOutputMayBeAnyPathThatTheBuildFileSpells) {
  struct Spellings {
    std::string plain, make, ninja;
  };
  headers = "a\ttab";
  edit(headers + "/v.h", "#define V 1\n");
  include("#include \"v.h\"");
  const std::string absolute = project / "absolute.kjb";
  for (const Spellings& path : {Spellings{"./dot.kjb", "./dot.kjb", "./dot.kjb"},
                                {absolute, absolute, absolute},
                                {"a $b#:.kjb", R"(a\ $$b\#\:.kjb)", "a$ $$b#$:.kjb"},
                                {"lr=1%.kjb",
                                 "all: $(OUT)\n"
                                 R"(lr$(strip =)1\%.kjb)",
                                 "lr=1%.kjb"}}) {
    output = path.plain;
    write_rule(is_make() ? path.make : path.ninja);
    std::filesystem::remove(project / "app.d");
    EXPECT_TRUE(builds()) << output;
    SCOPED_TRACE(output);
    expect_rebuild_after_editing(headers + "/v.h");
  }
}

TEST_P(Depfile, AHeaderThatIsEditedDuringTheCompileRebuilds) {
  // A time that is still ahead when the compile ends stands for such an edit.
  write_rule(output);
  include("#include \"v.h\"");
  const std::string header = project.write("v.h", "#define V 1\n");
  std::filesystem::last_write_time(
      header, std::filesystem::file_time_type::clock::now() + std::chrono::hours(1));
  EXPECT_TRUE(builds());
  EXPECT_LT(std::filesystem::last_write_time(project / output),
            std::filesystem::last_write_time(project / "app.d"));
}

TEST(DepfileFailure, LeavesNoOutputThatWouldSeemUpToDate) {
  const Scratch folder;
  const Finished finished =
      run({built("bin/kjit"), "compile", folder.write("k.kj", "[[kjit::kernel]] void k() {}"),
           "--target", "cpu", "-o", folder / "k.kjb", "--depfile", folder / "missing/k.d"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err, HasSubstr("cannot write " + folder / "missing/k.d"));
  EXPECT_FALSE(std::filesystem::exists(folder / "k.kjb"));
}

}  // namespace
}  // namespace testing_kjit
