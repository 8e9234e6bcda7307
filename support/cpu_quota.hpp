#pragma once

#include <optional>
#include <string>

namespace kjit {

/// The cores' worth of time that the process's control groups allow, rounded up: the least of its
/// own group's and of those above it, in either version of cgroups. Nothing if there is no limit.
/// `root` comes before each path that is read.
std::optional<unsigned> cpu_quota(const std::string& root = "");

}  // namespace kjit
