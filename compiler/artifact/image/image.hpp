#pragma once

// Prebuilt GPU code. The driver takes an image with no length, so every one is checked here first.
// The readers throw LoadError, and trust no byte.

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/artifact/artifact.hpp"
#include "kjit/target.hpp"

namespace kjit {

/// What a kernel asks of its launches, and the driver enforces but does not tell.
struct LaunchDemands {
  /// The one block that it takes, from `.reqntid`; zeros if any will do.
  std::array<std::uint32_t, 3> threads{};
  /// From `.maxclusterrank`; 0 if it sets no limit.
  std::uint32_t most_cluster_blocks = 0;
  /// From `.blocksareclusters`: the driver takes the grid's size in clusters, not in blocks.
  bool grid_counts_clusters = false;
};

/// One cubin, or one PTX module.
struct Image {
  struct Kernel {
    std::string symbol;
    /// The size of each parameter.
    std::vector<std::size_t> sizes;
    /// For each thread; 0 in PTX, which leaves that to the driver.
    int registers = 0;
    LaunchDemands demands{};
  };

  Target target{"cpu"};
  /// 85 for PTX 8.5; 0 for a cubin.
  int ptx_version = 0;
  std::vector<Kernel> kernels;
  std::vector<Variable> variables;
  std::string bytes;
};

/// The code of one source file, for each of its targets.
struct CodeUnit {
  std::vector<Image> images{};
  /// What only the linker can read: LTO IR, a fatbin with some, or an archive. Else empty.
  std::string for_linker{};
  /// The targets in that, if they are known.
  std::vector<Target> link_targets{};
  bool has_lto = false;
};

enum class ImageFormat { unknown, ptx, cubin, fatbin, lto, object, archive };

/// By the first bytes alone.
ImageFormat format_of(std::string_view bytes);

/// There are several only in a file or an object that holds several fatbins.
std::vector<CodeUnit> read_units(std::string_view bytes);

/// The images of all the units. LTO IR holds none, and an archive's are not read.
std::vector<Image> read_images(std::string_view bytes);

/// Whether it is LTO IR, or holds some.
bool holds_lto(std::string_view bytes);

/// False for a cubin that is a whole program, which the linker passes over in silence.
bool is_linkable(const Image& image);

/// Whether code for `target` runs on a GPU of `capability` (90 for 9.0).
bool runs_on(const Target& target, int capability);

/// The code to load: the newest cubin that runs, else the newest such PTX; nothing if none does.
std::optional<Target> best_held(const std::vector<Target>& targets, int capability);

/// The name by which users know a symbol: demangled, and normalised.
std::string name_of_symbol(const std::string& symbol);

/// Describes each kernel as far as the image allows: sizes, and types where the symbol is mangled.
std::vector<EntryPoint> entry_points(const Image& image);

/// Nothing for a variable of the compiler's own making, or of a library's.
std::optional<Variable> users_variable(const std::string& symbol);

}  // namespace kjit
