#include "npy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <kjit/error.hpp>
#include <memory>
#include <optional>
#include <span>
#include <system_error>

#include "output.hpp"

namespace tools {
namespace {

static_assert(std::endian::native == std::endian::little);

using Kind = kjit::DType::Kind;
using Bytes = std::vector<std::byte>;

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::array letters = {std::pair('b', Kind::boolean), std::pair('i', Kind::signed_integer),
                                std::pair('u', Kind::unsigned_integer),
                                std::pair('f', Kind::floating), std::pair('c', Kind::complex)};

[[noreturn]] void refuse(const std::string& cause) { throw kjit::LoadError(cause); }

std::string_view text_of(const Bytes& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

struct Header {
  std::string descr;
  bool fortran_order = false;
  Extents shape;
};

class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    std::optional<std::string> descr;
    std::optional<bool> fortran_order;
    std::optional<Extents> shape;
    expect("{");
    items_until("}", [&] {
      const std::string key = quoted();
      expect(":");
      if (key == "descr") {
        if (take("["))
          refuse("it holds a structured array; save each field as an array of its own");
        descr = quoted();
      } else if (key == "fortran_order") {
        fortran_order = take("True");
        if (!*fortran_order && !take("False")) malformed("True or False");
      } else if (key == "shape") {
        shape = tuple();
      } else {
        refuse(fmt::format("its header has the unknown key '{}'", escaped(key.substr(0, 40))));
      }
    });
    skip_space();
    if (!rest_.empty()) malformed("the end");
    if (!descr || !fortran_order || !shape)
      refuse("its header lacks one of 'descr', 'fortran_order' and 'shape'");
    return {*descr, *fortran_order, *shape};
  }

 private:
  [[noreturn]] void malformed(std::string_view wanted) const {
    refuse(fmt::format("its header is malformed: expected {} at \"{}\"", wanted,
                       escaped(rest_.substr(0, 20))));
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool take(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) malformed(fmt::format("'{}'", token));
  }

  template <class Item>
  void items_until(std::string_view closer, Item item) {
    while (!take(closer)) {
      item();
      if (!take(",")) return expect(closer);
    }
  }

  std::string quoted() {
    const char quote = take("\"") ? '"' : '\'';
    if (quote == '\'' && !take("'")) malformed("a string");
    const std::size_t end = rest_.find(quote);
    if (end == std::string_view::npos) malformed("a closing quote");
    std::string text(rest_.substr(0, end));
    rest_.remove_prefix(end + 1);
    return text;
  }

  Extents tuple() {
    Extents extents;
    expect("(");
    items_until(")", [&] {
      std::int64_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc() || extent < 0) malformed("an extent from 0 to 2^63 - 1");
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      take("L");  // As Python 2 wrote long integers.
      extents.push_back(extent);
    });
    return extents;
  }

  std::string_view rest_;
};

kjit::DType type_of(std::string_view descr) {
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  if (code.starts_with('O'))
    refuse("it holds Python objects; convert them to numbers with astype before saving");
  for (const auto& [letter, kind] : letters) {
    for (const std::size_t size : {1U, 2U, 4U, 8U, 16U}) {
      try {
        if (code == fmt::format("{}{}", letter, size)) return kjit::DType::number(kind, size);
      } catch (const kjit::ArgumentError&) {
        break;
      }
    }
  }
  refuse(
      fmt::format("its element type '{}' is not supported; use bool, an integer, float16, "
                  "float32, float64, complex64 or complex128",
                  escaped(descr.substr(0, 40))));
}

std::size_t size_in_bytes(const NpyArray& array) {
  auto size = static_cast<std::int64_t>(array.type.size());
  for (const std::int64_t extent : array.shape) {
    if (__builtin_mul_overflow(size, extent, &size))
      refuse(
          fmt::format("its shape [{}] is too large for any memory", fmt::join(array.shape, ", ")));
  }
  return static_cast<std::size_t>(size);
}

/// Grows as the bytes arrive, so that a size which a file only claims is never allocated.
Bytes read_up_to(std::FILE* file, std::size_t size) {
  Bytes bytes;
  while (bytes.size() < size && std::feof(file) == 0) {
    const std::size_t had = bytes.size();
    bytes.resize(had + std::min<std::size_t>(size - had, 1U << 20));
    bytes.resize(had + std::fread(bytes.data() + had, 1, bytes.size() - had, file));
    if (std::ferror(file) != 0) refuse(std::generic_category().message(errno));
  }
  return bytes;
}

Bytes read_all(std::FILE* file, std::size_t size, std::string_view part) {
  Bytes bytes = read_up_to(file, size);
  if (bytes.size() < size)
    refuse(fmt::format("it is truncated: it has {} of the {} bytes of its {}", bytes.size(), size,
                       part));
  return bytes;
}

Header read_header(std::FILE* file) {
  const Bytes start = read_up_to(file, magic.size());
  if (start.empty()) refuse("it is empty");
  if (text_of(start).starts_with("PK"))
    refuse("it is a zip archive, such as an .npz; unzip it, and pass one of its .npy files");
  if (!magic.starts_with(text_of(start)))
    refuse("it is not a .npy file, which starts with \\x93NUMPY; write one with numpy.save");
  const Bytes version = read_all(file, 2, "version");
  const int major = std::to_integer<int>(version[0]);
  const int minor = std::to_integer<int>(version[1]);
  if (major < 1 || major > 3 || minor != 0)
    refuse(
        fmt::format("its format version is {}.{}, and kjit reads 1.0, 2.0 and 3.0", major, minor));
  const Bytes field = read_all(file, major == 1 ? 2 : 4, "header's length");
  std::uint32_t length = 0;
  std::memcpy(&length, field.data(), field.size());
  return HeaderParser(text_of(read_all(file, length, "header"))).parse();
}

void swap_byte_order(NpyArray& array) {
  const std::size_t width = array.type.size() / (array.type.kind() == Kind::complex ? 2 : 1);
  for (std::size_t at = 0; at < array.bytes.size(); at += width)
    std::ranges::reverse(std::span(array.bytes).subspan(at, width));
}

void make_row_major(NpyArray& array) {
  const std::size_t width = array.type.size();
  Bytes result(array.bytes.size());
  for (std::size_t from = 0; from < result.size() / width; ++from) {
    std::size_t rest = from;
    std::size_t to = 0;
    for (const std::int64_t each : array.shape) {
      const auto extent = static_cast<std::size_t>(each);
      to = (to * extent) + (rest % extent);
      rest /= extent;
    }
    std::memcpy(&result[to * width], &array.bytes[from * width], width);
  }
  array.bytes = std::move(result);
}

NpyArray read_array(std::FILE* file) {
  const Header header = read_header(file);
  NpyArray array{type_of(header.descr), header.shape, {}};
  array.bytes = read_all(file, size_in_bytes(array), "elements");
  if (!read_up_to(file, 1).empty())
    refuse("it goes on after its last element: it is damaged, or holds several arrays");
  if (header.descr.starts_with('>')) swap_byte_order(array);
  if (header.fortran_order) make_row_major(array);
  if (array.type.kind() == Kind::boolean) {  // NumPy takes any other byte as true; C++ does not.
    for (std::byte& each : array.bytes) each = std::min(each, std::byte{1});
  }
  return array;
}

}  // namespace

NpyArray read_npy(const std::string& path) {
  try {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                               std::fclose);
    if (!file) refuse(std::generic_category().message(errno));
    return read_array(file.get());
  } catch (const kjit::LoadError& error) {
    throw kjit::LoadError(fmt::format("cannot read {}: {}", path, error.what()));
  }
}

std::string npy_header(kjit::DType type, const Extents& shape) {
  const auto known = std::ranges::find(letters, type.kind(), &std::pair<char, Kind>::second);
  const char letter = known == letters.end() ? 'V' : known->first;
  std::string text = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 type.size() == 1 || letter == 'V' ? '|' : '<', letter, type.size(),
                                 fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  // The format aligns the elements to 64 bytes.
  text.append(63 - ((magic.size() + 4 + text.size()) % 64), ' ').push_back('\n');
  return fmt::format("{}\1{}{}{}{}", magic, '\0', static_cast<char>(text.size() % 256),
                     static_cast<char>(text.size() / 256), text);
}

}  // namespace tools
