#pragma once

#include <string>

#include "cache/lock.hpp"
#include "support/unshared_descriptor.hpp"

// TCP, with a deadline on each step. Both functions throw std::system_error.
namespace kjit {

/// False if the time ran out before the socket was ready for `event`, as `poll` names it.
bool wait_for_socket(int socket, short event, Deadline deadline);

/// Gives `socket` a connection that does not block. False if the time ran out.
bool connect_to(const std::string& host, int port, Deadline deadline, UnsharedDescriptor& socket);

}  // namespace kjit
