#include "cache/lease.hpp"

#include "support/threads.hpp"

namespace kjit {
namespace {

constexpr std::chrono::seconds time_between_renewals(1);

/// Runs `verb KEY arguments...` if the lease's key still holds our token.
void call_if_ours(const Lease::Claim& claim, std::string_view verb, const RedisCommand& arguments) {
  constexpr std::string_view script =
      "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call(ARGV[2], KEYS[1], unpack(ARGV, 3)) "
      "end";
  const auto completed = [&](RedisCommand command) {
    command.insert(command.end(), arguments.begin(), arguments.end());
    return command;
  };
  const auto reply = claim.server->ask(
      completed({"EVAL", script, "1", claim.name, claim.token, verb}), claim.timeout);
  if (!reply || reply->kind != RedisReply::Kind::error) return;
  // This user may run no scripts. The lease could pass on between these two calls.
  const auto holder = claim.server->call({"GET", claim.name}, claim.timeout);
  if (holder && holder->text == claim.token)
    claim.server->call(completed({verb, claim.name}), claim.timeout);
}

}  // namespace

Lease::Lease(Claim claim) : claim_(std::move(claim)) {
  start_background_thread([ended = alive_.get_future().share(), ours = claim_] {
    while (ended.wait_for(time_between_renewals) == std::future_status::timeout)
      call_if_ours(ours, "PEXPIRE", {milliseconds});
  });
}

Lease::~Lease() {
  if (::getpid() != holder_) return;
  try {
    if (is_shared_) {
      call_if_ours(claim_, "DEL", {});
    } else {
      call_if_ours(claim_, "SET", {no_result, "PX", milliseconds});
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it will expire.
  }
}

}  // namespace kjit
