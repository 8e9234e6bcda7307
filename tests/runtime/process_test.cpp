#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <iostream>
#include <random>
#include <thread>

#include "tests/harness/gpu.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_DEVICE(Threads);
ON_EVERY_DEVICE(Exit);
ON_EVERY_DEVICE(Sizes);
using ProcessOnGpu = GpuTest;

/// Allocates, launches, copies and frees on all cores; gives 3.
float exercise(const kjit::Kernel& kernel, kjit::Device device) {
  const kjit::Array<float> y = kjit::full<float>(1 << 20, 1, device);
  kernel.launch(y.size(), 2, y.clone(), y);
  return y.slice({.step = -1}).to_vector()[0];
}

TEST_P(Threads, EightCompileAndLaunchSharedModules) {
  const FreshCache cache;
  const auto module = kjit::Module::from_dialect(axpy_source, {.name_expressions = {"axpy<int>"}});
  const kjit::Array<int> x = kjit::arange<int>(30'000);
  std::vector<std::vector<int>> results(8);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (std::vector<int>& result : results) {
      threads.emplace_back([&] {
        const kjit::StreamScope scope{kjit::Stream(x.device())};
        module.compile();
        const kjit::Array<int> y = kjit::zeros_like(x);
        const kjit::Graph graph =
            kjit::capture([&] { module.kernel("axpy<int>").launch(x.size(), 1, x, y); });
        for (int i = 0; i < 20; ++i) {
          graph.launch();
          module.kernel("axpy<signed>").launch(x.size(), 2, x.clone(), y);
        }
        result = y.to_vector();
      });
    }
  }
  EXPECT_THAT(results, Each(kjit::arange<int>(0, 60L * 30'000, 60).to_vector()));
}

TEST_F(ProcessOnGpu, AFreshThreadOrAForeignContextWorksAndThatContextStays) {
  const kjit::Kernel kernel = axpy();
  const std::vector devices = {here(), second_context()};
  std::thread([&] {
    for (const kjit::Device device : devices) EXPECT_EQ(exercise(kernel, device), 3);
    for (const kjit::Device foreign : devices) {
      const BareContext context(foreign);
      for (const kjit::Device device : devices) EXPECT_EQ(exercise(kernel, device), 3);
      CUcontext current = nullptr;
      BARE(cuCtxGetCurrent, &current);
      EXPECT_EQ(current, foreign.native_handle());
    }
  }).join();
}

SCENARIO(fork_after_using) {
  const kjit::Device device = kjit::device(arguments.at(0));
  axpy().prepare(1, kjit::zeros<float>(1, device), kjit::zeros<float>(1, device));
  kjit::Module::from_dialect("[[kjit::kernel]] void before() {}").compile(kjit::Target("sm_90"));
  const kjit::Kernel inherited = axpy();
  exercise(inherited, device);
  const pid_t child = ::fork();
  if (child == 0) {
    std::cout << exercise(inherited, kjit::device("cpu"));
    std::cout << kjit::Module::from_dialect("[[kjit::kernel]] void after() {}")
                     .compile(kjit::Target("sm_90"))
                     .compiled
              << std::flush;
    std::cout << exercise(inherited, device) << std::flush;
    return 0;
  }
  ::waitpid(child, nullptr, 0);
  std::cout
      << ' ' << exercise(axpy(), device)
      << kjit::Module::from_dialect("[[kjit::kernel]] void later() {}").compile(device).compiled;
  return 0;
}

/// LeakSanitizer cannot scan a forked child, where the parent's threads are gone.
const Environment no_leak_check = {{"LSAN_OPTIONS", "detect_leaks=0"}};

TEST(Fork, AfterCompilingOrLaunchingOnTheCpuBothSidesWork) {
  const FreshCache cache;
  const Finished finished = run(scenario("fork_after_using", {"cpu"}), no_leak_check);
  EXPECT_EQ(finished.out + finished.err, "313 31");
}

/// Forks at seeded moments beside threads that compile, launch and copy. Prints how many children
/// did their work; one that hangs is ended by its alarm.
SCENARIO(fork_beside_threads) {
  const kjit::Device cpu = kjit::device("cpu");
  const kjit::Device device = kjit::device(arguments.at(0));
  const auto numbered = [](int number) {
    return kjit::Module::from_dialect(
        "[[kjit::kernel]] void k(kjit::View<int> y) { y[0] = " + std::to_string(number) + "; }");
  };
  const kjit::Kernel shared = axpy();
  const kjit::Array<float> ones = kjit::full<float>(1 << 16, 1, cpu);
  std::atomic<int> compiling = 0;
  const auto repeating = [&](kjit::Device on, auto work) {
    return std::jthread([=](const std::stop_token& stop) {
      const kjit::DeviceScope scope(on);
      for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::microseconds(200)))
        work();
    });
  };
  const std::array threads = {
      repeating(cpu, [&] { numbered(++compiling).compile_async().get(); }),
      repeating(cpu, [&] { result_of(numbered(compiling)); }),
      repeating(cpu, [&] { shared.launch(ones.size(), 1, ones, kjit::zeros_like(ones)); }),
      repeating(device, [&] { exercise(shared, device); }), repeating(device, [&] {
        const kjit::StreamScope scope{kjit::Stream()};
        kjit::capture([&] { ones.to(kjit::current_device()).clone(); }).launch();
      })};

  std::mt19937 random(15);  // NOLINT(cert-msc51-cpp): the same forks each time.
  int finished = 0;
  for (int i = 0; i < std::stoi(arguments.at(1)); ++i) {
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 2000));
    const bool compiles = random() % 40 == 0;
    const pid_t child = ::fork();
    if (child == 0) {
      ::alarm(120);
      kjit::set_device(cpu);
      const int number = compiling + (i % 2 * -10'000);  // The parent's, or a new one.
      const kjit::Array<float> y = ones.clone();
      shared.launch(y.size(), 2, ones, y);
      const bool is_right =
          y.to_vector().back() == 3 && (!compiles || result_of(numbered(number)) == number);
      ::_exit(is_right ? 0 : 1);
    }
    int status = -1;
    ::waitpid(child, &status, 0);
    if (status != 0) break;
    ++finished;
  }
  std::cout << finished;
  return 0;
}

TEST_P(Threads, AThousandForksBesideThemAllWork) {
  const FreshCache cache;
  // Once a GPU is open, each fork copies far larger tables.
  const std::string forks = here().is_cpu() ? "1000" : "100";
  const Finished finished =
      run(scenario("fork_beside_threads", {GetParam(), forks}), no_leak_check);
  EXPECT_EQ(finished.out + finished.err, forks);
}

TEST_F(ProcessOnGpu, AfterAForkTheGpuIsAnErrorThatNamesIt) {
  const FreshCache cache;
  const Finished finished = run(scenario("fork_after_using", {"cuda"}), no_leak_check);
  EXPECT_EQ(finished.out, "31 31");
  EXPECT_THAT(finished.err, HasSubstr("after fork"));
}

/// Made before kjit or the driver is first used, and so destroyed after them.
struct Statics {
  kjit::Module module;
  kjit::Array<float> array, plain, pinned;
  kjit::Graph graph;
  std::optional<kjit::Stream> stream;
  std::optional<kjit::Event> event;
} statics;

SCENARIO(exit_with_statics) {
  const kjit::Device device = kjit::device(arguments.at(0));
  kjit::set_device(device);
  kjit::set_stream(statics.stream.emplace());
  statics.module = kjit::Module::from_dialect("[[kjit::kernel]] void k(float* y) { *y = 1; }");
  statics.array = kjit::zeros<float>(1);
  statics.pinned = statics.array.to(kjit::pinned);
  statics.graph = kjit::capture([] { statics.module.kernel("k").launch(1, statics.array); });
  kjit::set_pool_enabled(device, false);
  statics.plain = kjit::zeros<float>(1);
  statics.graph.launch();
  statics.event.emplace().record();
  if (arguments.size() > 1) {
    statics.module.kernel("k").launch(1, nullptr);
    std::cout << message_of<kjit::DeviceError>([&] { device.synchronize(); });
  }
  return 7;
}

TEST_P(Exit, StaticsGoQuietly) {
  const Finished finished = run(scenario("exit_with_statics", {GetParam()}));
  EXPECT_EQ(std::tuple(finished.status, finished.out, finished.err), std::tuple(7, "", ""));
}

TEST_F(ProcessOnGpu, StaticsGoQuietlyAfterADeviceFault) {
  const Finished finished = run(scenario("exit_with_statics", {"cuda", "fault"}));
  EXPECT_THAT(finished.out, HasSubstr("CUDA_ERROR_ILLEGAL_ADDRESS"));
  EXPECT_EQ(std::tuple(finished.status, finished.err), std::tuple(7, ""));
}

constexpr const char* sizes_source = R"(
[[kjit::kernel]] void mark(kjit::View<unsigned char> x) { x[kjit::tid()] += 1; }
[[kjit::kernel]] void mark_2d(kjit::View<unsigned char, 2> x) { auto [i, j] = kjit::tid<2>(); x(i, j) += 2; }
[[kjit::kernel]] void find_other(kjit::View<const unsigned char> x, int value, kjit::View<int> found) {
  if (x[kjit::tid()] != value) found[0] = 1;
}
[[kjit::kernel]] void corner(kjit::View<float, 2> x) { x(x.shape(0) - 1, x.shape(1) - 1) += 1; }
)";

TEST_P(Sizes, MoreThan2To32ThreadsEachRunOnce) {
  constexpr std::int64_t n = (std::int64_t{1} << 32) + 5;
  const auto module = kjit::Module::from_dialect(sizes_source);
  const kjit::Array<unsigned char> x = kjit::zeros<unsigned char>(n + 1);
  const kjit::Array<int> found = kjit::zeros<int>(1);
  module.kernel("mark").launch(n, x);
  module.kernel("mark_2d").launch({3, n / 3}, x.slice({0, n}).reshape({3, n / 3}));
  module.kernel("find_other").launch(n, x, 3, found);
  EXPECT_THAT(found.to_vector(), ElementsAre(0));
  EXPECT_THAT(x.slice({n, n - 2, -1}).to_vector(), ElementsAre(0, 3));
}

TEST_P(Sizes, OffsetsHave32BitsOnlyWhereTheyFit) {
  const Scratch folder;
  const auto source = kjit::Module::from_dialect(
      "[[kjit::kernel]] void last(int value, kjit::View<char, 2> x) { x(x.shape(0) - 1, x.shape(1) "
      "- 1) = value; }");
  EXPECT_THAT(source.emit_ir("views"), HasSubstr("mul nsw i32"));
  source.save(folder / "k.kjb", {here().target()});
  const auto x = kjit::empty<char>({65'537, 65'536});
  int value = 0;
  for (const kjit::Module& module : {source, kjit::Module::from_file(folder / "k.kjb")}) {
    for (const int rows : {32'767, 32'768, 32'769, 65'537}) {
      module.kernel("last").launch(1, ++value, x.slice({0, rows}));
      EXPECT_THAT(x.slice({rows - 1, rows}, {-1}).to_vector(), ElementsAre(value));
    }
    module.kernel("last").launch(1, kjit::specialize(++value), x);
    EXPECT_THAT(x.slice({-1}, {-1}).to_vector(), ElementsAre(value));
  }
}

TEST_P(Sizes, TheLastElementOfAThreeGigabyteMatrixIsReached) {
  const kjit::Array<float> x = kjit::empty<float>({30'000, 27'000});
  const kjit::Kernel corner = kjit::Module::from_dialect(sizes_source).kernel("corner");
  x.select(1, -1).fill(5);
  corner.launch(1, x);
  corner.launch(1, x.transpose());
  corner.launch(0, x);
  EXPECT_THAT(x.slice({-2}, {-1}).to_vector(), ElementsAre(5, 7));
}

}  // namespace
}  // namespace testing_kjit
