#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <kjit/kjit.hpp>
#include <optional>
#include <string>

#include "tests/harness/process.hpp"

namespace testing_kjit {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// The message of the E that `action` throws. The test fails if it throws none.
template <class E, class Action>
std::string message_of(Action&& action) {
  try {
    std::forward<Action>(action)();
  } catch (const E& error) {
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

/// Expects the statement to throw a kjit::`Type` whose message holds `text`.
#define EXPECT_REFUSED(Type, text, ...)                                       \
  EXPECT_THAT(::testing_kjit::message_of<::kjit::Type>([&] { __VA_ARGS__; }), \
              ::testing::HasSubstr(text))

/// Runs a test with one device current. With no GPU a GPU test is skipped, or under
/// KJIT_REQUIRE_GPU=1 fails.
class DeviceTest : public testing::Test {
 protected:
  void use(const std::string& id) {
    if (id != "cpu" && kjit::devices().size() == 1) {
      const char* required = std::getenv("KJIT_REQUIRE_GPU");
      ASSERT_STRNE(required, "1") << kjit::installation().driver.problem;
      GTEST_SKIP() << "no GPU";
    }
    scope_.emplace(kjit::device(id));
  }

  /// Where there is no GPU, the CPU runs the code that one would get, in child processes too. Under
  /// KJIT_REQUIRE_GPU=1 nothing stands in.
  void use_or_stand_in(const std::string& id) {
    const char* required = std::getenv("KJIT_REQUIRE_GPU");
    stands_in_ = id != "cpu" && kjit::devices().size() == 1 &&
                 (required == nullptr || std::string(required) != "1");
    if (stands_in_) ::setenv("KJIT_GPU_CODE_ON_CPU", "1", 1);
    use(stands_in_ ? "cpu" : id);
  }
  bool stands_in() const { return stands_in_; }
  void TearDown() override { ::unsetenv("KJIT_GPU_CODE_ON_CPU"); }

  static kjit::Device here() { return kjit::current_device(); }
  static kjit::Device cpu() { return kjit::device("cpu"); }

 private:
  std::optional<kjit::DeviceScope> scope_;
  bool stands_in_ = false;
};

/// Ends a test, as skipped, where the rest is about a real GPU.
#define STOP_IF_STANDING_IN() \
  if (stands_in()) GTEST_SKIP() << "no GPU"

class GpuTest : public DeviceTest {
 protected:
  void SetUp() override { use("cuda:0"); }
};

/// For plain CUDA: on a GPU, or where there is none, on the CPU.
class CudaTest : public DeviceTest {
 protected:
  void SetUp() override { use_or_stand_in("cuda:0"); }
};

class EveryDeviceTest : public DeviceTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override { use(GetParam()); }
};

/// For the dialect. Where there is no GPU, the CPU runs the code that a GPU would get.
class EveryBackEndTest : public DeviceTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override { use_or_stand_in(GetParam()); }
};

// NOLINTBEGIN(bugprone-macro-parentheses): it is a name
#define FOR_CPU_AND_CUDA(Suite)                                       \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::Values("cpu", "cuda"), \
                           [](const auto& device) { return device.param; })

/// These declare a suite whose TEST_P cases run on the CPU and on a GPU.
#define ON_EVERY_DEVICE(Suite)                   \
  using Suite = ::testing_kjit::EveryDeviceTest; \
  FOR_CPU_AND_CUDA(Suite)
#define ON_EVERY_BACK_END(Suite)                  \
  using Suite = ::testing_kjit::EveryBackEndTest; \
  FOR_CPU_AND_CUDA(Suite)
// NOLINTEND(bugprone-macro-parentheses)

/// An empty cache for this process and those that it starts, until the scope ends.
class FreshCache : public Scratch {
 public:
  FreshCache() : before_(kjit::Cache().directory()) {
    ::setenv("KJIT_CACHE_DIR", path().c_str(), 1);
  }
  FreshCache(const FreshCache&) = delete;
  FreshCache& operator=(const FreshCache&) = delete;
  ~FreshCache() { ::setenv("KJIT_CACHE_DIR", before_.c_str(), 1); }

 private:
  std::string before_;
};

/// While it lives, nothing can be compiled.
class NoCompiler {
 public:
  NoCompiler() {
    kjit::set_worker_path(cache_ / "none");
    kjit::set_toolkit_path(cache_ / "none");
  }
  NoCompiler(const NoCompiler&) = delete;
  NoCompiler& operator=(const NoCompiler&) = delete;
  ~NoCompiler() {
    kjit::set_worker_path({});
    kjit::set_toolkit_path({});
    EXPECT_TRUE(std::filesystem::is_empty(cache_.path()));
  }

 private:
  FreshCache cache_;
};

inline const kjit::Target sm_90("sm_90");

inline constexpr const char* axpy_source = R"(
template <class T>
[[kjit::kernel]] void axpy(T a, kjit::View<const T> x, kjit::View<T> y) {
  auto i = kjit::tid();
  y[i] += a * x[i];
}
)";

inline kjit::Kernel axpy(const std::string& type = "float") {
  return kjit::Module::from_dialect(axpy_source).kernel("axpy<" + type + ">");
}

/// A module that NVRTC has accepted too, even where there is no GPU.
inline kjit::Module dialect(const std::string& source, const kjit::CompileOptions& options = {}) {
  kjit::Module module = kjit::Module::from_dialect(source, options);
  module.compile(kjit::Target("compute_80"));
  return module;
}

/// Runs the kernel `k`, which writes one T, and returns that.
template <class T = int>
T result_of(const kjit::Module& module) {
  const kjit::Array<T> out = kjit::zeros<T>(1);
  module.kernel("k").launch(1, out);
  return out.to_vector()[0];
}

}  // namespace testing_kjit
