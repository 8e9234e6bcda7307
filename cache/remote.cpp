#include "cache/remote.hpp"

#include <random>
#include <thread>

#include "cache/signing.hpp"
#include "support/log.hpp"

namespace kjit {
namespace {

using namespace std::chrono_literals;

bool is_authentic(std::string_view value, const std::string& secret) {
  return value.size() >= tag_size &&
         (secret.empty() || is_tag_of(value.substr(0, tag_size), value.substr(tag_size), secret));
}

}  // namespace

RemoteJob::RemoteJob(const Digest& job_key, Shelf shelf) : key_(job_key) {
  try {
    std::optional<RemoteSettings> settings = remote_settings();
    if (!settings) return;
    settings_ = std::move(*settings);
    if (shelf == Shelf::tuned) settings_.expiry = {};
    server_ = &RemoteServer::at(settings_.address);
  } catch (const Error& error) {
    warn_once("KJIT_REMOTE", fmt::format("KJIT_REMOTE is not used: {}", error.what()));
  }
}

std::optional<RedisReply> RemoteJob::call(const RedisCommand& command) const {
  return server_->call(command, settings_.timeout);
}

SharedEntry RemoteJob::load(const Digest& key) const {
  const auto reply = call({"GET", name_of(key)});
  if (!reply || reply->kind == RedisReply::Kind::nil) return nullptr;
  std::optional<Entry> entry;
  if (is_authentic(reply->text, settings_.secret))
    entry = read_entry(key, std::string_view(reply->text).substr(tag_size));
  if (!entry) {
    server_->warn("holds an entry that is damaged, or was not signed with this secret");
    return nullptr;
  }
  if (!settings_.read_only && settings_.expiry > 0s)
    call({"EXPIRE", name_of(key), std::to_string(settings_.expiry.count())});
  return std::make_shared<const Entry>(std::move(*entry));
}

bool RemoteJob::save(const Digest& key, const Entry& entry) const {
  const std::string bytes = write_entry(key, entry);
  const std::string value =
      (settings_.secret.empty() ? std::string(tag_size, '\0') : tag_of(bytes, settings_.secret)) +
      bytes;
  if (settings_.expiry == 0s) return call({"SET", name_of(key), value}).has_value();
  return call({"SET", name_of(key), value, "EX", std::to_string(settings_.expiry.count())})
      .has_value();
}

std::optional<Store::Hit> RemoteJob::find(Store::Observe observe) const {
  if (server_ == nullptr) return std::nullopt;
  return follow(key_, load(key_), observe, [&](const Digest& key) { return load(key); });
}

bool RemoteJob::claim_or_must_wait() {
  if (!settings_.read_only) {
    std::random_device random;
    std::string token = hash_fields(random(), random(), random(), random()).hex();
    const auto taken = call({"SET", lease_name(), token, "NX", "PX", Lease::milliseconds});
    if (!taken) return false;
    if (taken->kind != RedisReply::Kind::nil) {
      lease_.emplace(Lease::Claim{server_, lease_name(), std::move(token), settings_.timeout});
      return false;
    }
  }
  constexpr long long never_expires = -1;
  constexpr long long is_gone = -2;
  const auto left = call({"PTTL", lease_name()});
  if (!left || left->number == never_expires || (left->number == is_gone && settings_.read_only))
    return false;
  const auto holder = call({"GET", lease_name()});
  return holder && holder->text != Lease::no_result;
}

void RemoteJob::take_turn(Deadline deadline, FunctionRef<bool()> is_made) {
  for (auto pause = 10ms; !is_made() && server_ != nullptr;
       pause = std::min(pause * 3 / 2, 250ms)) {
    if (!claim_or_must_wait()) {
      const bool was_made = is_made();  // The last holder may have finished since we looked.
      if (lease_) lease_->set_shared(was_made);
      return;
    }
    if (std::chrono::steady_clock::now() >= deadline)
      return log(LogLevel::info,
                 "gave up waiting for another machine's compile of the same source");
    const LongWait waiting;
    std::this_thread::sleep_for(pause);
  }
}

void RemoteJob::add(const Candidate& candidate, const Entry& result) {
  if (!is_writable()) return;
  const bool is_shared = save(result_key(key_, candidate), result) &&
                         (candidate.is_unconditional() ||
                          save(key_, with_candidate(load(key_), candidate, result.label)));
  if (lease_) lease_->set_shared(is_shared);
}

}  // namespace kjit
