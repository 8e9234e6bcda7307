#include "compiler/client/toolkit/toolkit_search.hpp"

#include <filesystem>

#include "compiler/client/toolkit/compilers.hpp"
#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

namespace fs = std::filesystem;

#if defined(__aarch64__)
const std::string target = "targets/sbsa-linux";
const std::string debian_libraries = "usr/lib/aarch64-linux-gnu";
#else
const std::string target = "targets/x86_64-linux";
const std::string debian_libraries = "usr/lib/x86_64-linux-gnu";
#endif

/// A machine on which each part of a toolkit is an empty file.
class ToolkitSearch : public testing::Test {
 protected:
  ToolkitSearch() { clues.root = root.path(); }

  std::string add(const std::string& name) const { return root.write(name, ""); }
  kjit::ToolkitPaths found() const { return kjit::search_for_toolkit(clues); }

  Scratch root;
  kjit::ToolkitClues clues;
};

TEST_F(ToolkitSearch, TriesEachPlaceInTheDocumentedOrder) {
  clues.cuda_home = root / "home";
  clues.cuda_path = root / "path";
  clues.path = ":bin:" + root / "empty" + ':' + root / "bin";
  fs::create_directory(root / "bin");
  fs::create_symlink(add("on_path/bin/nvcc"), root / "bin/nvcc");
  clues.own = root / "own";
  clues.built_with = root / "built";
  clues.virtual_env = root / "venv";
  clues.conda_prefix = root / "conda";
  clues.python_user_base = root / "user";
  Words libraries;
  for (const std::string place :
       {"home", "path", "on_path", "own", "built", "usr/local/cuda", "opt/cuda",
        "usr/local/cuda-13.10", "usr/local/cuda-13.2", "venv", "conda", "user", "usr/local", "usr"})
    libraries.push_back(add(place + "/lib64/libnvrtc.so.13"));
  for (const std::string& library : libraries) {
    EXPECT_TRUE(fs::equivalent(found().nvrtc, library)) << library;
    fs::remove(library);
  }
  EXPECT_REFUSED(CompileError, root / "venv" + ", " + root / "conda", found());
}

TEST_F(ToolkitSearch, AChosenFolderIsTheOnlyPlace) {
  add("usr/local/cuda/lib64/libnvrtc.so.13");
  clues.chosen = root / "chosen";
  EXPECT_REFUSED(CompileError, "under " + clues.chosen + ". Set", found());
}

TEST_F(ToolkitSearch, PassesOverAnOldNvrtcAndNamesIt) {
  const std::string old = add("usr/local/cuda/lib64/libnvrtc.so.12");
  add("usr/local/cuda/lib64/libnvrtc-builtins.so.12.1");
  EXPECT_REFUSED(CompileError, "older than 12.4: " + old, found());
  const std::string newer = add("opt/cuda/lib64/libnvrtc.so.12");
  add("opt/cuda/lib64/libnvrtc-builtins.so.12.4");
  EXPECT_EQ(found().nvrtc, newer);
}

TEST_F(ToolkitSearch, ReadsDebiansLayout) {
  const std::string nvrtc = add(debian_libraries + "/libnvrtc.so.12");
  const std::string jit_link = add(debian_libraries + "/libnvJitLink.so.12");
  const std::string nvcc = add("usr/bin/nvcc");
  add("usr/include/cuda_runtime_api.h");
  EXPECT_THAT(found(),
              testing::FieldsAre(nvrtc, Words{root / "usr/include"}, nvcc, jit_link, "", ""));
}

TEST_F(ToolkitSearch, ReadsCondasLayout) {
  clues.conda_prefix = root / "env";
  const std::string parts = "env/" + target;
  const std::string nvrtc = add(parts + "/lib/libnvrtc.so.13");
  const std::string runtime = add(parts + "/lib/libcudadevrt.a");
  const std::string nvcc = add("env/bin/nvcc");
  add("env/lib/libnvrtc.so.13");
  add("env/include/zlib.h");
  add(parts + "/include/cccl/cub/version.cuh");
  const Words headers = {root / (parts + "/include"), root / (parts + "/include/cccl")};
  EXPECT_THAT(found(), testing::FieldsAre(nvrtc, headers, nvcc, "", runtime, ""));
}

TEST_F(ToolkitSearch, ReadsTheWheelsOfCuda12AndPrefersThoseOf13) {
  const std::string nvidia = "env/lib/python3.12/site-packages/nvidia";
  const std::string nvrtc = add(nvidia + "/cuda_nvrtc/lib/libnvrtc.so.12");
  const std::string jit_link = add(nvidia + "/nvjitlink/lib/libnvJitLink.so.12");
  const std::string runtime = add(nvidia + "/cuda_runtime/lib/libcudadevrt.a");
  Words headers;
  for (const char* part : {"/cuda_runtime", "/cuda_nvcc", "/cuda_cccl", "/curand"})
    headers.push_back(fs::path(add(nvidia + part + "/include/a.h")).parent_path());
  for (const std::string& place : Words{nvidia, "env/lib/python3.12/site-packages", "env"}) {
    clues.cuda_home = root / place;
    EXPECT_THAT(found(), testing::FieldsAre(nvrtc, headers, "", jit_link, runtime, "")) << place;
  }

  const std::string newer = add(nvidia + "/cu13/lib/libnvrtc.so.13");
  add(nvidia + "/cu13/include/a.h");
  EXPECT_THAT(found(),
              testing::FieldsAre(newer, Words{root / (nvidia + "/cu13/include")}, "", "", "", ""));
}

/// Links to the real toolkit's files, in other layouts.
class LinkedToolkit : public testing::Test {
 protected:
  /// Fills `libraries` with the folder of NVRTC, and `headers` with every folder of headers.
  void link(const std::string& libraries, const std::string& headers) const {
    const kjit::ToolkitPaths real = kjit::find_toolkit().paths;
    link_all(fs::path(real.nvrtc).parent_path(), root / libraries);
    for (const std::string& folder : real.include_dirs) link_all(folder, root / headers);
  }

  Finished compile(const std::string& header, const std::string& place) const {
    const std::string source = root.write(
        "k.cu", "#include <" + header + ">\n__global__ void k(__half* x) { *x = *x + *x; }");
    return run({built("bin/kjit"), "compile", source, "--target", "compute_80"},
               {{"KJIT_TOOLKIT", root / place}});
  }

  const FreshCache cache;
  Scratch root;

 private:
  static void link_all(const fs::path& from, const fs::path& to) {
    fs::create_directories(to);
    for (const fs::path& file : fs::directory_iterator(from)) {
      if (!fs::is_symlink(to / file.filename())) fs::create_symlink(file, to / file.filename());
    }
  }
};

TEST_F(LinkedToolkit, CompilesFromWheelsAndFromConda) {
  link("venv/lib/python3.11/site-packages/nvidia/cuda_nvrtc/lib",
       "venv/lib/python3.11/site-packages/nvidia/cuda_runtime/include");
  link("conda/" + target + "/lib", "conda/" + target + "/include");
  for (const char* place : {"venv", "conda"}) {
    const FreshCache unused;
    const Finished finished = compile("cuda_fp16.h", place);
    EXPECT_THAT(finished.out, HasSubstr(": 1 compiled")) << finished.err;
  }
}

TEST_F(LinkedToolkit, AnotherTileAssemblerIsAMiss) {
  link("cuda/lib", "cuda/include");
  const auto misses_with = [&](const std::string& part, const char* bytes) {
    root.write("cuda/" + part, bytes);
    const std::string source = root.write("k.cu", "__global__ void k() {}");
    const Finished finished = run({built("bin/kjit"), "compile", source, "--target", "compute_80"},
                                  {{"KJIT_TOOLKIT", root / "cuda"}});
    EXPECT_EQ(finished.status, 0) << finished.err;
    return finished.out.find(": 1 compiled") != std::string::npos;
  };
  EXPECT_TRUE(misses_with("bin/tileiras", "one"));
  EXPECT_FALSE(misses_with("bin/tileiras", "one"));
  EXPECT_TRUE(misses_with("bin/tileiras", "two"));
  EXPECT_TRUE(misses_with("bin/ptxas", "one"));
}

TEST_F(LinkedToolkit, AnEditIsSeenInAFolderThatTheToolkitSharesWithTheSystem) {
  link(debian_libraries, "usr/include");
  root.write("usr/include/stdio.h", "#error kjit's own comes first");
  for (const char* text :
       {"#include <cuda_fp16.h>", "#include <cuda_fp16.h>\n#include <stdio.h>"}) {
    root.write("usr/include/other.h", text);
    const Finished finished = compile("other.h", "usr");
    EXPECT_THAT(finished.out, HasSubstr(": 1 compiled")) << finished.err;
    EXPECT_THAT(compile("other.h", "usr").out, HasSubstr(": 0 compiled"));
  }
}

}  // namespace
}  // namespace testing_kjit
