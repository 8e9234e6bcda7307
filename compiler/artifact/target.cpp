#include "compiler/artifact/target.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

bool is_tegra(int architecture) {
  return std::ranges::count(std::array{53, 62, 72, 87, 101, 110}, architecture) > 0;
}

}  // namespace

Target::Target(std::string_view name) {
  if (name == "cpu") return;
  kind_ = name.starts_with("sm_") ? Kind::cubin : Kind::ptx;
  std::string_view rest = name.substr(name.find('_') + 1);
  if (rest.ends_with('a') || rest.ends_with('f')) {
    suffix_ = rest.back();
    rest.remove_suffix(1);
  }
  std::from_chars(rest.data(), rest.data() + rest.size(), architecture_);
  if (architecture_ < 10 || this->name() != name) {
    fail<ArgumentError>("'{}' is not a target: write cpu, or one like sm_90, sm_90a or compute_80",
                        printable(name));
  }
}

std::string Target::name() const {
  if (kind_ == Kind::cpu) return "cpu";
  std::string text = fmt::format("{}_{}", kind_ == Kind::cubin ? "sm" : "compute", architecture_);
  if (suffix_ != 0) text += suffix_;
  return text;
}

bool takes_cubin(int capability, int architecture) {
  if (is_tegra(capability) || is_tegra(architecture)) return architecture == capability;
  return architecture <= capability && architecture / 10 == capability / 10;
}

std::optional<Target> best_target(int capability, std::span<const int> supported) {
  int cubin = 0;
  int ptx = 0;
  for (const int architecture : supported) {
    if (takes_cubin(capability, architecture)) cubin = std::max(cubin, architecture);
    // A driver may not know a Tegra's number: 10.1 became 11.0 in CUDA 13.
    if (architecture <= capability && !is_tegra(architecture)) ptx = std::max(ptx, architecture);
  }
  if (cubin != 0) return Target(fmt::format("sm_{}", cubin));
  if (ptx != 0) return Target(fmt::format("compute_{}", ptx));
  return std::nullopt;
}

Target as_kind(const Target& target, Target::Kind kind) {
  const std::string name = target.name();
  return Target((kind == Target::Kind::ptx ? "compute" : "sm") + name.substr(name.find('_')));
}

Target link_target(const Target& plain, std::span<const Target> parts) {
  for (const char suffix : {'a', 'f'}) {
    if (std::ranges::count(parts, suffix, &Target::suffix) > 0)
      return Target(plain.name() + suffix);
  }
  return plain;
}

std::vector<std::string> names_of(std::span<const Target> targets) {
  std::vector<std::string> names;
  for (const Target& target : targets) {
    if (std::ranges::count(names, target.name()) == 0) names.push_back(target.name());
  }
  return names;
}

}  // namespace kjit
