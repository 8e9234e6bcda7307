#include "compiler/client/workers/process_memory.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <sstream>

#include "support/folder_listing.hpp"

namespace kjit {

std::uint64_t memory_of_process(pid_t pid) {
  const Descriptor file(::open(fmt::format("/proc/{}/statm", pid).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 256> text{};
  if (!file || ::read(file.get(), text.data(), text.size() - 1) <= 0) return 0;
  std::uint64_t all = 0;
  std::uint64_t resident = 0;
  std::uint64_t of_files = 0;
  std::istringstream pages(text.data());
  pages.imbue(std::locale::classic());
  pages >> all >> resident >> of_files;
  return (resident - std::min(of_files, resident)) * static_cast<std::uint64_t>(::getpagesize());
}

std::uint64_t memory_of_group(pid_t group) {
  std::uint64_t bytes = 0;
  for_each_child(Descriptor(::open("/proc", folder_flags)), [&](int, std::string_view name) {
    pid_t pid = 0;
    std::from_chars(name.data(), name.data() + name.size(), pid);
    if (pid > 0 && ::getpgid(pid) == group) bytes += memory_of_process(pid);
  });
  return bytes;
}

}  // namespace kjit
