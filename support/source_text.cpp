#include "support/source_text.hpp"

#include <iconv.h>

#include <cstdint>

#include "support/fail.hpp"

namespace kjit {
namespace {

std::string from_utf16(std::string bytes) {
  iconv_t converter = ::iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    fail<Error>("it is UTF-16, and the C library has no converter for that");
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  ::iconv(converter, &in, &in_left, &out, &out_left);
  ::iconv_close(converter);
  if (in_left != 0) throw EncodingError(bytes.size() - in_left);
  text.resize(text.size() - out_left);
  return text;
}

std::string with_line_feeds(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  for (std::size_t at = 0; (at = text.find('\r')) != std::string_view::npos;) {
    result.append(text.substr(0, at)).push_back('\n');
    text.remove_prefix(at + (text.substr(at).starts_with("\r\n") ? 2 : 1));
  }
  return result.append(text);
}

}  // namespace

EncodingError::EncodingError(std::size_t offset)
    : Error(
          fmt::format("it is marked as UTF-16, but is not valid UTF-16 at byte {}; save it again, "
                      "as UTF-8",
                      offset)),
      offset_(offset) {}

std::string normalise_source(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
    return with_line_feeds(from_utf16(std::string(bytes)));
  return with_line_feeds(bytes.substr(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0));
}

}  // namespace kjit
