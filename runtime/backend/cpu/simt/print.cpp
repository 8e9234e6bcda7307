#include "runtime/backend/cpu/simt/print.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <string>

namespace kjit::detail {
namespace {

class Printer {
 public:
  explicit Printer(const char* arguments) : arguments_(arguments) {}

  int print(std::string_view format) {
    for (std::size_t at = 0; (at = format.find('%')) != std::string_view::npos;) {
      text_ += format.substr(0, at);
      format.remove_prefix(at);
      const std::size_t size =
          std::min(format.find_first_not_of("-+ #0123456789.*hlzjt", 1), format.size() - 1) + 1;
      convert(format.substr(0, size));
      format.remove_prefix(size);
    }
    text_ += format;
    std::fwrite(text_.data(), 1, text_.size(), stdout);
    return count_;
  }

 private:
  template <class T>
  T next() {
    T value{};
    offset_ = (offset_ + sizeof value - 1) / sizeof value * sizeof value;
    if (arguments_ != nullptr)
      std::memcpy(static_cast<void*>(&value), arguments_ + offset_, sizeof value);
    offset_ += sizeof value;
    ++count_;
    return value;
  }

  template <class T>
  void append(const std::string& conversion, T value) {
    const std::size_t start = text_.size();
    const auto size =
        static_cast<std::size_t>(std::max(std::snprintf(nullptr, 0, conversion.c_str(), value), 0));
    text_.resize(start + size);
    std::snprintf(&text_[start], size + 1, conversion.c_str(), value);
  }

  void convert(std::string_view given) {
    std::string conversion;
    bool is_long = false;
    for (const char c : given.substr(0, given.size() - 1)) {
      const bool is_length = std::strchr("lzjt", c) != nullptr;
      is_long |= is_length;
      conversion += c == '*' ? std::to_string(next<int>()) : std::string(is_length ? 0 : 1, c);
    }
    const char kind = given.back();
    if (std::strchr("diouxX", kind) != nullptr && is_long)
      return append(conversion + "ll" + kind, next<long long>());
    conversion += kind;
    if (std::strchr("diouxXc", kind) != nullptr) return append(conversion, next<int>());
    if (std::strchr("aAeEfFgG", kind) != nullptr) return append(conversion, next<double>());
    if (kind == 'p') return append(conversion, next<const void*>());
    if (kind != 's') {
      text_ += given == "%%" ? "%" : given;
      return;
    }
    const char* string = next<const char*>();
    append(conversion, string != nullptr ? string : "(null)");
  }

  const char* arguments_;
  std::size_t offset_ = 0;
  int count_ = 0;
  std::string text_;
};

}  // namespace

int print_formatted(const char* format, const char* arguments) {
  return format != nullptr ? Printer(arguments).print(format) : -1;
}

}  // namespace kjit::detail
