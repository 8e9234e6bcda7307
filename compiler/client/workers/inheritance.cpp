#include "compiler/client/workers/inheritance.hpp"

#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "support/quantity.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

rlim_t soft_limit(int resource) {
  rlimit now{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(resource, &now);
  return now.rlim_cur;
}

}  // namespace

Inheritance::Inheritance() : numbers_{::getuid(), ::geteuid(), ::getgid(), ::getegid()} {
  std::vector<gid_t> groups(static_cast<std::size_t>(std::max(::getgroups(0, nullptr), 0)));
  if (::getgroups(static_cast<int>(groups.size()), groups.data()) > 0)
    numbers_.insert(numbers_.end(), groups.begin(), groups.end());

  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> capabilities{};
  ::syscall(SYS_capget, &header, capabilities.data());
  for (const auto& part : capabilities) numbers_.push_back(part.permitted);

  struct stat root{};
  ::stat("/", &root);
  numbers_.insert(numbers_.end(), {root.st_dev, root.st_ino});
  for (const int resource : {RLIMIT_AS, RLIMIT_DATA, RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_NPROC})
    numbers_.push_back(soft_limit(resource));
}

std::string limits_in_force(bool with_processes) {
  std::vector<std::string> found;
  if (const rlim_t count = soft_limit(RLIMIT_NPROC); with_processes && count != RLIM_INFINITY)
    found.push_back(fmt::format("{} processes and threads (RLIMIT_NPROC)", count));
  for (const auto& [resource, name] : {std::pair(RLIMIT_AS, "address space (RLIMIT_AS)"),
                                       {RLIMIT_DATA, "data (RLIMIT_DATA)"},
                                       {RLIMIT_FSIZE, "file size (RLIMIT_FSIZE)"}}) {
    if (const rlim_t bytes = soft_limit(resource); bytes != RLIM_INFINITY)
      found.push_back(fmt::format("{} of {}", format_size(bytes), name));
  }
  if (const rlim_t seconds = soft_limit(RLIMIT_CPU); seconds != RLIM_INFINITY)
    found.push_back(fmt::format("{} s of processor time (RLIMIT_CPU)", seconds));
  return found.empty() ? "" : "; this program limits kjit-worker to " + join(found);
}

}  // namespace kjit
