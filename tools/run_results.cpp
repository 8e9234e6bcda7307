#include "run_results.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <charconv>
#include <cmath>
#include <csignal>
#include <cstring>
#include <random>

#include "npy.hpp"
#include "run_types.hpp"
#include "support/numbers.hpp"

namespace tools {
namespace {

using kjit::Complex;
using kjit::NumberType;

namespace fs = std::filesystem;

/// Above this many elements, a dimension prints only `edge` entries at each end.
constexpr std::size_t most_in_full = 200;
constexpr std::int64_t edge = 3;

template <class T>
T load(const std::byte* bytes) {
  if constexpr (std::is_same_v<T, bool>) {
    return *bytes != std::byte{0};
  } else {
    T value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
  }
}

/// The double with the fewest digits that still names `value`: 0.1, not 0.10000000149011612.
template <class T>
double shortest(T value) {
  const auto exact = static_cast<double>(value);
  if (sizeof(T) == sizeof(double) || !std::isfinite(exact) ||
      (std::abs(exact) < 1e16 && exact == std::trunc(exact)))
    return exact;
  for (int digits = 1; digits <= 9; ++digits) {
    const std::string text = fmt::format("{:.{}g}", exact, digits);
    double brief = 0;
    std::from_chars(text.data(), text.data() + text.size(), brief);
    if (static_cast<double>(T(static_cast<float>(brief))) == exact) return brief;
  }
  return exact;
}

template <class T>
std::string number_text(T value) {
  if constexpr (Complex<T>) {
    return fmt::format("{}{:+}j", shortest(value.real()), shortest(value.imag()));
  } else if constexpr (std::is_integral_v<T>) {
    return fmt::format("{}", value);
  } else {
    return std::isnan(static_cast<double>(value)) ? "nan" : fmt::format("{}", shortest(value));
  }
}

template <class T>
Json number_json(T value) {
  if constexpr (Complex<T>) {
    return Json::array({number_json(value.real()), number_json(value.imag())});
  } else if constexpr (std::is_integral_v<T>) {
    return value;
  } else {
    if (std::isfinite(static_cast<double>(value))) return shortest(value);
    return number_text(value);
  }
}

/// What a Mat or a Vec is a list of: rows, or numbers.
kjit::DType part_of(kjit::DType type) {
  return type.rows() > 0 ? kjit::DType::vector(type.component(), type.columns()) : type.component();
}

std::string element_text(kjit::DType type, const std::byte* bytes) {
  std::string text;
  if (type.has_components()) {
    const kjit::DType part = part_of(type);
    for (std::size_t at = 0; at < type.size(); at += part.size())
      text += (at == 0 ? "[" : ", ") + element_text(part, bytes + at);
    return text + ']';
  }
  with_number_type(type, [&]<class T>(NumberType<T>) { text = number_text(load<T>(bytes)); });
  for (std::size_t i = 0; !is_number(type) && i < type.size(); ++i)
    text += fmt::format("{:02x}", std::to_integer<int>(bytes[i]));
  return text;
}

Json element_json(kjit::DType type, const std::byte* bytes) {
  Json element;
  if (type.has_components()) {
    const kjit::DType part = part_of(type);
    for (std::size_t at = 0; at < type.size(); at += part.size())
      element.push_back(element_json(part, bytes + at));
    return element;
  }
  with_number_type(type, [&]<class T>(NumberType<T>) { element = number_json(load<T>(bytes)); });
  return is_number(type) ? element : Json(element_text(type, bytes));
}

/// `bytes` holds the dimensions from `dimension` on.
std::string nested_text(const HostArray& array, int dimension, std::span<const std::byte> bytes) {
  if (dimension == array.shape.rank()) return element_text(array.type, bytes.data());
  const std::int64_t extent = array.shape[dimension];
  const std::size_t step = bytes.size() / static_cast<std::size_t>(extent);
  const bool skips = array.bytes.size() / array.type.size() > most_in_full && extent > 2 * edge;
  const bool is_one_line = dimension + 1 == array.shape.rank() && !array.type.has_components();
  const std::string separator = is_one_line ? ", " : fmt::format(",\n{:{}}", "", dimension + 1);
  std::string text = "[";
  for (std::int64_t i = 0; i < extent; ++i) {
    if (i > 0) text += separator;
    if (skips && i == edge) {
      text += "..." + separator;
      i = extent - edge;
    }
    text +=
        nested_text(array, dimension + 1, bytes.subspan(static_cast<std::size_t>(i) * step, step));
  }
  return text + ']';
}

std::error_code last_error() { return {errno, std::generic_category()}; }

}  // namespace

std::string elements_text(const HostArray& array) {
  return array.bytes.empty() ? "[]" : nested_text(array, 0, array.bytes);
}

Json elements_json(const HostArray& array) {
  Json all = Json::array();
  for (std::size_t at = 0; at < array.bytes.size(); at += array.type.size())
    all.push_back(element_json(array.type, &array.bytes[at]));
  return all;
}

ResultFile::ResultFile(std::string name) : name_(std::move(name)) {
  std::error_code error;
  const fs::file_status status = fs::status(name_, error);
  if (error && error != std::errc::no_such_file_or_directory) fail(error);
  if (fs::exists(status) && !fs::is_regular_file(status))
    throw std::runtime_error(fmt::format("cannot write {}: it is not a regular file", name_));
  if (fs::exists(status) && ::access(name_.c_str(), W_OK) != 0) fail(last_error());
  path_ = fs::weakly_canonical(fs::absolute(name_), error);
  if (error) fail(error);
  write_temporary({}, {});
  discard();
}

ResultFile::~ResultFile() { discard(); }

void ResultFile::write(const HostArray& array) {
  Extents shape = inner_extents(array.type);
  shape.insert(shape.begin(), array.shape.begin(), array.shape.end());
  const kjit::DType number = innermost(array.type);
  if (number != kjit::dtype_of<kjit::BFloat16>() && !is_fp8(number))
    return write_temporary(npy_header(number, shape), array.bytes);
  std::vector<float> wide(array.bytes.size() / number.size());  // NumPy has none of these types.
  with_number_type(number, [&]<class T>(NumberType<T>) {
    if constexpr (std::is_class_v<T> && !Complex<T>) {
      for (std::size_t i = 0; i < wide.size(); ++i) wide[i] = load<T>(&array.bytes[i * sizeof(T)]);
    }
  });
  write_temporary(npy_header(kjit::dtype_of<float>(), shape), std::as_bytes(std::span(wide)));
}

void ResultFile::commit() {
  std::error_code error;
  const fs::file_status replaced = fs::status(path_, error);
  if (fs::exists(replaced)) fs::permissions(temporary_, replaced.permissions(), error);
  fs::rename(temporary_, path_, error);
  if (error) fail(error);
  temporary_.clear();
}

void ResultFile::fail(std::error_code error) const {
  throw std::system_error(error, "cannot write " + name_);
}

void ResultFile::write_temporary(std::string_view header, std::span<const std::byte> bytes) {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then an error that can be cleaned up.
  const fs::path path =
      path_.parent_path() / fmt::format(".kjit-{:08x}.tmp", std::random_device()());
  std::FILE* const file = std::fopen(path.c_str(), "wbxe");
  if (file == nullptr) fail(last_error());
  temporary_ = path;
  std::error_code error;
  for (const auto part : {std::as_bytes(std::span(header)), bytes}) {
    if (!error && !part.empty() && std::fwrite(part.data(), part.size(), 1, file) != 1)
      error = last_error();
  }
  if (std::fclose(file) != 0 && !error) error = last_error();
  if (error) fail(error);
}

void ResultFile::discard() noexcept {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
  temporary_.clear();
}

}  // namespace tools
