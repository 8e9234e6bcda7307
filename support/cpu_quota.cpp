#include "support/cpu_quota.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <limits>
#include <vector>

#include "support/text.hpp"

namespace kjit {
namespace {

constexpr unsigned no_quota = std::numeric_limits<unsigned>::max();

bool lists_cpu(std::string_view controllers) {
  return std::ranges::count(split(controllers, ','), "cpu") > 0;
}

/// The process's group in version 2, or in the hierarchy of version 1 that limits the CPU.
std::optional<std::string> own_group(const std::string& root, bool is_version_2) {
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(file, number, ':') &&
                                              std::getline(file, controllers, ':') &&
                                              std::getline(file, path);) {
    if (is_version_2 ? number == "0" : lists_cpu(controllers)) return path;
  }
  return std::nullopt;
}

/// mountinfo writes a space as `\040`.
std::string without_octal_escapes(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    auto code = static_cast<unsigned char>(text[i]);
    if (code == '\\' && i + 3 < text.size()) {
      std::from_chars(&text[i + 1], &text[i + 1] + 3, code, 8);
      i += 3;
    }
    plain += static_cast<char>(code);
  }
  return plain;
}

/// With no limit, version 2 has `max` for the time, and version 1 has -1.
unsigned quota_of_group(const std::filesystem::path& folder, bool is_version_2) {
  std::int64_t time = 0;
  std::int64_t period = 0;
  if (is_version_2) {
    std::ifstream(folder / "cpu.max") >> time >> period;
  } else {
    std::ifstream(folder / "cpu.cfs_quota_us") >> time;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (time <= 0 || period <= 0) return no_quota;
  return static_cast<unsigned>(std::min<std::int64_t>(((time - 1) / period) + 1, no_quota));
}

/// Of a line of mountinfo: `id parent device top place options [tags] - type source options`.
unsigned quota_in_mount(const std::string& root, std::string_view line) {
  const std::vector<std::string_view> fields = split(line, ' ');
  const auto dash = std::ranges::find(fields, "-");
  if (dash - fields.begin() < 6 || fields.end() - dash < 3) return no_quota;
  const bool is_version_2 = dash[1] == "cgroup2";
  if (!is_version_2 && (dash[1] != "cgroup" || !lists_cpu(fields.back()))) return no_quota;
  const std::optional<std::string> group = own_group(root, is_version_2);
  if (!group) return no_quota;

  // A container sees only the part of the hierarchy from `top` down.
  const std::filesystem::path below =
      std::filesystem::path(*group).lexically_relative(without_octal_escapes(fields[3]));
  if (below.empty() || *below.begin() == "..") return no_quota;
  std::filesystem::path folder = root + without_octal_escapes(fields[4]);
  unsigned least = quota_of_group(folder, is_version_2);
  for (const std::filesystem::path& name : below)
    least = std::min(least, quota_of_group(folder /= name, is_version_2));
  return least;
}

}  // namespace

std::optional<unsigned> cpu_quota(const std::string& root) {
  unsigned least = no_quota;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);)
    least = std::min(least, quota_in_mount(root, line));
  return least != no_quota ? std::optional(least) : std::nullopt;
}

}  // namespace kjit
