// Other drivers, GPUs and toolkits than the machine's own. Each case has a process to itself, as a
// process opens one driver.

#include <filesystem>
#include <iostream>
#include <nlohmann/json.hpp>

#include "tests/fake_driver/fake_driver.hpp"
#include "tests/harness/gpu.hpp"

namespace testing_kjit {
namespace {

namespace fs = std::filesystem;

std::string fake_library() { return built("lib/libfake-cuda.so"); }
std::string prebuilt(const std::string& name) { return built("share/test-images/" + name); }

Environment machine(const char* driver, const char* capabilities) {
  return {{"FAKE_DRIVER_VERSION", driver}, {"FAKE_DRIVER_CAPABILITIES", capabilities}};
}

/// Its driver is newer than any toolkit, and so takes the PTX of all.
Environment machine_with(const char* capabilities) { return machine("99000", capabilities); }

Environment refusing_cubins(const char* capabilities = "90") {
  Environment changes = machine_with(capabilities);
  changes["FAKE_DRIVER_REFUSES_CUBINS"] = "1";
  return changes;
}

int print_loaded_images() {
  kjit::synchronize();
  const fake::Control& fake =
      *reinterpret_cast<decltype(&fake_control)>(driver_symbol("fake_control"))();
  for (const std::string& image : fake.images) std::cout << image << ' ';
  for (const std::string& violation : fake.violations) std::cout << violation << ' ';
  return 0;
}

SCENARIO(default_device_with) {
  kjit::set_driver_path(arguments.at(0));
  std::cout << kjit::current_device().id() << kjit::devices().size();
  return 0;
}

void expect_one_warning(const std::string& library, const Environment& changes,
                        const std::string& cause) {
  const Finished finished = run(scenario("default_device_with", {library}), changes);
  EXPECT_EQ(finished.out, "cpu1");
  EXPECT_THAT(finished.err, AllOf(HasSubstr("only the CPU can be used"), HasSubstr(cause)));
  EXPECT_EQ(std::ranges::count(finished.err, '\n'), 1) << finished.err;
}

TEST(FakeDriverStart, ABrokenOrOldDriverIsOneWarning) {
  expect_one_warning(fake_library(), {{"FAKE_DRIVER_VERSION", "12030"}},
                     "supports CUDA 12.3, but kjit needs 12.4");
  expect_one_warning(fake_library(), {{"FAKE_DRIVER_MISMATCH", "1"}},
                     "did not start: FAKE_ERROR_803");
  expect_one_warning(fake_library(), {{"FAKE_DRIVER_STUB", "1"}}, "is the toolkit's stub");
  expect_one_warning("libm.so.6", {}, "is not a CUDA driver");

  const Scratch folder;
  expect_one_warning(folder.write("cut.so", "\177ELF"), {}, "cut.so cannot be loaded");
  std::string bytes = read_file(fake_library());
  bytes.replace(bytes.find("libstdc++.so"), 9, "libabsent");
  expect_one_warning(folder.write("needy.so", bytes), {}, "cannot be loaded: libabsent.so");
}

TEST(FakeDriverStart, AMachineWithNoDriverOrNoGpuIsNoWarning) {
  const auto expect_silence = [](const std::string& library, const Environment& changes) {
    EXPECT_THAT(run(scenario("default_device_with", {library}), changes),
                testing::FieldsAre(0, "cpu1", ""))
        << library;
  };
  expect_silence("libabsent.so.1", {});
  expect_silence("/nowhere/libcuda.so.1", {});
  expect_silence(fake_library(), {{"FAKE_DRIVER_NO_DEVICE", "1"}});
  expect_silence(fake_library(),
                 {{"FAKE_DRIVER_NO_DEVICE", "1"}, {"FAKE_DRIVER_VERSION", "11080"}});
}

SCENARIO(fill_a_column) {
  const kjit::Array<int> grid = kjit::zeros<int>({2, 2});
  grid.slice({}, {.start = 1}).fill(7);
  return grid.to_vector() == std::vector{0, 7, 0, 7} ? print_loaded_images() : 2;
}

TEST(FakeDriverOwnKernels, LoadOnEveryDriverAndGpuWithNoCompiler) {
  for (const char* driver : {"12040", "12090", "13000", "14000"}) {
    for (const char* gpu : {"50", "61", "70", "72", "75", "87", "89", "90", "110", "121", "150"}) {
      Environment changes = machine(driver, gpu);
      changes["KJIT_WORKER_PATH"] = "/nowhere";
      EXPECT_THAT(run(scenario("fill_a_column"), changes),
                  testing::FieldsAre(0, testing::AnyOf("fatbin ", "compute_50 "), ""))
          << driver << ' ' << gpu;
    }
  }
}

TEST(FakeDriverOwnKernels, AreCubinsWhereTheyCanBeAndElsePtx) {
  EXPECT_EQ(run(scenario("fill_a_column"), machine_with("86")).out, "fatbin ");
  EXPECT_EQ(run(scenario("fill_a_column"), machine_with("87")).out, "compute_50 ");
  EXPECT_THAT(run(scenario("fill_a_column"), refusing_cubins("86")),
              testing::FieldsAre(0, "compute_50 ", HasSubstr("falling back to PTX")));
}

/// Takes a file with the kernel `k`, and flags.
SCENARIO(launch_twice) {
  const kjit::Module module =
      kjit::Module::from_file(arguments.at(0), {.flags = {arguments.begin() + 1, arguments.end()}});
  const bool is_dialect = fs::path(arguments[0]).stem() == "dialect";
  for (int i = 0; i < 2; ++i)
    is_dialect ? module.kernel("k").launch(1) : module.kernel("k").launch(kjit::Grid{});
  return print_loaded_images();
}

/// Reaches one binary in every way that there is.
SCENARIO(use_prebuilt) {
  const kjit::Module module = kjit::Module::from_file(arguments.at(0));
  module.global<float>("gain");
  module.kernel("scale").launch(kjit::Grid{}, kjit::empty<float>(1), 1);
  module.kernel("ns::add<double, 4>").native_handle();
  module.load();
  module.native_handle();
  return print_loaded_images();
}

class FakeDriverImages : public testing::Test {
 protected:
  std::string bundle(const std::string& source, const Words& targets) const {
    const fs::path path = fs::path(source).replace_extension(".kjb");
    kjit::Module::from_file(source).save(path, {targets.begin(), targets.end()});
    return path;
  }

  static Finished launch(const Words& arguments, const Environment& changes) {
    return run(scenario("launch_twice", arguments), changes);
  }

  static testing::Matcher<Finished> loads(const std::string& target) {
    return testing::FieldsAre(0, target + ' ', "");
  }

  static testing::Matcher<Finished> falls_back_to(const std::string& target) {
    return testing::FieldsAre(
        0, target + ' ', testing::MatchesRegex("[^\n]*falling back to " + target + "[^\n]*209.\n"));
  }

  Scratch folder;
  const std::string plain = folder.write("plain.cu", "__global__ void k() {}");
  const std::string dialect = folder.write("dialect.kj", "[[kjit::kernel]] void k() {}");
};

TEST_F(FakeDriverImages, ATegraGetsItsOwnCubinAndElsePtx) {
  EXPECT_THAT(launch({plain}, machine_with("87")), loads("sm_87"));
  EXPECT_THAT(launch({plain, "-arch=sm_80"}, machine_with("87")), loads("compute_80"));
  EXPECT_THAT(launch({bundle(dialect, {"sm_86", "sm_87", "compute_80"})}, machine_with("87")),
              loads("sm_87"));
  EXPECT_THAT(launch({bundle(dialect, {"sm_86", "compute_80"})}, machine_with("87")),
              loads("compute_80"));
  EXPECT_THAT(run(scenario("use_prebuilt", {prebuilt("plain.fatbin")}), machine_with("87")).err,
              HasSubstr("has no code for compute capability 8.7; it holds sm_80"));
}

TEST_F(FakeDriverImages, NoOtherGpuGetsATegrasCubin) {
  EXPECT_THAT(launch({bundle(plain, {"sm_80", "sm_87"})}, machine_with("89")), loads("sm_80"));
}

TEST_F(FakeDriverImages, ARefusedCubinFallsBackToItsPtxWithOneWarning) {
  for (const std::string& source : {plain, dialect}) {
    EXPECT_THAT(launch({source}, refusing_cubins()), falls_back_to("compute_90"));
    EXPECT_THAT(launch({bundle(source, {"sm_90", "compute_80"})}, refusing_cubins()),
                falls_back_to("compute_80"));
  }
}

TEST_F(FakeDriverImages, AllKernelsAndVariablesOfABinaryFallBackTogether) {
  const Words command = scenario("use_prebuilt", {prebuilt("plain.fatbin")});
  EXPECT_THAT(run(command, machine_with("90")), loads("sm_90"));
  EXPECT_THAT(run(command, refusing_cubins()), falls_back_to("compute_90"));
}

TEST_F(FakeDriverImages, WithNoPtxThatLoadsTheErrorGivesEachRefusal) {
  EXPECT_THAT(run(scenario("use_prebuilt", {prebuilt("kernels.cubin")}), refusing_cubins()),
              testing::FieldsAre(1, "", AllOf(HasSubstr("cannot load"), HasSubstr("209"))));
  if (CUDA_VERSION < 13000) return;
  EXPECT_THAT(run(scenario("use_prebuilt", {prebuilt("plain.fatbin")}), machine("12080", "90")).err,
              AllOf(HasSubstr("is a cubin from CUDA 13."), HasSubstr("this one is for 12.8"),
                    HasSubstr("falling back to compute_90 failed too"), HasSubstr("is PTX 9.")));
}

/// Toolkits that call themselves CUDA 13 and 12, found in that order. Both link to the real one.
class FakeDriverToolkits : public FakeDriverImages {
 protected:
  FakeDriverToolkits() {
    for (const std::string major : {"13", "12"}) {
      const fs::path libraries = folder.path() / major / "lib";
      fs::create_directories(libraries);
      for (const fs::path& file : fs::directory_iterator(real_.parent_path())) {
        if (file.filename().string().starts_with("libnvrtc-builtins.so."))
          fs::create_symlink(file, libraries / file.filename());
      }
      fs::create_symlink(real_, nvrtc(major));
    }
  }

  std::string nvrtc(const std::string& major) const {
    return folder / (major + "/lib/libnvrtc.so." + major);
  }

  Environment with_both(Environment changes) const {
    changes.insert({{"KJIT_DRIVER", fake_library()},
                    {"KJIT_TOOLKIT", std::nullopt},
                    {"CUDA_HOME", folder / "13"},
                    {"CUDA_PATH", folder / "12"}});
    return changes;
  }

  Environment with_only_13(Environment changes) const {
    changes["KJIT_TOOLKIT"] = folder / "13";
    return with_both(changes);
  }

  bool is_really_13() const { return real_.extension() == ".13"; }

  static nlohmann::json info(const Environment& changes) {
    return nlohmann::json::parse(run({built("bin/kjit"), "info", "--json"}, changes).out)["nvrtc"];
  }

 private:
  const fs::path real_ = kjit::installation().nvrtc.path;
};

TEST_F(FakeDriverToolkits, TheFirstThatSuitsTheDriverAndEveryGpuIsChosen) {
  for (const auto& [driver, gpus, major] : {std::tuple("13000", "75 90", "13"),
                                            {"12080", "90", "12"},
                                            {"13000", "70", "12"},
                                            {"13000", "90 61 90", "12"}}) {
    const nlohmann::json chosen = info(with_both(machine(driver, gpus)));
    EXPECT_EQ(chosen["path"], nvrtc(major)) << driver << ' ' << gpus;
    EXPECT_EQ(chosen["problem"], "");
  }
}

TEST_F(FakeDriverToolkits, ACompileBeforeTheDriverStartsSuitsItToo) {
  // This error names the NVRTC.
  EXPECT_THAT(run({built("bin/kjit"), "compile", plain, "--target", "sm_990"},
                  with_both(machine("12080", "90")))
                  .err,
              HasSubstr(nvrtc("12")));
}

TEST_F(FakeDriverToolkits, InfoSaysWhenNoneSuits) {
  const nlohmann::json chosen = info(with_only_13(machine("13000", "70")));
  EXPECT_EQ(chosen["path"], nvrtc("13"));
  EXPECT_THAT(chosen["problem"].get<std::string>(),
              HasSubstr("CUDA 13 cannot compile for a GPU of compute capability 7.0"));
  EXPECT_THAT(run({built("bin/kjit"), "info"}, with_only_13(machine("12080", "90"))).out,
              HasSubstr("no CUDA toolkit suits this driver and GPU: code from CUDA 13 needs driver "
                        "580 or later, but this one is for CUDA 12.8"));
}

TEST_F(FakeDriverToolkits, ALaunchSaysWhenNoneSuits) {
  if (!is_really_13()) GTEST_SKIP() << "this toolkit suits every driver and GPU";
  for (const Environment& each : {machine("12080", "90"), machine("13000", "70")}) {
    EXPECT_THAT(launch({dialect}, with_only_13(each)),
                testing::FieldsAre(1, "", HasSubstr("no CUDA toolkit suits")));
  }
}

}  // namespace
}  // namespace testing_kjit
