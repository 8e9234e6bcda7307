#pragma once

// The fields that format 2's sections are made of. The reader and the writer have the same
// functions, so that one description of a section serves both.

#include <algorithm>
#include <array>

#include "compiler/artifact/bundle/bundle.hpp"
#include "compiler/artifact/bundle/compression.hpp"
#include "support/numbers.hpp"

namespace kjit::format2 {

using Names = std::map<std::string, std::string>;

inline constexpr std::array type_kinds = {
    DType::Kind::none,           DType::Kind::boolean,
    DType::Kind::signed_integer, DType::Kind::unsigned_integer,
    DType::Kind::floating,       DType::Kind::bfloat,
    DType::Kind::complex,        DType::Kind::opaque,
    DType::Kind::fp8_e4m3,       DType::Kind::fp8_e5m2};

class FieldReader {
 public:
  explicit FieldReader(std::string_view contents) : in_(contents) {}

  bool is_at_end() const { return in_.rest().empty(); }

  void flag(bool& value) { value = in_.get<bool>(); }
  void i32(auto& value) { value = in_.get<std::int32_t>(); }
  void u32(auto& value) { value = in_.get<std::uint32_t>(); }
  void u64(auto& value) { value = in_.get<std::uint64_t>(); }
  void text(std::string& value) { value = in_.get<std::string>(); }
  void names(Names& value) { value = in_.get<Names>(); }

  void choice(auto& value, const auto& table) {
    const auto number = in_.get<std::uint8_t>();
    if (number >= table.size()) throw DecodeError();
    value = table[number];
  }

  void type(DType& value) {
    DType::Kind kind{};
    choice(kind, type_kinds);
    const auto size = in_.get<std::uint32_t>();
    const auto alignment = in_.get<std::uint32_t>();
    const auto rows = in_.get<std::int32_t>();
    const auto columns = in_.get<std::int32_t>();
    if (kind == DType::Kind::none) return;
    value =
        kind == DType::Kind::opaque ? DType::opaque(size, alignment) : DType::number(kind, size);
    if (rows != 0 || columns != 0)
      value = rows == 0 ? DType::vector(value, columns) : DType::matrix(value, rows, columns);
  }

  template <class T>
  void list(std::vector<T>& items, auto read_item) {
    constexpr int deepest = 1000;  // Past any real pack, and short of any stack's end.
    if (++depth_ > deepest) throw DecodeError();
    for (auto left = in_.get<std::uint64_t>(); left > 0; --left) read_item(items.emplace_back());
    --depth_;
  }

  void binaries(std::vector<Artifact>& artifacts) {
    std::vector<std::uint64_t> sizes(artifacts.size());
    for (std::uint64_t& size : sizes) u64(size);
    std::vector<std::string> parts = decompress_together(in_.get<std::string_view>(), sizes);
    for (std::size_t i = 0; i < parts.size(); ++i) artifacts[i].binary = std::move(parts[i]);
  }

 private:
  Decoder in_;
  int depth_ = 0;
};

class FieldWriter {
 public:
  std::string take() { return out_.take(); }
  bool has_written_fp8() const { return has_written_fp8_; }

  void flag(bool value) { out_.put(value); }
  void i32(std::int32_t value) { out_.put(value); }
  void u32(std::uint32_t value) { out_.put(value); }
  void u64(std::uint64_t value) { out_.put(value); }
  void text(const std::string& value) { out_.put(value); }
  void names(const Names& value) { out_.put(value); }

  void choice(auto value, const auto& table) {
    const auto found = std::ranges::find(table, value);
    if (found == table.end()) throw UnsupportedError("bundle format 2 cannot describe this kernel");
    out_.put(static_cast<std::uint8_t>(found - table.begin()));
  }

  void type(DType value) {
    const DType first = value.has_components() ? value.component() : value;
    choice(first.kind(), type_kinds);
    has_written_fp8_ |= is_fp8(first);
    u32(static_cast<std::uint32_t>(first.size()));
    u32(static_cast<std::uint32_t>(first.alignment()));
    i32(value.rows());
    i32(value.columns());
  }

  template <class T>
  void list(const std::vector<T>& items, auto write_item) {
    u64(items.size());
    for (const T& item : items) write_item(item);
  }

  void binaries(const std::vector<Artifact>& artifacts) {
    std::vector<std::string_view> parts;
    for (const Artifact& artifact : artifacts) {
      u64(artifact.binary.size());
      parts.emplace_back(artifact.binary);
    }
    text(compress_together(parts));
  }

 private:
  Encoder out_;
  bool has_written_fp8_ = false;
};

}  // namespace kjit::format2
