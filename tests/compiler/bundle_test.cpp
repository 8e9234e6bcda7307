#include <kjit/kernel/matrix.hpp>
#include <random>
#include <sstream>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

using kjit::Module;
using kjit::Target;

ON_EVERY_DEVICE(Bundles);
using PlainBundles = GpuTest;

std::string fixture(const std::string& name) { return built("share/fixtures/bundle-v1/" + name); }
std::string fixture2(const std::string& name) { return built("share/fixtures/bundle-v2/" + name); }

const kjit::CompileOptions instances = {.name_expressions = {"axpy<float>", "axpy<std::int64_t>"}};

void check_axpy(const Module& module) {
  constexpr int n = 100'003;  // Long enough to be staged.
  const auto x = kjit::arange<float>(n);
  const auto y = kjit::full<float>(n, 1);
  module.kernel("axpy").launch(n, kjit::specialize(2.0F), x, y);
  const std::vector<float> result = y.to_vector();
  for (std::size_t i = 0; i < result.size(); ++i)
    ASSERT_EQ(result[i], static_cast<float>((2 * i) + 1));

  const auto wide = kjit::arange<std::int64_t>(6);
  const auto out = kjit::zeros<std::int64_t>(6);
  out.slice({1, 6, 2}).fill(1);
  module.kernel("axpy").launch(3, 10, wide.slice({0, 6, 2}), out.slice({1, 6, 2}));
  const auto picked = wide.indexed({kjit::from_vector<int>({5, 1})});
  module.kernel("axpy<std::int64_t>").launch(2, 100, picked, out);
  const auto joined = kjit::bucketed<std::int64_t>({wide.slice({3, 4}), wide.slice({2, 3})});
  module.kernel("axpy<long>").launch(2, 1000, joined, out);
  EXPECT_THAT(out.to_vector(), ElementsAre(3500, 2101, 0, 21, 0, 41));
  EXPECT_THAT(out.slice({1, 6, 2}).to_vector(), ElementsAre(2101, 21, 41));

  EXPECT_REFUSED(ArgumentError, "argument 3 (y) needs View<float>",
                 module.kernel("axpy").launch(1, 1, x, out));
  const auto doubles = kjit::zeros<double>(1);
  EXPECT_REFUSED(ArgumentError, "has no kernel 'axpy<double>'; its kernels are",
                 module.kernel("axpy").launch(1, 1, doubles, doubles));
}

void check_dialect(const Module& module) {
  check_axpy(module);
  struct Step {
    char sign;
    double size;
  };
  const auto cells = kjit::zeros<double>({2, 2});
  module.global<int>("offsets").slice({1, 2}).fill(300);
  module.kernel("mark").launch({2, 2}, kjit::pack(cells, Step{1, 0.5}));
  EXPECT_THAT(cells.to_vector(), ElementsAre(100, 100.5, 300, 300.5));
  module.kernel("mark").launch({2, 2}, kjit::pack(cells.transpose(), Step{1, 2}));
  EXPECT_THAT(cells.to_vector(), ElementsAre(100, 300, 102, 302));

  const auto sum = kjit::zeros<int>(1);
  module.kernel("total").launch(128, kjit::arange<int>(128), sum);
  EXPECT_EQ(sum.to_vector()[0], 127 * 64);

  EXPECT_REFUSED(BoundsError, "value > 0", module.kernel("insist").launch(1, 0);
                 kjit::current_device().synchronize());
}

void check_vectors(const Module& module) {
  using kjit::vec2, kjit::vec3, kjit::vec3i;
  const auto points = kjit::zeros<vec3>(1);
  module.kernel("drift").launch(1, points, vec3{10, 20, 30});
  EXPECT_THAT(points.to_vector(), ElementsAre(vec3{11, 22, 33}));
  const auto out = kjit::zeros<vec2>(1);
  module.kernel("apply").launch(1, kjit::Mat<float, 2, 3>{{1, 0, 0}, {0, 1, 1}}, points, out);
  EXPECT_THAT(out.to_vector(), ElementsAre(vec2{11, 55}));
  const auto cells = kjit::full(1, vec3i{1, 2, 3});
  module.kernel("twice").launch(1, cells);
  EXPECT_THAT(cells.to_vector(), ElementsAre(vec3i{2, 4, 6}));

  EXPECT_REFUSED(ArgumentError, "got Array<kjit::Vec<int, 3>>",
                 module.kernel("drift").launch(1, cells, vec3{}));
  EXPECT_REFUSED(ArgumentError, "holds kjit::Vec<float, 3>", module.global<vec3i>("wind"));
}

void check_plain(const Module& module) {
  const auto x = kjit::arange<int>(2);
  const kjit::Grid grid{.blocks = {1}, .threads = {2}};
  module.kernel("shift<int>").launch(grid, x);
  module.global<int>("distance").fill(100);
  module.kernel("shift< int >").launch(grid, x);
  EXPECT_THAT(x.to_vector(), ElementsAre(107, 108));
  EXPECT_REFUSED(ArgumentError, "needs float*", module.kernel("set").launch(grid, x, 1));
}

TEST_P(Bundles, TheFirstFormatLoadsAndRunsWithNoCompiler) {
  const NoCompiler none;
  check_dialect(Module::from_file(fixture("dialect.kjb")));
}

TEST_P(Bundles, TheSecondFormatLoadsAndRunsWithNoCompiler) {
  const NoCompiler none;
  const Module module = Module::from_file(fixture2("dialect.kjb"));
  check_dialect(module);
  check_vectors(module);
  const auto x = kjit::from_vector<int>({7, 0, 4});
  module.kernel("look_up").launch(3, x);
  EXPECT_THAT(x.to_vector(), ElementsAre(19, 2, 11));
}

TEST_P(Bundles, OnlyTheThirdConventionTakesPaddedElements) {
  const NoCompiler none;
  const auto rows = kjit::zeros<float>({2, 4});
  const auto points = rows.slice({}, {0, 3}).reinterpret<kjit::vec3>();
  const kjit::Kernel shift = Module::from_file(fixture2("convention3.kjb")).kernel("shift");
  const auto by = kjit::from_vector<float>({1, 10});
  shift.launch({2, 1}, points.reshape({2, 1}), by);
  shift.launch({1, 1}, points.slice({0, 1}).reshape({1, 1}), by);
  EXPECT_THAT(rows.to_vector(), ElementsAre(2, 4, 6, 0, 10, 20, 30, 0));
  EXPECT_REFUSED(
      ArgumentError, "make the kernel's bundle again",
      Module::from_file(fixture2("dialect.kjb")).kernel("drift").launch(2, points, kjit::vec3{}));
}

TEST_P(Bundles, TheFourthConventionGathersAndSlides) {
  const NoCompiler none;
  const Module module = Module::from_file(fixture2("convention4.kjb"));
  const auto x = kjit::full<float>({300, 301}, 3);
  const auto y = kjit::zeros<float>({300, 301});
  module.kernel("blur").launch({299, 300}, x, y);
  const auto counts = kjit::zeros<int>(10);
  const auto sum = kjit::zeros<float>(1);
  module.kernel("count").launch(y.size(), y.reshape({y.size()}), counts, sum);
  EXPECT_THAT(counts.to_vector(), ElementsAre(600, 0, 0, 0, 0, 0, 0, 0, 0, 299 * 300));
  EXPECT_THAT(sum.to_vector(), ElementsAre(9 * 299 * 300));

  // At a multiple of 16 bytes, and off it.
  const auto floats = kjit::full<float>(9, 1);
  for (const int first : {0, 1})
    module.kernel("twice").launch(2, floats.slice({first, first + 8}).reinterpret<kjit::vec4>());
  EXPECT_THAT(floats.to_vector(), ElementsAre(2, 4, 4, 4, 4, 4, 4, 4, 2));
}

TEST_P(Bundles, ANewOneKnowsItsVectorsAndMatrices) {
  const Scratch folder;
  Module::from_file(fixture2("dialect.kj"),
                    {.name_expressions = {"apply<float, 2, 3>", "twice<kjit::vec3i>"}})
      .save(folder / "new.kjb", {here().target()});
  const NoCompiler none;
  check_vectors(Module::from_file(folder / "new.kjb"));
}

TEST_P(Bundles, AConstantTableIsStoredOnceForAllKernels) {
  constexpr unsigned count = 20'000;
  std::mt19937 random(1);
  std::vector<unsigned> table;
  std::string source = "constexpr unsigned table[] = {";
  while (table.size() < count) source += std::to_string(table.emplace_back(random())) + "u,";
  source += "};\n";
  for (const std::string digit : {"0", "1", "2"}) {
    source.append("[[kjit::kernel]] void k")
        .append(digit)
        .append("(kjit::View<unsigned> x) { x[0] = table[x[0] + ")
        .append(digit)
        .append("]; }\n");
  }
  const Scratch folder;
  Module::from_dialect(source).save(folder / "k.kjb", {Target("cpu"), Target("sm_90")});
  EXPECT_LT(std::filesystem::file_size(folder / "k.kjb"), count * sizeof(unsigned) * 3 / 2);

  Module::from_dialect(source).save(folder / "k.kjb", {here().target()});
  const auto x = kjit::full<unsigned>(1, count - 3);
  Module::from_file(folder / "k.kjb").kernel("k2").launch(1, x);
  EXPECT_THAT(x.to_vector(), ElementsAre(table.back()));
}

TEST_P(Bundles, ANewOneRunsFromMemoryAsCubinAndAsPtx) {
  const Scratch folder;
  const Module source = Module::from_file(fixture("dialect.kj"), instances);
  for (const Target& target : {here().target(), Target(here().is_cuda() ? "compute_80" : "cpu")}) {
    source.save(folder / "new.kjb", {target});
    const NoCompiler none;
    const Module module = Module::from_binary(read_file(folder / "new.kjb"));
    EXPECT_THAT(module.fixed_targets(), ElementsAre(target));
    EXPECT_EQ(module.compile().kernels.size(), 5U);
    module.load();
    check_dialect(module);
  }
}

TEST_P(Bundles, OneCanBeThinnedToFewerTargets) {
  const Scratch folder;
  const NoCompiler none;
  Module::from_file(fixture("dialect.kjb")).save(folder / "thin.kjb", {here().target()});
  EXPECT_LT(std::filesystem::file_size(folder / "thin.kjb"),
            std::filesystem::file_size(fixture("dialect.kjb")));
  check_dialect(Module::from_file(folder / "thin.kjb"));
}

TEST_P(Bundles, OneWithNoFittingTargetSaysWhatItHolds) {
  const Scratch folder;
  const Target other(here().is_cuda() ? "cpu" : "sm_80");
  Module::from_dialect(axpy_source, {.name_expressions = {"axpy<float>"}})
      .save(folder / "other.kjb", {other});
  const Module module = Module::from_file(folder / "other.kjb");
  const auto x = kjit::zeros<float>(1);
  EXPECT_THAT(
      message_of<kjit::LoadError>([&] { module.kernel("axpy").launch(1, 1, x, x); }),
      AllOf(HasSubstr("other.kjb has no code for"), HasSubstr("; it holds " + other.name())));
  EXPECT_EQ(module.runs_on_cpu(), here().is_cuda());
  kjit::load_all_modules();
}

TEST_F(PlainBundles, KeepTypesAndVariables) {
  const Scratch folder;
  Module::from_file(fixture("plain.cu"), {.name_expressions = {"shift<int>"}})
      .save(folder / "new.kjb", {Target("compute_80")});
  const NoCompiler none;
  check_plain(Module::from_file(fixture("plain.kjb")));
  check_plain(Module::from_file(folder / "new.kjb"));
}

TEST_F(PlainBundles, TheSecondFormatLoadsAndRunsWithNoCompiler) {
  const NoCompiler none;
  check_plain(Module::from_file(fixture2("plain.kjb")));
}

TEST(BundleFiles, APlainOneOfTheSecondFormatListsItsKernels) {
  const NoCompiler none;
  const Module module = Module::from_file(fixture2("plain.kjb"));
  EXPECT_THAT(module.fixed_targets(), ElementsAre(Target("sm_90"), Target("compute_80")));
  EXPECT_EQ(module.kernel("shift<int>").parameters().at(0).type, "int*");
}

TEST(BundleFiles, APlainOneListsItsKernelsAndChoosesATarget) {
  const NoCompiler none;
  const Module module = Module::from_file(fixture("plain.kjb"));
  EXPECT_THAT(module.fixed_targets(), ElementsAre(Target("sm_90"), Target("compute_80")));
  EXPECT_EQ(module.kernel("set").parameters().at(0).type, "float*");
  EXPECT_EQ(module.compile(Target("sm_86")).kernels.size(), 2U);
  EXPECT_REFUSED(LoadError, "no code for compute capability 7.5; it holds sm_90, compute_80",
                 module.compile(Target("sm_75")));
  EXPECT_REFUSED(ArgumentError, "has no kernel 'shift<float>'", module.kernel("shift<float>"));
}

TEST(BundleFiles, AnyDamageIsALoadErrorThatSaysSo) {
  const Scratch folder;
  const std::string whole = read_file(fixture("plain.kjb"));
  const auto problem = [&](const std::string& bytes) {
    return message_of<kjit::LoadError>([&] { Module::from_file(folder.write("bad.kjb", bytes)); });
  };
  for (std::size_t at = 1; at < whole.size(); at += at < 64 ? 1 : 97) {
    EXPECT_THAT(problem(whole.substr(0, at)), HasSubstr("bad.kjb: it is truncated"));
    std::string flipped = whole;
    flipped[at] ^= 0x10;
    EXPECT_THAT(problem(flipped), HasSubstr("damaged"));
  }
  EXPECT_THAT(problem(""), HasSubstr("it is empty"));
  EXPECT_THAT(problem(whole + '\n'), HasSubstr("it is damaged"));
  EXPECT_THAT(problem(std::string(whole).replace(8, 1, "\x09")),
              HasSubstr("later release: its format is 9"));
}

TEST(BundleFiles, TheSameSourceGivesTheSameBytesAndAFailureLeavesTheOldFile) {
  const Scratch folder;
  const std::vector<Target> targets = {Target("cpu"), Target("sm_80"), Target("cpu")};
  for (const char* name : {"a.kjb", "b.kjb"}) {
    const FreshCache cache;
    EXPECT_EQ(Module::from_dialect(axpy_source, {.name_expressions = {"axpy<int>"}})
                  .save(folder / name, targets)
                  .compiled,
              6);
  }
  EXPECT_REFUSED(ArgumentError, "is a template",
                 Module::from_dialect(axpy_source).save(folder / "a.kjb", targets));
  EXPECT_REFUSED(ArgumentError, "at least one target",
                 Module::from_dialect(axpy_source).save(folder / "a.kjb", {}));
  EXPECT_REFUSED(UnsupportedError, "only on a GPU",
                 Module::from_cuda("__global__ void k() {}").save(folder / "a.kjb", targets));
  EXPECT_EQ(read_file(folder / "a.kjb"), read_file(folder / "b.kjb"));
}

TEST(BundleFiles, DeductionNeverPicksAnotherInstantiation) {
  const Scratch folder;
  const kjit::DeviceScope scope(kjit::device("cpu"));
  Module::from_dialect(
      "template <class T, int N = 4> [[kjit::kernel]] void k(kjit::View<T> x) { x[0] = N; }",
      {.name_expressions = {"k<int, 8>", "k<float, 2 + 2>"}})
      .save(folder / "k.kjb", {Target("cpu")});
  const Module module = Module::from_file(folder / "k.kjb");
  EXPECT_EQ(result_of<float>(module), 4);
  EXPECT_REFUSED(ArgumentError, "has no kernel 'k<int>'", result_of<int>(module));
}

TEST(BundleFiles, ATemplateOverVecIsFoundFromAVecAndByItsDefaultsFromAStruct) {
  const Scratch folder;
  const kjit::DeviceScope scope(kjit::device("cpu"));
  for (const char* name : {"k<>", "k<float, 2>"}) {
    Module::from_dialect(R"(template <class T = float, int N = 2>
      [[kjit::kernel]] void k(kjit::View<kjit::Vec<T, N>> x) { x[0].y += N; })",
                         {.name_expressions = {name}})
        .save(folder / "k.kjb", {Target("cpu")});
    const kjit::Kernel kernel = Module::from_file(folder / "k.kjb").kernel("k");
    const auto x = kjit::zeros<kjit::vec2>(1);
    kernel.launch(1, x);
    kernel.launch(1, x.reinterpret(kjit::DType::opaque(8, 4)));
    EXPECT_EQ(x.to_vector()[0].y, 4) << name;
  }
}

TEST(BundleFiles, BoundsAreCheckedIfItWasMadeSoAndElseThereIsAWarning) {
  const Scratch folder;
  const auto outcome = [&](bool is_checked, const char* extent) {
    Module::from_dialect(axpy_source,
                         {.name_expressions = {"axpy<int>"}, .check_bounds = is_checked})
        .save(folder / "k.kjb", {Target("cpu")});
    return run({built("bin/kjit"), "run", folder / "k.kjb", "axpy<int>", "--extent", extent, "1",
                "ones:2", "ones:2"},
               {{"KJIT_CHECK_BOUNDS", "1"}, {"KJIT_DEVICE", "cpu"}})
        .err;
  };
  EXPECT_THAT(outcome(false, "2"), HasSubstr("k.kjb was made without --check-bounds"));
  EXPECT_THAT(outcome(true, "3"), AllOf(HasSubstr("out of range"), Not(HasSubstr("warning"))));
}

TEST(BundleFiles, TheToolWritesOneWithADepfile) {
  const Scratch folder;
  folder.write("my $ headers/value.h", "#define VALUE 3");
  const std::string body = "#include \"value.h\"\n";
  folder.write("k.kj", body + "[[kjit::kernel]] void k(int* out) { *out = VALUE; }");
  folder.write("k.cu", body + "__global__ void k(int* out) { *out = VALUE; }");
  for (const auto& [source, backend] :
       {std::pair("k.kj", "nvrtc"), {"k.cu", "nvrtc"}, {"k.cu", "nvcc"}}) {
    const Finished finished =
        run({built("bin/kjit"), "compile", folder / source, "-I", folder / "my $ headers",
             "--backend", backend, "--target", "sm_90,compute_80", "-o", folder / "k.kjb",
             "--depfile", folder / "k.d"});
    EXPECT_THAT(finished.out, HasSubstr("sm_90, compute_80: ")) << finished.err;
    const std::string header = folder / "my\\ $$\\ headers/value.h";
    std::ostringstream rules;
    rules << folder / "k.kjb" << ": " << folder / source << " \\\n  " << header << '\n'
          << folder / source << ":\n"
          << header << ":\n";
    EXPECT_EQ(read_file(folder / "k.d"), rules.str());
    EXPECT_EQ(Module::from_file(folder / "k.kjb").fixed_targets().size(), 2U);
  }
}

}  // namespace
}  // namespace testing_kjit
