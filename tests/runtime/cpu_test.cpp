// What a kernel on the CPU may not do to its host, and how the pool shares the work.

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <climits>
#include <fstream>
#include <iostream>
#include <set>
#include <thread>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

class CpuKernels : public DeviceTest {
 protected:
  void SetUp() override { use("cpu"); }
};
using CpuPool = CpuKernels;

ON_EVERY_BACK_END(Division);
ON_EVERY_DEVICE(HugeVariables);

/// What a scenario prints on the CPU, if it ends well.
std::string printed_on_cpu(const std::string& name, Environment changes = {}) {
  changes.insert({{"KJIT_DEVICE", "cpu"}, {"KJIT_CPU_THREADS", std::nullopt}});
  const Finished finished = run(scenario(name), changes);
  EXPECT_EQ(finished.status, 0) << finished.err;
  return finished.out + finished.err;
}

/// The numbers that name the files in a folder under /proc.
std::set<int> numbers_in(const char* folder) {
  std::set<int> numbers;
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    numbers.insert(std::stoi(entry.path().filename()));
  return numbers;
}

template <class T>
void check_division(const kjit::Module& module, const std::string& type) {
  constexpr T least = std::numeric_limits<T>::min();
  constexpr T most = std::numeric_limits<T>::max();
  const kjit::Kernel divide = module.kernel("divide<" + type + ">");
  const std::vector<T> dividends = {least, static_cast<T>(-7), 0, 7, most};
  const auto x = kjit::from_vector(dividends);
  const auto y = kjit::zeros<T>({5, 2});
  for (const T d : {T{0}, static_cast<T>(-1), T{1}, T{2}, least, most}) {
    std::vector<T> expected;
    for (const T each : dividends) {
      const bool overflows = std::is_signed_v<T> && each == least && d == static_cast<T>(-1);
      expected.push_back(d == 0 ? 0 : overflows ? least : each / d);
      expected.push_back(d == 0 || overflows ? 0 : each % d);
    }
    divide.launch(5, x, d, y);
    EXPECT_EQ(y.to_vector(), expected) << type << " by " << d;
    if (!std::is_same_v<T, int> || (d != 0 && d != static_cast<T>(-1))) continue;
    y.fill(9);
    divide.launch(5, x, kjit::specialize(d), y);
    EXPECT_EQ(y.to_vector(), expected) << "by a specialised " << d;
  }
}

TEST_P(Division, EveryDivisorGivesAResult) {
  const kjit::Module module = dialect(R"(
    template <class T>
    [[kjit::kernel]] void divide(kjit::View<const T> x, T d, kjit::View<T, 2> y) {
      const auto i = kjit::tid();
      y(i, 0) = x[i] / d;
      y(i, 1) = x[i] % d;
    })",
                                      {.name_expressions = {"divide<int>"}});
  check_division<int>(module, "int");
  check_division<long>(module, "long");
  check_division<unsigned>(module, "unsigned");
}

TEST_P(Division, ADivisorThatTheCompilerKnowsGivesTheSame) {
  const auto y = kjit::full<int>(6, 9);
  dialect(R"(
    #include <climits>
    int quotient(int x, int d) { return x / d; }
    [[kjit::kernel]] void k(kjit::View<int> y) {
      y[0] = 7 / 0, y[1] %= 0, y[2] = quotient(y[2], 0), y[3] = INT_MIN / -1, y[4] = INT_MIN % -1;
      y[5] = 1;
    })")
      .kernel("k")
      .launch(1, y);
  EXPECT_THAT(y.to_vector(), ElementsAre(0, 0, 0, INT_MIN, 0, 1));
}

TEST_F(CpuKernels, ATrapOrADeadEndStopsItsThreadAndIsReported) {
  const kjit::Module module = dialect(R"(
    enum class Only { zero };
    int owes(int x) { switch (Only(x)) { case Only::zero: return 0; } }
    [[kjit::kernel]] void traps(kjit::View<int> y) {
      if (y[kjit::tid()] != 0) __builtin_trap();
      y[kjit::tid()] = 5;
    }
    [[kjit::kernel]] void strays(kjit::View<int> y) {
      if (y[kjit::tid()] != 0) __builtin_unreachable();
      y[kjit::tid()] = 5;
    }
    [[kjit::kernel]] void falls(kjit::View<int> y) { y[kjit::tid()] = owes(y[kjit::tid()]) + 5; }
    [[kjit::kernel, kjit::block(4)]] void waits(kjit::View<int> y) {
      if (y[kjit::tid()] != 0) __builtin_trap();
      kjit::barrier();
      y[kjit::tid()] = 5;
    })");
  for (const std::string name : {"traps", "strays", "falls", "waits"}) {
    const auto y = kjit::from_vector(std::vector{0, 0, 1, 0});
    module.kernel(name).launch(4, y);
    EXPECT_REFUSED(DeviceError, name + ": thread 2 reached a trap", here().synchronize());
    EXPECT_THAT(y.to_vector(), ElementsAre(5, 5, 1, 5)) << name;
  }
}

kjit::Module sweep_of(std::int64_t count, const std::string& more = "") {
  return kjit::Module::from_dialect(R"(
    #include <cstdio>
    [[kjit::kernel]] void sweep(kjit::View<int> y, int n) {
      int scratch[)" + std::to_string(count) +
                                    R"(];
      for (int i = 0; i < n; ++i) scratch[i] = i + 1;
      y[kjit::tid()] = scratch[n - 1 - y[kjit::tid()]];)" +
                                    more + "}");
}

/// Runs `work` as a fiber might: with little stack left, above memory that is someone else's.
/// False if any of that was written.
bool stays_on_a_small_stack(std::function<void()> work) {
  constexpr std::size_t neighbour = 16 << 20;
  constexpr std::size_t stack = 2 << 20;  // A sanitizer's own data takes much of this.
  auto* const memory = static_cast<char*>(::mmap(nullptr, neighbour + stack, PROT_READ | PROT_WRITE,
                                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  struct Call {
    std::function<void()> work;
    const char* bottom;
  } call{std::move(work), memory + neighbour};
  const auto start = [](void* argument) -> void* {
    constexpr std::ptrdiff_t left = 48 << 10;
    const Call& given = *static_cast<Call*>(argument);
    const auto* const top = static_cast<const char*>(__builtin_frame_address(0));
    void* volatile used = __builtin_alloca(static_cast<std::size_t>(top - given.bottom - left));
    given.work();
    return used;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, memory + neighbour, stack);
  pthread_t thread{};
  const bool ran =
      pthread_create(&thread, &attributes, start, &call) == 0 && pthread_join(thread, nullptr) == 0;
  pthread_attr_destroy(&attributes);
  const bool is_clean = std::string_view(memory, neighbour) == std::string(neighbour, '\0');
  ::munmap(memory, neighbour + stack);
  return ran && is_clean;
}

void check_sweep(const kjit::Module& module, int count) {
  const kjit::Kernel sweep = module.kernel("sweep");
  for (const int threads : {3, 1}) {
    const auto y = kjit::arange<int>(3);
    sweep.prepare(y, count);
    EXPECT_TRUE(stays_on_a_small_stack([&] { sweep.launch(threads, y, count); })) << count;
    EXPECT_EQ(y.to_vector(),
              (threads == 1 ? std::vector{count, 1, 2} : std::vector{count, count - 1, count - 2}));
  }
}

TEST_F(CpuKernels, LocalsOfAnySizeStayOffTheCallersStack) {
  for (const int count : {400, 20'000, 3'000'000}) check_sweep(sweep_of(count), count);
}

TEST_F(CpuKernels, SoDoThoseOfABundleThatDoesNotStateItsFrames) {
  check_sweep(kjit::Module::from_file(built("share/fixtures/bundle-v2/frames.kjb")), 3'000'000);
}

TEST_F(CpuKernels, SoDoThoseKeptAcrossABarrierAndSharedVariables) {
  check_sweep(kjit::Module::from_dialect(R"(
    [[kjit::kernel, kjit::block(1)]] void sweep(kjit::View<int> y, int n) {
      [[kjit::shared]] int common[12'000];
      int scratch[100'000];
      for (int i = 0; i < n; ++i) common[i] = i + 1;
      for (int i = 0; i < n; ++i) scratch[i] = common[n - 1 - i];
      kjit::barrier();
      y[kjit::tid()] = scratch[y[kjit::tid()]];
    })"),
              12'000);
}

SCENARIO(print_on_a_small_stack) {
  const kjit::Kernel sweep = sweep_of(1, R"(printf("%.15000f", 0.5);)").kernel("sweep");
  const auto y = kjit::zeros<int>(1);
  sweep.prepare(y, 1);
  return stays_on_a_small_stack([&] { sweep.launch(1, y, 1); }) ? 0 : 1;
}

TEST_F(CpuKernels, SoDoThoseOfPrintf) {
  EXPECT_EQ(printed_on_cpu("print_on_a_small_stack"), "0.5" + std::string(14'999, '0'));
}

TEST_F(CpuKernels, LocalsBeyondTheLimitAreRefusedAtTheirLine) {
  EXPECT_THAT(message_of<kjit::CompileError>([] { sweep_of(100'000'000'000).compile(); }),
              AllOf(HasSubstr("kernel.kj:"),
                    HasSubstr("take 400000000000 bytes, over the limit of 256 MiB")));
}

/// Lets the process map only this much more.
void limit_address_space(std::uint64_t more) {
  std::uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlimit limit{(pages * static_cast<std::uint64_t>(::getpagesize())) + more, RLIM_INFINITY};
  ::setrlimit(RLIMIT_AS, &limit);
}

SCENARIO(launch_with_no_room_for_a_stack) {
  const kjit::Kernel sweep = sweep_of(60'000'000).kernel("sweep");
  const auto y = kjit::zeros<int>(3);
  sweep.launch(3, y, 1000);
  limit_address_space(100 << 20);
  for (const int threads : {1, 3})
    std::cout << message_of<kjit::OutOfMemoryError>([&] { sweep.launch(threads, y, 2000); });
  std::cout << ' ' << y.to_vector()[0];
  return 0;
}

TEST_F(CpuKernels, WithNoRoomForAStackTheLaunchSaysSo) {
  EXPECT_THAT(printed_on_cpu("launch_with_no_room_for_a_stack"),
              testing::MatchesRegex("(the CPU cannot map a stack of [0-9]+ bytes.*){2} 1000"));
}

/// The descriptors of this process that are open on a kernel's code.
std::vector<int> kernel_descriptors() {
  std::vector<int> found;
  for (const int number : numbers_in("/proc/self/fd")) {
    std::error_code closed;
    const std::string file =
        std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(number), closed);
    if (file.find("kjit-kernel") != std::string::npos) found.push_back(number);
  }
  return found;
}

SCENARIO(load_with_standard_streams_closed) {
  const int report = ::dup(STDOUT_FILENO);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::close(standard);
  std::string text;
  for (const bool has_lines : {false, true}) {
    const kjit::Kernel kernel =
        kjit::Module::from_dialect(axpy_source, {.line_info = has_lines}).kernel("axpy<int>");
    const auto x = kjit::full<int>(4, 1);
    const auto y = kjit::zeros<int>(4);
    for (int i = 0; i < 2000; ++i) {
      kernel.launch(4, 1, x, y);
      std::printf("request %d served\n", i);
    }
    text += std::to_string(y.to_vector()[3]) + " holding";
    for (const int number : kernel_descriptors()) text += number > 2 ? " one" : " a standard one";
    text += "; ";
  }
  text += std::to_string(kernel_descriptors().size());
  return ::write(report, text.data(), text.size()) > 0 ? 0 : 1;
}

TEST_F(CpuKernels, OnlyLineInformationKeepsADescriptorAndNeverAStandardOne) {
  EXPECT_EQ(printed_on_cpu("load_with_standard_streams_closed"),
            "2000 holding; 2000 holding one; 0");
}

/// No thread goes on until `goal` have arrived, so a launch ends only if that many share it.
kjit::Kernel meeting() {
  return kjit::Module::from_dialect(R"(
    [[kjit::kernel]] void meet(int* arrived, int goal, kjit::View<float, 2> x) {
      __atomic_fetch_add(arrived, 1, __ATOMIC_SEQ_CST);
      while (__atomic_load_n(arrived, __ATOMIC_SEQ_CST) < goal) {}
      const auto i = kjit::tid();
      x(i, 0) *= 0.5f, x(i, 1) += 1, x(i, 2) /= x(i, 3);
    })")
      .kernel("meet");
}

/// Ends a scenario that hangs.
void give_up_eventually() { ::alarm(240); }

SCENARIO(launch_in_a_strange_mode) {
  give_up_eventually();
  constexpr float tiny = 1e-38F;
  const std::vector<float> row = {tiny, 1e-20F, 1, 0};
  const kjit::Kernel meet = meeting();
  for (const int threads : {3, 1}) {
    const auto x = kjit::empty<float>({threads, 4});
    for (int i = 0; i < threads; ++i) std::ranges::copy(row, x.data() + (i * std::ssize(row)));
    const auto arrived = kjit::zeros<int>(1);
    meet.prepare(arrived, threads, x);

    std::fenv_t mode{};
    std::fesetround(FE_UPWARD);
    ::feenableexcept(FE_DIVBYZERO);
    std::fegetenv(&mode);
#ifdef __x86_64__
    mode.__mxcsr |= 0x8040U;  // Subnormal numbers are read and written as zero.
#endif
    std::fesetenv(&mode);
    meet.launch(threads, arrived, threads, x);
    const bool is_kept = std::fegetround() == FE_UPWARD && ::fegetexcept() == FE_DIVBYZERO;
    std::fesetenv(FE_DFL_ENV);

    const std::vector<float> expected = {tiny * 0.5F, 1, HUGE_VALF, 0};
    for (int i = 0; i < threads; ++i) std::cout << (x.select(0, i).to_vector() == expected);
    std::cout << (is_kept ? " kept " : " lost ");
  }
  return 0;
}

TEST_F(CpuPool, EveryThreadUsesTheDefaultFloatingPointModeAndTheCallerKeepsItsOwn) {
  EXPECT_EQ(printed_on_cpu("launch_in_a_strange_mode", {{"KJIT_CPU_THREADS", "3"}}),
            "111 kept 1 kept ");
}

int cores_of_thread(pid_t thread) {
  cpu_set_t cores{};
  ::sched_getaffinity(thread, sizeof cores, &cores);
  return CPU_COUNT(&cores);
}

void pin_this_thread() {
  cpu_set_t one{};
  CPU_SET(static_cast<unsigned>(::sched_getcpu()), &one);
  ::sched_setaffinity(0, sizeof one, &one);
}

/// A fill that is worth sharing. It needs no compiler, and so starts no other threads.
void fill_much() { kjit::zeros<int>(1 << 20); }

SCENARIO(start_on_a_pinned_thread) {
  std::thread([] {
    const int all = cores_of_thread(0);
    pin_this_thread();
    const std::set<int> before = numbers_in("/proc/self/task");
    fill_much();
    int threads = 1;
    int pinned = 0;
    for (const int thread : numbers_in("/proc/self/task")) {
      if (before.contains(thread)) continue;
      ++threads;
      pinned += cores_of_thread(thread) < all ? 1 : 0;
    }
    axpy().prepare(1, kjit::zeros<float>(1), kjit::zeros<float>(1));
    for (const pid_t worker : children_of(::getpid()))
      pinned += cores_of_thread(worker) < all ? 1 : 0;
    std::cout << threads << " threads, " << pinned << " pinned, the caller on "
              << cores_of_thread(0);
  }).join();
  return 0;
}

TEST_F(CpuPool, APinnedFirstCallerPinsNeitherThePoolNorTheWorkers) {
  const FreshCache cache;
  EXPECT_EQ(printed_on_cpu("start_on_a_pinned_thread"),
            std::to_string(here().multiprocessor_count()) + " threads, 0 pinned, the caller on 1");
}

SCENARIO(resize_the_pool) {
  pin_this_thread();
  std::thread([] {}).join();  // A sanitizer starts a thread of its own with the first.
  const std::set<int> before = numbers_in("/proc/self/task");
  const auto helpers = [&] {
    return std::ranges::count_if(numbers_in("/proc/self/task"),
                                 [&](int thread) { return !before.contains(thread); });
  };
  fill_much();
  std::cout << helpers();
  kjit::set_cpu_thread_count(5);
  fill_much();
  std::cout << helpers();
  kjit::set_cpu_thread_count(2);
  fill_much();
  std::cout << eventually([&] { return helpers() == 1; });
  return 0;
}

TEST_F(CpuPool, ItsSizeFollowsTheProcessAffinityTheVariableAndTheSetter) {
  EXPECT_EQ(printed_on_cpu("resize_the_pool"), "041");
  EXPECT_EQ(printed_on_cpu("resize_the_pool", {{"KJIT_CPU_THREADS", "3"}}), "241");
}

SCENARIO(fork_during_a_launch) {
  give_up_eventually();
  const kjit::Kernel meet = meeting();
  const auto arrived = kjit::zeros<int>(1);
  const std::atomic_ref<int> count(*arrived.data());
  // It waits for a third, which comes only after the fork.
  const std::jthread launcher([&] { meet.launch(2, arrived, 3, kjit::zeros<float>({2, 4})); });
  eventually([&] { return count == 2; });
  const pid_t child = ::fork();
  if (child == 0) {
    give_up_eventually();
    const auto x = kjit::zeros<float>({2, 4});
    meet.launch(2, kjit::zeros<int>(1), 2, x);
    ::_exit(x.to_vector()[5] == 1 ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  std::cout << count++ << ' ' << status;
  return 0;
}

TEST_F(CpuPool, AForkDoesNotWaitForAKernelAndTheChildHasAPoolOfItsOwn) {
  EXPECT_EQ(printed_on_cpu("fork_during_a_launch", {{"KJIT_CPU_THREADS", "2"}}), "2 0");
}

TEST_P(HugeVariables, ThoseThatDoNotFitAreNamed) {
  const auto module = kjit::Module::from_dialect(R"(
    [[kjit::global]] int small = 1;
    [[kjit::global]] float vast[10'000'000'000'000];
    [[kjit::kernel]] void k(kjit::View<int> y) { y[0] = small + vast[y[0]]; })");
  EXPECT_REFUSED(OutOfMemoryError, "its variables take 40000000000016 bytes", result_of(module));
  EXPECT_REFUSED(OutOfMemoryError, "the largest is 'vast'", module.global<int>("small"));
}

TEST_P(HugeVariables, ALargeOneIsZeroBesideOthersWithValues) {
  const auto module = kjit::Module::from_dialect(R"(
    [[kjit::global]] int first[3] = {1, 2};
    [[kjit::global]] int large[1 << 20];
    [[kjit::global]] int last = 3;
    [[kjit::kernel]] void k() {})");
  EXPECT_THAT(module.global<int>("first").to_vector(), ElementsAre(1, 2, 0));
  EXPECT_TRUE(module.global<int>("large").to_vector() == std::vector<int>(1 << 20));
  EXPECT_THAT(module.global<int>("last").to_vector(), ElementsAre(3));
}

TEST_F(CpuKernels, VariablesAndConstantsBeyondAnyMemoryAreCompileErrors) {
  const auto compile = [](const std::string& declaration) {
    kjit::Module::from_dialect(declaration + "[[kjit::kernel]] void k(int* y) { *y = v[*y]; }")
        .compile();
  };
  EXPECT_REFUSED(CompileError, "limit of 256 TiB", compile("[[kjit::global]] char v[1L << 50];"));
  EXPECT_REFUSED(CompileError, "limit of 1 GiB",
                 compile("[[kjit::global]] char v[400'000'000'000] = {1};"));
  EXPECT_REFUSED(CompileError, "limit of 1 GiB", compile("const char v[400'000'000'000] = {1};"));
}

TEST(HugeFiles, AWrongOneIsRefusedByItsStartOrItsSize) {
  const Scratch folder;
  const std::string library = read_file(built("lib/libkjit.so")).substr(0, 4096);
  for (const auto& [name, start, reason] : std::vector<std::array<std::string, 3>>{
           {"weights.bin", "", "is not PTX, a cubin, a fatbin or a bundle"},
           {"weights.kjb", "", "damaged, or not a bundle"},
           {"weights.ptx", "", "it is not PTX"},
           {"core", library, "not a 64-bit cubin"},
           {"long.kjb", "kjit-bdl", "over the limit of 4"},
           {"long.ptx", ".version 8.0\n", "over the limit of 4"},
           {"long.kj", "", "over the source size limit"}}) {
    const std::string path = folder.write(name, start);
    std::filesystem::resize_file(path, 400'000'000'000);
    EXPECT_REFUSED(Error, reason, kjit::Module::from_file(path));
  }
}

TEST(HugeFiles, AnEndlessWrongStandardInputIsRefused) {
  const int zeros = ::open("/dev/zero", O_RDONLY | O_CLOEXEC);
  const Finished finished = Process({built("bin/kjit"), "compile", "-"}, {}, zeros).wait();
  ::close(zeros);
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err, HasSubstr("<stdin> is not PTX"));
}

}  // namespace
}  // namespace testing_kjit
