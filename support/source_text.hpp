#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "kjit/error.hpp"

namespace kjit {

/// The bytes start with UTF-16's byte-order mark, and then break its rules.
class EncodingError : public Error {
 public:
  explicit EncodingError(std::size_t offset);

  /// How many bytes could be decoded.
  std::size_t offset() const { return offset_; }

 private:
  std::size_t offset_;
};

/// Source text as every compiler should see it: UTF-8 with no byte-order mark, and LF line ends.
/// NVRTC rejects the mark, and lets a `//` comment run past a lone CR. Throws EncodingError.
std::string normalise_source(std::string_view bytes);

}  // namespace kjit
