#include "support/standard_numbers.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

namespace kjit {
namespace {

constinit Mutex filling_standard_numbers;

}  // namespace

StandardNumbersTaken::StandardNumbersTaken() : lock_(filling_standard_numbers) {
  // Reading or writing a descriptor of O_PATH fails just as a closed one does.
  int filler = -1;
  while ((filler = ::open("/", O_PATH | O_CLOEXEC)) >= 0 && filler <= STDERR_FILENO)
    is_filled_.at(static_cast<std::size_t>(filler)) = true;
  if (filler >= 0) ::close(filler);
  if (is_filled_ == decltype(is_filled_){}) lock_.unlock();
}

StandardNumbersTaken::~StandardNumbersTaken() {
  const int before = errno;
  for (int number = 0; number <= STDERR_FILENO; ++number) {
    // The program may have put a stream there meanwhile, with dup2.
    if (is_filled_.at(static_cast<std::size_t>(number)) && (::fcntl(number, F_GETFL) & O_PATH) != 0)
      ::close(number);
  }
  errno = before;
}

}  // namespace kjit
