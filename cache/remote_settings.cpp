#include "cache/remote_settings.hpp"

#include <algorithm>
#include <charconv>

#include "cache/signing.hpp"
#include "support/fail.hpp"
#include "support/settings.hpp"
#include "support/shared_setting.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

using ChosenRemote = SharedSetting<std::optional<RemoteCache>>;

[[noreturn]] void refuse_url(const char* reason) {
  fail<ArgumentError>(
      "the remote cache's URL {}; write redis://[[user]:password@]host[:port][/database]", reason);
}

std::optional<int> number_in(std::string_view text, int most, int base = 10) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  const bool fits =
      error == std::errc() && end == text.data() + text.size() && value >= 0 && value <= most;
  return fits ? std::optional(value) : std::nullopt;
}

/// A `%` that starts no escape stands for itself.
std::string percent_decoded(std::string_view text) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto escaped = text[i] == '%' && i + 2 < text.size()
                             ? number_in(text.substr(i + 1, 2), 255, 16)
                             : std::nullopt;
    bytes += escaped ? static_cast<char>(*escaped) : text[i];
    if (escaped) i += 2;
  }
  return bytes;
}

RemoteCache from_environment() {
  RemoteCache remote{settings::remote_url.get(), settings::remote_secret.get()};
  if (remote.url.empty()) return remote;
  remote.allow_unsigned = settings::remote_is_unsigned.get();
  remote.read_only = settings::remote_is_read_only.get();
  remote.prefix = settings::remote_prefix.get();
  remote.expiry = std::chrono::ceil<std::chrono::seconds>(settings::remote_expiry.get());
  remote.timeout = settings::remote_timeout.get();
  return remote;
}

std::optional<RemoteSettings> checked(const RemoteCache& remote) {
  if (remote.url.empty()) return std::nullopt;
  RemoteSettings settings{remote, parse_redis_url(remote.url)};
  if (remote.secret.empty() && !remote.allow_unsigned) {
    fail<ArgumentError>(
        "the remote cache holds code that gets run, and needs a secret; set KJIT_REMOTE_SECRET, or "
        "KJIT_REMOTE_UNSIGNED=1 to trust all who can write to the server");
  }
  if (remote.timeout.count() <= 0 || remote.expiry.count() < 0)
    fail<ArgumentError>("the remote cache's timeout must be positive, and its expiry not negative");
  if (!remote.secret.empty()) tag_of("a trial, so that no job meets the failure", remote.secret);
  settings.timeout = std::min<std::chrono::milliseconds>(remote.timeout, std::chrono::hours(1));
  return settings;
}

}  // namespace

RedisAddress parse_redis_url(std::string_view url) {
  url = trimmed(url);
  if (url.starts_with("rediss://")) refuse_url("asks for TLS, which needs a tunnel");
  if (!url.starts_with("redis://") && !url.starts_with("valkey://"))
    refuse_url("has no known scheme");
  url.remove_prefix(url.find("://") + 3);

  RedisAddress address;
  if (const std::size_t at = url.rfind('@'); at != std::string_view::npos) {
    const std::size_t colon = url.substr(0, at).find(':');
    const std::size_t password = colon == std::string_view::npos ? 0 : colon + 1;
    if (password != 0) address.user = percent_decoded(url.substr(0, colon));
    address.password = percent_decoded(url.substr(password, at - password));
    url.remove_prefix(at + 1);
  }
  if (const std::size_t slash = url.find('/'); slash != std::string_view::npos) {
    const auto database = slash + 1 == url.size() ? 0 : number_in(url.substr(slash + 1), 1 << 30);
    if (!database) refuse_url("has a database that is no number");
    address.database = *database;
    url = url.substr(0, slash);
  }
  if (const std::size_t colon = url.rfind(':');
      colon != std::string_view::npos && !url.ends_with(']')) {
    address.port = number_in(url.substr(colon + 1), 65535).value_or(0);
    if (address.port == 0) refuse_url("has no valid port");
    url = url.substr(0, colon);
  }
  const bool is_ipv6 = url.starts_with('[') && url.ends_with(']');
  address.host = is_ipv6 ? url.substr(1, url.size() - 2) : url;
  if (address.host.empty() || !std::ranges::all_of(address.host, [&](char c) {
        return is_identifier_character(c) || c == '.' || c == '-' || (is_ipv6 && c == ':');
      }))
    refuse_url("has no valid host");
  return address;
}

std::optional<RemoteSettings> remote_settings() {
  const std::optional<RemoteCache> chosen = ChosenRemote::get();
  return checked(chosen ? *chosen : from_environment());
}

void choose_remote(std::optional<RemoteCache> remote) {
  if (remote) checked(*remote);
  ChosenRemote::set(std::move(remote));
}

}  // namespace kjit
