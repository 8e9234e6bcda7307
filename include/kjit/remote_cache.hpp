#pragma once

#include <chrono>
#include <string>

namespace kjit {

/// A Redis or Valkey server that machines share their compiles through.
struct RemoteCache {
  /// KJIT_REMOTE: `redis://[[user]:password@]host[:port][/database]`. Empty for none.
  std::string url{};
  /// KJIT_REMOTE_SECRET: authenticates the entries, which are code that gets run.
  std::string secret{};
  /// KJIT_REMOTE_UNSIGNED: with no secret, trusts whoever can write to the server.
  bool allow_unsigned = false;
  /// KJIT_REMOTE_PREFIX: starts every key.
  std::string prefix = "kjit:";
  /// KJIT_REMOTE_EXPIRY: how long an entry lives after its last use; 0 for ever.
  std::chrono::seconds expiry = std::chrono::days(30);
  /// KJIT_REMOTE_READONLY: writes nothing to the server.
  bool read_only = false;
  /// KJIT_REMOTE_TIMEOUT: how much delay the server may cause before kjit goes on without it.
  std::chrono::milliseconds timeout = std::chrono::seconds(1);
};

}  // namespace kjit
