#pragma once

#include "compiler/artifact/image/image.hpp"

namespace kjit {

struct Fatbin {
  /// Decompressed and checked. The driver gets one of these, never the fatbin.
  std::vector<Image> images;
  bool has_lto = false;
};

/// Throws LoadError or DecodeError.
Fatbin read_fatbin(std::string_view bytes);

}  // namespace kjit
