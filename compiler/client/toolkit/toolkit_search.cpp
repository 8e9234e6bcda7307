#include "compiler/client/toolkit/toolkit_search.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>

#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/folder_listing.hpp"
#include "support/shared_library.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

#if defined(__aarch64__)
constexpr const char* target_folder = "targets/sbsa-linux";
constexpr const char* debian_libraries = "lib/aarch64-linux-gnu";
#else
constexpr const char* target_folder = "targets/x86_64-linux";
constexpr const char* debian_libraries = "lib/x86_64-linux-gnu";
#endif

/// A major version of CUDA. Its cubins run on every driver for that version or a later one.
struct Release {
  int major;
  int oldest_capability;
  int first_driver;

  std::string library(const char* name) const { return fmt::format("{}.so.{}", name, major); }

  /// Empty if it suits them.
  std::string misfit(const Gpus& gpus) const {
    if (gpus.oldest_capability != 0 && gpus.oldest_capability < oldest_capability) {
      return fmt::format("CUDA {} cannot compile for a GPU of compute capability {}.{}", major,
                         gpus.oldest_capability / 10, gpus.oldest_capability % 10);
    }
    if (gpus.driver_version == 0 || gpus.driver_version / 1000 >= major) return "";
    return fmt::format("code from CUDA {} needs driver {} or later, but this one is for CUDA {}.{}",
                       major, first_driver, gpus.driver_version / 1000,
                       gpus.driver_version % 1000 / 10);
  }
};

/// In the order of preference.
constexpr std::array releases = {Release{13, 75, 580}, Release{12, 50, 550}};

bool is_there(const fs::path& path) {
  std::error_code error;
  return fs::exists(path, error);
}

std::string first_there(const Paths& paths) {
  const auto found = std::ranges::find_if(paths, is_there);
  return found != paths.end() ? found->string() : "";
}

/// What `folder` holds whose name starts with `start`, the highest version first.
Paths versions_in(const fs::path& folder, std::string_view start) {
  Paths found;
  for_each_child(Descriptor(::open(folder.c_str(), folder_flags)), [&](int, std::string_view name) {
    if (name.starts_with(start)) found.push_back(folder / name);
  });
  std::ranges::sort(found, [](const fs::path& a, const fs::path& b) {
    return ::strverscmp(a.c_str(), b.c_str()) > 0;
  });
  return found;
}

fs::path toolkit_of_nvcc(std::string_view path_variable) {
  for (const fs::path folder : split(path_variable, ':')) {
    // A relative folder would have us load a library from wherever the program was started.
    if (!folder.is_absolute() || !is_there(folder / "nvcc")) continue;
    std::error_code error;
    return fs::canonical(folder / "nvcc", error).parent_path().parent_path();
  }
  return {};
}

/// Python's environments come late, as they often hold NVRTC with only some of the headers.
std::vector<std::string> places_for(const ToolkitClues& clues) {
  if (!clues.chosen.empty()) return {clues.chosen};
  const fs::path root = clues.root;
  Paths all = {clues.cuda_home,  clues.cuda_path,  toolkit_of_nvcc(clues.path),
               clues.own,        clues.built_with, root / "usr/local/cuda",
               root / "opt/cuda"};
  std::ranges::copy(versions_in(root / "usr/local", "cuda-"), std::back_inserter(all));
  all.insert(all.end(), {clues.virtual_env, clues.conda_prefix, clues.python_user_base,
                         root / "usr/local", root / "usr"});
  std::vector<std::string> places;
  for (const fs::path& each : all) {
    const std::string place = anchored(each);
    if (!place.empty() && std::ranges::count(places, place) == 0) places.push_back(place);
  }
  return places;
}

/// The folders that may hold each part of one toolkit.
struct Layout {
  Paths libraries;
  Paths headers;
  fs::path programs;
};

Layout flat_layout(const fs::path& folder) {
  return {{folder / "lib64", folder / "lib", folder / debian_libraries},
          {folder / "include"},
          folder / "bin"};
}

/// conda has links to the libraries in `lib`, and the headers only here.
Layout target_layout(const fs::path& folder) {
  return {{folder / target_folder / "lib"}, {folder / target_folder / "include"}, folder / "bin"};
}

/// CUDA 12's wheels each have a folder of their own.
Layout split_layout(const fs::path& nvidia) {
  Layout layout{.programs = nvidia / "cuda_nvcc/bin"};
  for (const char* part : {"cuda_nvrtc", "nvjitlink", "cuda_runtime"})
    layout.libraries.push_back(nvidia / part / "lib");
  for (const char* part : {"cuda_runtime", "cuda_nvcc", "cuda_cccl", "curand"})
    layout.headers.push_back(nvidia / part / "include");
  return layout;
}

class Search {
 public:
  /// Finds only what suits these.
  explicit Search(const Gpus& gpus) : gpus_(gpus) {}

  std::optional<ToolkitPaths> first_in(const std::vector<std::string>& places) {
    for (const std::string& place : places) {
      if (std::optional<ToolkitPaths> found = look_in(place)) return found;
    }
    return std::nullopt;
  }

  const std::vector<std::string>& too_old() const { return too_old_; }

 private:
  std::optional<ToolkitPaths> look_in(const fs::path& place) {
    // NVIDIA's installer has both layouts, and users know the flat one's paths.
    if (!is_there(place / "include/cuda_runtime_api.h")) {
      if (auto found = read(target_layout(place))) return found;
    }
    if (auto found = read(flat_layout(place))) return found;
    for (const fs::path& nvidia : wheel_folders(place)) {
      if (auto found = read(flat_layout(nvidia / "cu13"))) return found;
      if (auto found = read(split_layout(nvidia))) return found;
    }
    return std::nullopt;
  }

  /// `place` may be `nvidia` itself, a `site-packages`, or an environment.
  static Paths wheel_folders(const fs::path& place) {
    Paths folders = {place, place / "nvidia"};
    for (const fs::path& python : versions_in(place / "lib", "python3")) {
      for (const char* packages : {"site-packages", "dist-packages"})
        folders.push_back(python / packages / "nvidia");
    }
    return folders;
  }

  /// Only the name of this companion library tells NVRTC's minor version without loading it.
  static bool holds_old_nvrtc(const fs::path& folder) {
    const auto has = [&](int minor) {
      return is_there(folder / fmt::format("libnvrtc-builtins.so.12.{}", minor));
    };
    return std::ranges::any_of(std::array{0, 1, 2, 3}, has) &&
           std::ranges::none_of(std::array{4, 5, 6, 8, 9}, has);
  }

  std::optional<ToolkitPaths> read(const Layout& layout) {
    for (const Release& release : releases) {
      if (!release.misfit(gpus_).empty()) continue;
      for (const fs::path& folder : layout.libraries) {
        const std::string nvrtc = folder / release.library("libnvrtc");
        if (!is_there(nvrtc)) continue;
        if (release.major != 12 || !holds_old_nvrtc(folder))
          return with_parts(nvrtc, release, layout);
        too_old_.push_back(nvrtc);
      }
    }
    return std::nullopt;
  }

  static ToolkitPaths with_parts(const std::string& nvrtc, const Release& release,
                                 const Layout& layout) {
    const auto library = [&](const std::string& name) {
      Paths paths = layout.libraries;
      for (fs::path& path : paths) path /= name;
      return first_there(paths);
    };
    ToolkitPaths paths;
    paths.nvrtc = nvrtc;
    for (const fs::path& folder : layout.headers) {
      for (const fs::path& each : {folder, folder / "cccl"}) {
        if (is_there(each)) paths.include_dirs.push_back(each);
      }
    }
    paths.nvcc = first_there({layout.programs / "nvcc"});
    paths.tile_assembler = first_there({layout.programs / "tileiras"});
    paths.jit_link = library(release.library("libnvJitLink"));
    paths.device_runtime = library("libcudadevrt.a");
    return paths;
  }

  Gpus gpus_;
  std::vector<std::string> too_old_;
};

/// Zero if there is no driver. This does not start it, so a child of this process can still do so.
int version_of_driver(const std::string& library) {
  int version = 0;
  const auto ask = SharedLibrary(library).find<int(int*)>("cuDriverGetVersion");
  return ask != nullptr && ask(&version) == 0 ? version : 0;
}

}  // namespace

ToolkitPaths search_for_toolkit(const ToolkitClues& clues) {
  const std::vector<std::string> places = places_for(clues);
  Search any(Gpus{});
  const std::optional<ToolkitPaths> first = any.first_in(places);
  if (!first) {
    fail<CompileError>(
        "NVRTC was not found; looked for libnvrtc.so.13 and libnvrtc.so.12 under {}{}. Set "
        "KJIT_TOOLKIT or CUDA_HOME to a CUDA toolkit; the CPU device and prebuilt files need none",
        join(places), any.too_old().empty() ? "" : "; older than 12.4: " + join(any.too_old()));
  }
  Gpus gpus = clues.gpus;
  // Code that is compiled before the driver starts must load once it has.
  if (gpus.driver_version == 0 && !clues.driver.empty()) {
    const auto oldest = Search({.driver_version = releases.back().major * 1000}).first_in(places);
    if (!oldest || oldest->nvrtc == first->nvrtc) return *first;
    gpus.driver_version = version_of_driver(clues.driver);
  }
  return Search(gpus).first_in(places).value_or(*first);
}

std::string misfit_of(const ToolkitPaths& found, const ToolkitClues& clues) {
  for (const Release& release : releases) {
    const std::string misfit = release.misfit(clues.gpus);
    if (misfit.empty() || !found.nvrtc.ends_with(release.library("libnvrtc"))) continue;
    return fmt::format(
        "no CUDA toolkit suits this driver and GPU: {}. Install one from 12.4 to 12.9, or name it "
        "in KJIT_TOOLKIT; looked under {}",
        misfit, join(places_for(clues)));
  }
  return "";
}

}  // namespace kjit
