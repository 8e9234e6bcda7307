#include "compiler/client/compilers.hpp"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <sys/auxv.h>

#include <algorithm>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "support/build_id.hpp"
#include "support/config.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/shared_setting.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

namespace fs = std::filesystem;

/// A search's answer, with the places that it was asked to look in.
template <class T>
using Memo = SharedSetting<std::pair<std::vector<std::string>, T>>;

template <class T, class Search>
T remembered(const std::vector<std::string>& places, Search search) {
  if (auto [asked, answer] = Memo<T>::get(); asked == places) return answer;
  T answer = search();
  Memo<T>::set({places, answer});
  return answer;
}

fs::path find_own_folder() {
  Dl_info self{};
  ::dladdr(reinterpret_cast<void*>(&find_own_folder), &self);
  std::error_code error;
  return fs::canonical(self.dli_fname != nullptr ? self.dli_fname : "", error).parent_path();
}

/// The loader may know us by a relative path, so this is settled before the program can chdir.
[[gnu::constructor]] const fs::path& own_folder() {
  static const auto* const folder = new fs::path(find_own_folder());
  return *folder;
}

std::vector<std::string> worker_places() {
  if (const fs::path chosen = chosen_worker_path(); !chosen.empty()) return {chosen};
  std::vector<std::string> places;
  for (const char* folder : {KJIT_WORKER_FROM_LIB, "../libexec/kjit", "."}) {
    const std::string path = (own_folder() / folder / "kjit-worker").lexically_normal();
    if (std::ranges::count(places, path) == 0) places.push_back(path);
  }
  return places;
}

std::vector<std::string> toolkit_places() {
  if (const fs::path chosen = chosen_toolkit_path(); !chosen.empty()) return {chosen};
  std::vector<std::string> places;
  for (const std::string& folder :
       std::initializer_list<std::string>{environment("CUDA_HOME"), environment("CUDA_PATH"),
                                          KJIT_BUILD_TOOLKIT, "/usr/local/cuda", "/opt/cuda"}) {
    const std::string path = anchored(folder);
    if (!path.empty() && std::ranges::count(places, path) == 0) places.push_back(path);
  }
  return places;
}

Toolkit describe_toolkit(const fs::path& root, const fs::path& nvrtc) {
  // Apart, as g++ 12 destroys a nested aggregate twice when a later initialiser throws.
  const Digest id = build_id(nvrtc);
  Toolkit toolkit{.paths = {.nvrtc = nvrtc}, .nvrtc_id = id};
  std::error_code error;
  for (const char* folder : {"include", "include/cccl"}) {
    if (fs::is_directory(root / folder, error)) toolkit.paths.include_dirs.push_back(root / folder);
  }
  // The toolkit's parts are released, and can be installed, separately.
  std::vector<std::optional<Digest>> parts;
  for (const char* header :
       {"cuda_runtime_api.h", "crt/host_config.h", "curand_globals.h",
        "cccl/cuda/std/__cccl/version.h", "cuda/std/__cccl/version.h", "cub/version.cuh"}) {
    const auto bytes = read_if_present(root / "include" / header);
    parts.push_back(bytes ? std::optional(hash_bytes(*bytes)) : std::nullopt);
  }
  const auto beside = [&](const fs::path& path) {
    return fs::exists(path, error) ? path.string() : "";
  };
  toolkit.paths.nvcc = beside(root / "bin/nvcc");
  toolkit.paths.jit_link =
      beside(nvrtc.parent_path() / ("libnvJitLink.so" + nvrtc.extension().string()));
  toolkit.paths.device_runtime = beside(nvrtc.parent_path() / "libcudadevrt.a");
  if (!toolkit.paths.jit_link.empty()) parts.emplace_back(build_id(toolkit.paths.jit_link));
  toolkit.fingerprint = hash_fields(toolkit.nvrtc_id, parts);
  return toolkit;
}

std::vector<std::uint64_t> processor_features() {
#if defined(__x86_64__)
  std::vector<std::uint64_t> words;
  for (const auto& [leaf, subleaf] :
       {std::pair{0U, 0U}, {1, 0}, {7, 0}, {7, 1}, {0xd, 1}, {0x80000001, 0}}) {
    unsigned a = 0, b = 0, c = 0, d = 0;
    __get_cpuid_count(leaf, subleaf, &a, &b, &c, &d);
    if (leaf == 1 || leaf == 0xd) b = 0;  // These differ between cores, and with state in use.
    words.insert(words.end(), {a, b, c, d});
  }
  // These ask the system too, which may not save the wider registers.
  words.insert(words.end(), {__builtin_cpu_supports("avx") ? 1U : 0U,
                             __builtin_cpu_supports("avx512f") ? 1U : 0U});
  return words;
#else
  return {getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
#endif
}

}  // namespace

WorkerFile find_worker() {
  const std::vector<std::string> places = worker_places();
  return remembered<WorkerFile>(places, [&]() -> WorkerFile {
    for (const std::string& path : places) {
      try {
        return {path, build_id(path)};
      } catch (const FileError& error) {
        if (!error.is_missing()) fail<CompileError>("kjit-worker: {}", error.what());
      }
    }
    fail<CompileError>("kjit-worker was not found; looked for {}. Set KJIT_WORKER_PATH to it",
                       join(places));
  });
}

Toolkit find_toolkit() {
  const std::vector<std::string> places = toolkit_places();
  return remembered<Toolkit>(places, [&] {
    for (const fs::path root : places) {
      for (const char* library : {"lib64/libnvrtc.so.13", "lib/libnvrtc.so.13",
                                  "lib64/libnvrtc.so.12", "lib/libnvrtc.so.12"}) {
        try {
          return describe_toolkit(root, root / library);
        } catch (const FileError& error) {
          if (!error.is_missing()) fail<CompileError>("NVRTC: {}", error.what());
        }
      }
    }
    fail<CompileError>(
        "NVRTC was not found; looked for libnvrtc.so.13 and libnvrtc.so.12 in lib64 and lib under "
        "{}. Set KJIT_TOOLKIT or CUDA_HOME to a CUDA toolkit; the CPU device needs none",
        join(places));
  });
}

void forget_compilers() {
  Memo<WorkerFile>::set({});
  Memo<Toolkit>::set({});
}

Digest processor_fingerprint() {
  static const Digest fingerprint =
      hash_fields(processor_features(), std::string(gnu_get_libc_version()));
  return fingerprint;
}

}  // namespace kjit
