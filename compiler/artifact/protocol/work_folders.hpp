#pragma once

// A worker runs other programs in temporary folders. Their paths all start with a prefix that the
// library chooses, so whichever of the two outlives an interrupted job can delete them.

#include <string>

namespace kjit {

/// The variable of the worker's environment that holds the prefix.
inline constexpr const char* work_prefix_variable = "KJIT_WORK_PREFIX";

/// One that no other worker has, in TMPDIR unless that would mean something special to a shell.
std::string new_work_prefix();

/// Deletes this user's folders whose paths start with `prefix`, even while programs write in them.
void remove_work_folders(const std::string& prefix) noexcept;

}  // namespace kjit
