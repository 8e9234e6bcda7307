#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

namespace kjit {

using Macros = std::map<std::string, std::string>;

/// All that tuning tells launches apart by. Bundles hold these texts, and compare them with later
/// releases'.
struct LaunchClass {
  std::string types;
  std::string layouts;
  /// The `size_class` of each dimension of each array, and then of the launch's.
  std::vector<int> sizes;

  static auto fields(auto& self) { return std::tie(self.types, self.layouts, self.sizes); }
  friend auto operator<=>(const LaunchClass&, const LaunchClass&) = default;
};

/// What tuning chose for one class of launches.
struct Winner {
  /// As it was given to `Module::tune`, normalised.
  std::string kernel;
  /// A hash of the space, in hexadecimal.
  std::string space;
  /// The device's model.
  std::string device;
  bool is_gpu = false;
  LaunchClass launch;
  /// The value of each name in the space.
  Macros choice;
  /// The kernel that ran, with every template argument; and the macros that it was compiled with.
  std::string instance;
  Macros macros;

  static auto fields(auto& self) {
    return std::tie(self.kernel, self.space, self.device, self.is_gpu, self.launch, self.choice,
                    self.instance, self.macros);
  }
  friend auto operator<=>(const Winner&, const Winner&) = default;
};

/// Such as `TILE=16 UNROLL=4`.
inline std::string macros_text(const Macros& macros) {
  std::string text;
  for (const auto& [name, value] : macros)
    text.append(text.empty() ? "" : " ").append(name).append("=").append(value);
  return text;
}

}  // namespace kjit
