#pragma once

// The tier that machines share. It holds the same entries and manifests as a folder does.
//
//   PREFIX KEY          = HMAC-SHA-256 of the entry (32 zeros with no secret), entry
//   PREFIX "lease:" KEY = its holder's random token, or "no result"
//
// An entry holds its key, so one cannot be passed off as another.

#include <optional>

#include "cache/lease.hpp"
#include "cache/remote_settings.hpp"
#include "cache/store.hpp"

namespace kjit {

/// One job's dealings with the remote cache. With none set, it finds and keeps nothing. Like every
/// tier it is only an optimisation, and does not throw for a fault.
class RemoteJob {
 public:
  explicit RemoteJob(const Digest& job_key, Shelf shelf = Shelf::compiled);

  /// Whether there is a server that takes new entries.
  bool is_writable() const { return server_ != nullptr && !settings_.read_only; }

  std::optional<Store::Hit> find(Store::Observe observe) const;

  /// Asks `is_made` at least once, and until it is or no other machine is compiling the job. If it
  /// is not, the caller should compile, and other machines wait while this object lives.
  void take_turn(Deadline deadline, FunctionRef<bool()> is_made);

  void add(const Candidate& candidate, const Entry& result);

 private:
  /// Takes the lease if it can. True only if another's compile is worth waiting for.
  bool claim_or_must_wait();
  SharedEntry load(const Digest& key) const;
  bool save(const Digest& key, const Entry& entry) const;
  std::optional<RedisReply> call(const RedisCommand& command) const;
  std::string name_of(const Digest& key) const { return settings_.prefix + key.hex(); }
  std::string lease_name() const { return settings_.prefix + "lease:" + key_.hex(); }

  Digest key_;
  RemoteSettings settings_;
  RemoteServer* server_ = nullptr;
  std::optional<Lease> lease_;
};

}  // namespace kjit
