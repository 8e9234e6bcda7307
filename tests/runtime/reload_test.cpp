#include <atomic>
#include <future>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

/// One source in either language. Its kernel is `k`, with the parameter `y`.
class Reloading : public DeviceTest,
                  public testing::WithParamInterface<std::tuple<std::string, bool>> {
 protected:
  void SetUp() override { use(std::get<0>(GetParam())); }
  static bool is_dialect() { return std::get<1>(GetParam()); }

  std::string save(const std::string& text) const {
    const char* words =
        is_dialect()
            ? "#define KERNEL(name) [[kjit::kernel]] void name(kjit::View<int> y)\n"
              "#define VARIABLE [[kjit::global]]\n#define ADD(v, n) kjit::atomic_add(v, n)\n"
            : "#define KERNEL(name) __global__ void name(int* y)\n"
              "#define VARIABLE __device__\n#define ADD(v, n) atomicAdd(&v, n)\n";
    return folder_.write(is_dialect() ? "k.kj" : "k.cu", words + text);
  }
  static std::string writing(int value) {
    return "KERNEL(k) { y[0] = " + std::to_string(value) + "; }";
  }

  template <class Launchable>
  static void launch(const Launchable& kernel, const kjit::Array<int>& y) {
    is_dialect() ? kernel.launch(1, y) : kernel.launch(kjit::Grid{}, y);
  }
  template <class Launchable>
  static int result(const Launchable& kernel) {
    const auto y = kjit::zeros<int>(1);
    launch(kernel, y);
    return y.to_vector()[0];
  }

  Scratch folder_;
};
INSTANTIATE_TEST_SUITE_P(, Reloading,
                         testing::Combine(testing::Values("cpu", "cuda"), testing::Bool()),
                         [](const auto& each) {
                           return std::get<0>(each.param) +
                                  (std::get<1>(each.param) ? "_dialect" : "_plain");
                         });

TEST_P(Reloading, KernelsFollowEditsToTheFileAndItsHeaders) {
  folder_.write("value.h", "#define VALUE 1");
  const auto module =
      kjit::Module::from_file(save("#include \"value.h\"\nKERNEL(k) { y[0] = VALUE; }"));
  const kjit::Kernel kernel = module.kernel("k");
  EXPECT_EQ(result(kernel), 1);
  EXPECT_FALSE(module.reload());
  folder_.write("value.h", "#define VALUE 2");
  EXPECT_EQ(result(kernel), 1);
  EXPECT_TRUE(module.reload());
  EXPECT_EQ(result(kernel), 2);
  save(writing(3) + "KERNEL(added) { y[0] = 4; }");
  EXPECT_TRUE(module.reload());
  EXPECT_EQ(result(kernel), 3);
  EXPECT_EQ(result(module.kernel("added")), 4);
  EXPECT_FALSE(module.reload());
}

TEST_P(Reloading, ABrokenEditThrowsAndTheOldCodeGoesOn) {
  const std::string path = save(writing(1));
  const auto module = kjit::Module::from_file(path);
  save("KERNEL(k) { y[0] = oops; }");
  EXPECT_REFUSED(CompileError, "oops", module.reload());
  const kjit::Kernel kernel = module.kernel("k");
  EXPECT_EQ(result(kernel), 1);
  EXPECT_REFUSED(CompileError, "oops", module.reload());
  save("KERNEL(renamed) { y[0] = 2; }");
  EXPECT_REFUSED(ArgumentError, "no kernel 'k'", module.reload());
  std::filesystem::remove(path);
  EXPECT_REFUSED(LoadError, path, module.reload());
  EXPECT_EQ(result(kernel), 1);
  save(writing(1));
  EXPECT_FALSE(module.reload());
}

TEST_P(Reloading, OnlyAKernelThatNobodyHoldsMayGo) {
  const auto module = kjit::Module::from_file(save("template <int N> KERNEL(k) { y[0] = N; }"));
  EXPECT_EQ(result(module.kernel("k<1>")), 1);
  save("template <int N> KERNEL(k) { static_assert(N != 1, \"not one\"); }");
  EXPECT_REFUSED(CompileError, "not one", module.reload());
  save("template <int N, int M> KERNEL(k) { y[0] = N + M; }");
  EXPECT_TRUE(module.reload());
  EXPECT_EQ(result(module.kernel("k<1, 2>")), 3);
}

TEST_P(Reloading, VariablesKeepTheirValuesUnlessTheirTypeChanged) {
  const auto module = kjit::Module::from_file(
      save("VARIABLE int kept[2] = {1, 2}; VARIABLE int retyped = 1; VARIABLE int grown[1];"
           "KERNEL(k) { y[0] = kept[1] + retyped + grown[0]; }"));
  const kjit::Kernel kernel = module.kernel("k");
  const kjit::Array<int> second = module.global<int>("kept").slice({1, 2});
  const kjit::Array<int> retyped = module.global<int>("retyped");
  second.fill(20);
  retyped.fill(5);
  module.global<int>("grown").fill(9);
  save(
      "VARIABLE int added = 300; VARIABLE float retyped = 4000; VARIABLE int grown[2];"
      "VARIABLE int kept[2] = {7, 7}; KERNEL(k) { y[0] = kept[1]++ + added + int(retyped) + "
      "grown[0]; }");
  EXPECT_TRUE(module.reload());
  EXPECT_EQ(result(kernel), 4320);
  EXPECT_THAT(second.to_vector(), ElementsAre(21));
  second.fill(30);
  EXPECT_EQ(result(kernel), 4330);
  launch(kernel, second);
  EXPECT_THAT(module.global<int>("kept").to_vector(), ElementsAre(1, 4331));
  EXPECT_THAT(retyped.to_vector(), ElementsAre(5));
}

TEST_P(Reloading, AConstantTakesItsNewValue) {
  const auto with = [&](const char* value) {
    return save(std::string(is_dialect() ? "" : "__device__ ") + "const int table[2] = {" + value +
                ", 0}; KERNEL(k) { y[0] = table[y[0]]; }");
  };
  const auto module = kjit::Module::from_file(with("1"));
  EXPECT_EQ(result(module.kernel("k")), 1);
  with("2");
  module.reload();
  EXPECT_EQ(result(module.kernel("k")), 2);
}

TEST_P(Reloading, WhatAVariableCannotKeepStartsAfresh) {
  // In the dialect, a struct whose member changed; in plain CUDA, an address in the old code.
  const auto with = [&](const char* type) {
    return save(is_dialect() ? std::string("struct S { ") + type +
                                   " v; }; VARIABLE S s{1}; KERNEL(k) { y[0] = int(s.v++); }"
                             : std::string("VARIABLE ") + type +
                                   " v = 1; VARIABLE void* p = &v;"
                                   "KERNEL(k) { y[0] = p == &v ? int(v++) : -1; }");
  };
  const auto module = kjit::Module::from_file(with("int"));
  EXPECT_EQ(result(module.kernel("k")), 1);
  with("float");
  module.reload();
  EXPECT_EQ(result(module.kernel("k")), 1);
}

TEST_P(Reloading, OtherThreadsLaunchMeanwhileAndLoseNothing) {
  const auto with = [&](int version) {
    return save(std::string(version == 1 ? "" : "VARIABLE int pad[3];") +
                "VARIABLE int calls; KERNEL(k) { ADD(calls, 1); y[0] = " + std::to_string(version) +
                "; }");
  };
  const auto module = kjit::Module::from_file(with(1));
  const kjit::Kernel kernel = module.kernel("k");
  const kjit::Array<int> calls = module.global<int>("calls");
  std::atomic<bool> is_over = false;
  const auto keep_launching = [&, device = here()] {
    const kjit::StreamScope scope{kjit::Stream(device)};
    int count = 0;
    for (; !is_over || count == 0; ++count)
      EXPECT_THAT(result(count % 2 == 0 ? kernel : module.kernel("k")), testing::AnyOf(1, 2));
    return count;
  };
  std::vector<std::future<int>> threads(3);
  for (auto& thread : threads) thread = std::async(std::launch::async, keep_launching);
  int total = 0;
  for (; total < 12; ++total) {
    with(2 - (total % 2));
    EXPECT_TRUE(module.reload());
    EXPECT_EQ(result(kernel), 2 - (total % 2));
  }
  is_over = true;
  for (auto& thread : threads) total += thread.get();
  EXPECT_THAT(calls.to_vector(), ElementsAre(total));
}

TEST_P(Reloading, AGraphKeepsItsCodeUntilItIsUpdated) {
  const auto module = kjit::Module::from_file(save(writing(1)));
  const auto y = kjit::zeros<int>(1);
  const auto work = [&] { launch(module.kernel("k"), y); };
  const kjit::Graph graph = kjit::capture(work);
  save(writing(2));
  module.reload();
  kjit::synchronize();
  graph.launch();
  EXPECT_THAT(y.to_vector(), ElementsAre(1));
  graph.update(work);
  graph.launch();
  EXPECT_THAT(y.to_vector(), ElementsAre(2));
}

TEST_P(Reloading, AnOldGraphStillSharesTheVariablesThatHaveMoved) {
  const auto with = [&](const char* before, const char* step) {
    return save(std::string(before) + "VARIABLE int n; KERNEL(k) { y[0] = n += " + step + "; }");
  };
  const auto module = kjit::Module::from_file(with("", "1"));
  const auto y = kjit::zeros<int>(1);
  const kjit::Graph old = kjit::capture([&] { launch(module.kernel("k"), y); });
  with("VARIABLE int a[9];", "10");
  module.reload();
  const kjit::Graph both = kjit::capture([&] {
    old.launch();
    launch(module.kernel("k"), y);
  });
  with("VARIABLE int a[99];", "100");
  module.reload();
  old.launch();
  EXPECT_EQ(result(module.kernel("k")), 101);
  both.launch();
  EXPECT_THAT(module.global<int>("n").to_vector(), ElementsAre(112));
}

TEST_P(Reloading, AVariableThatPointsAtAnotherFollowsIt) {
  const auto with = [&](const char* before) {
    return save(std::string(before) +
                "VARIABLE int cells[4]; VARIABLE int* p;"
                "KERNEL(k) { if (p == nullptr) p = cells + 1; *p += 10; y[0] = cells[1]; }");
  };
  const auto module = kjit::Module::from_file(with(""));
  EXPECT_EQ(result(module.kernel("k")), 10);
  with("VARIABLE int added[9];");
  module.reload();
  EXPECT_EQ(result(module.kernel("k")), 20);
}

TEST_P(Reloading, ATunerFollowsAndTunesTheNewCode) {
  const FreshCache cache;
  folder_.write("value.h", "#define VALUE 1");
  const auto module =
      kjit::Module::from_file(save("#include \"value.h\"\nKERNEL(k) { y[0] = VALUE + 0 * N; }"));
  const kjit::Tuner tuner = module.tune("k", {{"N", {1, 2}}});
  EXPECT_EQ(result(tuner), 1);
  folder_.write("value.h", "#define VALUE oops");
  EXPECT_REFUSED(CompileError, "oops", module.reload());
  EXPECT_EQ(result(tuner), 1);
  folder_.write("value.h", "#define VALUE 2");
  EXPECT_TRUE(module.reload());
  EXPECT_TRUE(tuner.last().was_stored);
  EXPECT_EQ(result(tuner), 2);
  EXPECT_FALSE(tuner.last().was_stored);
  save(writing(3));
  module.reload();
  EXPECT_EQ(result(tuner), 3);
}

TEST_P(Reloading, ABundleIsReadAgain) {
  const auto write = [&](int value) {
    kjit::Module::from_file(
        save("VARIABLE int n; KERNEL(k) { y[0] = n += " + std::to_string(value) + "; }"))
        .save(folder_ / "k.kjb", {is_dialect() ? here().target() : kjit::Target("compute_80")});
  };
  write(1);
  const auto module = kjit::Module::from_file(folder_ / "k.kjb");
  const kjit::Kernel kernel = module.kernel("k");
  EXPECT_EQ(result(kernel), 1);
  EXPECT_FALSE(module.reload());
  write(10);
  EXPECT_TRUE(module.reload());
  EXPECT_EQ(result(kernel), 11);
}

ON_EVERY_DEVICE(Reloads);

TEST_P(Reloads, OnlyTheKernelThatChangedIsBuilt) {
  const FreshCache cache;
  const Scratch folder;
  const auto save = [&](const char* value) {
    return folder.write("k.kj", std::string(axpy_source) +
                                    "[[kjit::kernel]] void k(kjit::View<int> y) { y[0] = " + value +
                                    "; }");
  };
  const auto module = kjit::Module::from_file(save("1"));
  const kjit::Kernel deduced = module.kernel("axpy");
  const auto y = kjit::full<float>(1, 1);
  deduced.launch(1, 1.0F, y, y);
  EXPECT_EQ(result_of(module), 1);
  const std::uint64_t before = kjit::Cache().stats().misses;
  save("2");
  module.reload();
  EXPECT_EQ(result_of(module), 2);
  deduced.launch(1, 1.0F, y, y);
  EXPECT_EQ(kjit::Cache().stats().misses, before + 1);
  EXPECT_THAT(y.to_vector(), ElementsAre(4));
}

TEST_P(Reloads, TextFollowsItsHeadersAndOneThatNowShadowsAnother) {
  const Scratch folder;
  folder.write("b/v.h", "#define V 1");
  const auto module = kjit::Module::from_dialect(
      "#include <v.h>\n[[kjit::kernel]] void k(kjit::View<int> y) { y[0] = V; }",
      {.include_dirs = {folder / "a", folder / "b"}});
  EXPECT_EQ(result_of(module), 1);
  folder.write("a/v.h", "#define V 2");
  EXPECT_TRUE(module.reload());
  EXPECT_EQ(result_of(module), 2);
  EXPECT_FALSE(kjit::Module::from_dialect(axpy_source).reload());
}

using LinkedReloads = GpuTest;

TEST_F(LinkedReloads, FollowTheirParts) {
  const Scratch folder;
  const auto part =
      kjit::Module::from_file(folder.write("f.cu", "__device__ int f() { return 1; }"));
  const auto module = kjit::Module::link(
      {part,
       kjit::Module::from_cuda(
           "__device__ int f(); __device__ int n; __global__ void k(int* y) { *y = n += f(); }")});
  const kjit::Kernel kernel = module.kernel("k");
  const auto y = kjit::zeros<int>(1);
  kernel.launch(kjit::Grid{}, y);
  folder.write("f.cu", "__device__ int f() { return 10; }");
  EXPECT_TRUE(module.reload());
  kernel.launch(kjit::Grid{}, y);
  EXPECT_THAT(y.to_vector(), ElementsAre(11));
}

}  // namespace
}  // namespace testing_kjit
