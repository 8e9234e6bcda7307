#include "compiler/client/toolkit/compilers.hpp"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <sys/auxv.h>

#include <algorithm>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "support/build_id.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/settings.hpp"
#include "support/shared_setting.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

namespace fs = std::filesystem;

/// A search's answer, with what it was told about where to look.
template <class Clues, class T>
using Memo = SharedSetting<std::optional<std::pair<Clues, T>>>;

template <class T, class Clues, class Search>
T remembered(const Clues& clues, Search search) {
  if (auto last = Memo<Clues, T>::get(); last && last->first == clues) return last->second;
  T answer = search();
  Memo<Clues, T>::set(std::pair(clues, answer));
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
  if (const fs::path chosen = settings::worker_path.get(); !chosen.empty()) return {chosen};
  std::vector<std::string> places;
  for (const char* folder : {KJIT_WORKER_FROM_LIB, "../libexec/kjit", "."}) {
    const std::string path = (own_folder() / folder / "kjit-worker").lexically_normal();
    if (std::ranges::count(places, path) == 0) places.push_back(path);
  }
  return places;
}

ToolkitClues toolkit_clues() {
  ToolkitClues clues;
  clues.gpus = SharedSetting<Gpus>::get();
  clues.driver = settings::driver.get();
  if (clues.driver.empty()) clues.driver = "libcuda.so.1";
  clues.chosen = settings::toolkit.get();
  if (!clues.chosen.empty()) return clues;
  clues.cuda_home = anchored(environment("CUDA_HOME"));
  clues.cuda_path = anchored(environment("CUDA_PATH"));
  clues.path = environment("PATH");
  static const auto* const own =
      new std::string((own_folder() / KJIT_WORKER_FROM_LIB / "toolkit").lexically_normal());
  clues.own = *own;
  clues.built_with = KJIT_BUILD_TOOLKIT;
  clues.virtual_env = environment("VIRTUAL_ENV");
  clues.conda_prefix = environment("CONDA_PREFIX");
  clues.python_user_base = environment("PYTHONUSERBASE");
  if (const std::string home = environment("HOME"); clues.python_user_base.empty() && !home.empty())
    clues.python_user_base = home + "/.local";
  return clues;
}

/// For a file of up to 100 MB that may have no build ID, and that every process must identify. An
/// ELF file ends with the place and size of each of its sections, which differ between releases.
std::optional<Digest> outline_of(const fs::path& path) {
  constexpr std::uint64_t end_bytes = 16 << 10;
  const std::optional<InputFile> file = open_if_present(path);
  if (!file) return std::nullopt;
  return hash_fields(file->size(), file->read(0, end_bytes),
                     file->read(file->size() - std::min(file->size(), end_bytes), end_bytes));
}

Toolkit identify(const ToolkitPaths& paths) try {
  const Digest id = build_id(paths.nvrtc);
  // The toolkit's parts are released, and can be installed, separately.
  std::vector<std::optional<Digest>> parts;
  for (const char* header : {"cuda_runtime_api.h", "crt/host_config.h", "curand_globals.h",
                             "cuda/std/__cccl/version.h", "cub/version.cuh"}) {
    std::optional<std::string> bytes;
    for (const fs::path folder : paths.include_dirs) {
      if (!bytes) bytes = read_if_present(folder / header);
    }
    parts.push_back(bytes ? std::optional(hash_bytes(*bytes)) : std::nullopt);
  }
  if (!paths.jit_link.empty()) parts.emplace_back(build_id(paths.jit_link));
  if (!paths.tile_assembler.empty()) {
    const fs::path home = fs::path(paths.tile_assembler).parent_path().parent_path();
    for (const char* part :
         {"bin/tileiras", "bin/ptxas", "lib/libnvvm.so.4", "nvvm/lib64/libnvvm.so"})
      parts.push_back(outline_of(home / part));
  }
  const Digest fingerprint = hash_fields(id, parts);
  return {paths, id, fingerprint};
} catch (const FileError& error) {
  fail<CompileError>("NVRTC: {}", error.what());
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
  const ToolkitClues clues = toolkit_clues();
  return remembered<Toolkit>(clues, [&] {
    Toolkit toolkit = identify(search_for_toolkit(clues));
    toolkit.misfit = misfit_of(toolkit.paths, clues);
    return toolkit;
  });
}

void suit_toolkit_to(const Gpus& gpus) { SharedSetting<Gpus>::set(gpus); }

void forget_compilers() {
  Memo<std::vector<std::string>, WorkerFile>::set({});
  Memo<ToolkitClues, Toolkit>::set({});
}

Digest processor_fingerprint() {
  static const Digest fingerprint =
      hash_fields(processor_features(), std::string(gnu_get_libc_version()));
  return fingerprint;
}

}  // namespace kjit
