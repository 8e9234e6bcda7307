#pragma once

#include <dirent.h>
#include <fcntl.h>

#include <cerrno>
#include <memory>

#include "support/file.hpp"

namespace kjit {

inline constexpr int folder_flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

/// Calls `visit(descriptor of the folder, name)` for each child of an open folder. Returns the
/// errno of a failure, or 0. Unlike std::filesystem, it holds no standard stream's number
/// meanwhile.
template <class Visit>
int for_each_child(Descriptor folder, Visit visit) {
  if (!folder) return errno;
  const auto close = [](DIR* open) { ::closedir(open); };
  const std::unique_ptr<DIR, decltype(close)> listing(::fdopendir(folder.get()), close);
  if (!listing) return errno;
  for (const int descriptor = folder.release();;) {
    errno = 0;
    const dirent* child = ::readdir(listing.get());
    if (child == nullptr) return errno;
    const std::string_view name = child->d_name;
    if (name != "." && name != "..") visit(descriptor, child->d_name);
  }
}

}  // namespace kjit
