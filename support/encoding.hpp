#pragma once

// kjit's one binary encoding, for messages, cache payloads and keys.
//
//   number, enum, bool = its bytes, little-endian
//   string             = u64 length, bytes
//   list, map          = u64 count, items
//   optional           = bool, then the value if true
//   struct             = the members that its `fields` ties, in order
//
// A type that cannot have a `fields` member specialises Codec.

#include <bit>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "kjit/error.hpp"

namespace kjit {

static_assert(std::endian::native == std::endian::little);

/// The bytes are not an encoding of the type asked for.
class DecodeError : public Error {
 public:
  DecodeError() : Error("damaged or truncated data") {}
};

template <class T>
struct Codec;

class Encoder {
 public:
  template <class... T>
  void put(const T&... values) {
    (Codec<T>::write(*this, values), ...);
  }
  void raw(const void* data, std::size_t size) {
    bytes_.append(static_cast<const char*>(data), size);
  }
  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  template <class T>
  T get() {
    return Codec<T>::read(*this);
  }

  /// A struct of some outside format, as it lies in memory.
  template <class T>
  T get_bytes_as() {
    T value;
    std::memcpy(&value, raw(sizeof value).data(), sizeof value);
    return value;
  }

  std::string_view raw(std::uint64_t size) {
    if (size > rest_.size()) throw DecodeError();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

template <class T>
  requires std::is_arithmetic_v<T> || std::is_enum_v<T>
struct Codec<T> {
  static void write(Encoder& out, const T& value) { out.raw(&value, sizeof value); }
  static T read(Decoder& in) {
    if constexpr (std::is_same_v<T, bool>) {
      return in.raw(1)[0] != 0;
    } else {
      return in.get_bytes_as<T>();
    }
  }
};

template <class T>
  requires std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>
struct Codec<T> {
  static void write(Encoder& out, const T& text) {
    out.put(std::uint64_t{text.size()});
    out.raw(text.data(), text.size());
  }
  static T read(Decoder& in) { return T(in.raw(in.get<std::uint64_t>())); }
};

template <class T>
struct Codec<std::vector<T>> {
  static void write(Encoder& out, const std::vector<T>& items) {
    out.put(std::uint64_t{items.size()});
    for (const T& item : items) out.put(item);
  }
  static std::vector<T> read(Decoder& in) {
    std::vector<T> items;  // No reserve: the count may be damaged.
    for (auto left = in.get<std::uint64_t>(); left > 0; --left) items.push_back(in.get<T>());
    return items;
  }
};

template <class K, class V>
struct Codec<std::map<K, V>> {
  static void write(Encoder& out, const std::map<K, V>& items) {
    out.put(std::uint64_t{items.size()});
    for (const auto& [key, value] : items) out.put(key, value);
  }
  static std::map<K, V> read(Decoder& in) {
    std::map<K, V> items;
    for (auto left = in.get<std::uint64_t>(); left > 0; --left) {
      K key = in.get<K>();
      items.emplace(std::move(key), in.get<V>());
    }
    return items;
  }
};

template <class T>
struct Codec<std::optional<T>> {
  static void write(Encoder& out, const std::optional<T>& value) {
    out.put(value.has_value());
    if (value) out.put(*value);
  }
  static std::optional<T> read(Decoder& in) {
    return in.get<bool>() ? std::optional<T>(in.get<T>()) : std::nullopt;
  }
};

/// The Codec of a struct whose members `Fields::fields` ties.
template <class T, class Fields = T>
struct FieldsCodec {
  static void write(Encoder& out, const T& value) {
    std::apply([&](const auto&... member) { out.put(member...); }, Fields::fields(value));
  }
  static T read(Decoder& in) {
    T value;
    std::apply([&]<class... M>(M&... member) { ((member = in.get<M>()), ...); },
               Fields::fields(value));
    return value;
  }
};

template <class T>
  requires requires(T& value) { T::fields(value); }
struct Codec<T> : FieldsCodec<T> {};

template <class... T>
std::string encode(const T&... values) {
  Encoder out;
  out.put(values...);
  return out.take();
}

/// Throws DecodeError unless `bytes` is exactly one T.
template <class T>
T decode(std::string_view bytes) {
  Decoder in(bytes);
  T value = in.get<T>();
  if (!in.rest().empty()) throw DecodeError();
  return value;
}

}  // namespace kjit
