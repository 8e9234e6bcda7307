// A libFuzzer target for the readers of prebuilt images; see scripts/fuzz.

#include <cstdint>
#include <vector>

#include "compiler/artifact/image/image.hpp"
#include "compiler/artifact/ptx/outline.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  try {
    for (const kjit::Image& image : kjit::read_images(bytes)) kjit::entry_points(image);
    kjit::holds_lto(bytes);
    const kjit::ptx::Outline outline(bytes);
    if (outline.variable_bytes <= 1 << 20)
      outline.initialise(std::vector<std::byte>(outline.variable_bytes).data());
  } catch (const kjit::LoadError&) {
    return 0;
  }
  return 0;
}
