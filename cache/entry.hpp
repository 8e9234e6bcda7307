#pragma once

// One cache file. Later releases must still read version 1. Encodings are support/encoding.hpp's.
//
//   entry    = header, label, sections
//   header   = "kjit-ent", u32 version, u32 label size, u64 sections size,
//              key, checksum of label, checksum of sections            (72 bytes; each hash is 16)
//   label    = u8 kind, string name, string target, u64 microseconds
//   sections = map of string to string
//
// The label has its own checksum, so that a listing need not read the rest.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "support/file.hpp"
#include "support/hash.hpp"

namespace kjit {

struct Label {
  enum class Kind : std::uint8_t {
    binary,        ///< Code for a device.
    intermediate,  ///< Any other result of a compiler.
    manifest,      ///< Leads to results, by the headers that they read.
    tuning,        ///< What a tuner chose.
  };

  Kind kind = Kind::intermediate;
  std::string name;
  std::string target;
  /// How long the result took to make.
  std::uint64_t microseconds = 0;

  static auto fields(auto& self) {
    return std::tie(self.kind, self.name, self.target, self.microseconds);
  }
};

struct Entry {
  Label label;
  std::map<std::string, std::string> sections;

  /// Empty where there is no such section.
  std::string_view section(const std::string& name) const {
    const auto found = sections.find(name);
    return found != sections.end() ? found->second : std::string_view();
  }

  /// A section, decoded; a default T where it is missing or is no T.
  template <class T>
  T decoded(const std::string& name) const try {
    return sections.contains(name) ? decode<T>(section(name)) : T();
  } catch (const DecodeError&) {
    return T();
  }
};

std::string write_entry(const Digest& key, const Entry& entry);

/// Nothing unless `bytes` is a whole, undamaged entry for `key`.
std::optional<Entry> read_entry(const Digest& key, std::string_view bytes);

/// The same for a file, which is not read whole unless its header is right. Throws FileError.
std::optional<Entry> read_entry(const Digest& key, const InputFile& file);

/// Nothing unless the file starts with an undamaged label for `key`. Throws FileError.
std::optional<Label> read_label(const Digest& key, const InputFile& file);

}  // namespace kjit
