#pragma once

#include <unistd.h>

#include <future>
#include <string>

#include "cache/remote_server.hpp"

namespace kjit {

/// A lock on the server that we hold. It is renewed while this object lives, and otherwise expires.
/// Nothing here touches a lease that has passed to another holder.
class Lease {
 public:
  /// A lease outlives a holder that dies by at most this.
  static constexpr std::string_view milliseconds = "5000";
  /// Left by a holder with nothing to share, or each waiter would meet the same error in turn.
  static constexpr std::string_view no_result = "no result";

  struct Claim {
    RemoteServer* server;
    std::string name;
    /// What the key holds while it is ours.
    std::string token;
    std::chrono::milliseconds timeout;
  };

  /// The key has been set already.
  explicit Lease(Claim claim);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  /// Gives it up, except in a forked child.
  ~Lease();

  /// Whether the server has the result.
  void set_shared(bool is_shared) { is_shared_ = is_shared; }

 private:
  Claim claim_;
  pid_t holder_ = ::getpid();
  bool is_shared_ = false;
  /// Its end stops the renewals.
  std::promise<void> alive_;
};

}  // namespace kjit
