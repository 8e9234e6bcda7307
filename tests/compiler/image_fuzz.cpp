// A libFuzzer target for the readers of prebuilt images; see scripts/fuzz.

#include <cstdint>

#include "compiler/artifact/image/image.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  try {
    for (const kjit::Image& image : kjit::read_images(bytes)) kjit::entry_points(image);
    kjit::holds_lto(bytes);
  } catch (const kjit::LoadError&) {
    return 0;
  }
  return 0;
}
