#include "compiler/artifact/image/tile_cubin.hpp"

#include <cstring>

#include "compiler/artifact/image/cubin.hpp"
#include "support/encoding.hpp"
#include "support/fail.hpp"

namespace kjit {
namespace {

constexpr std::string_view joined_mark = "kjittile";

/// The driver keeps what it needs to launch tile kernels in this variable.
bool is_tile_cubin(std::string_view bytes) {
  using std::string_view_literals::operator""sv;
  constexpr std::string_view name = "\0___NV_TILE_LAUNCH_META_DATA___\0"sv;
  // `find` would stop at each of a cubin's many zeros.
  return ::memmem(bytes.data(), bytes.size(), name.data(), name.size()) != nullptr;
}

}  // namespace

std::string join_cubins(const Cubins& cubins) {
  std::string bytes = std::string(cubins.ordinary).append(cubins.tile);
  if (cubins.ordinary.empty() || cubins.tile.empty()) return bytes;
  return bytes.append(encode(std::uint64_t{cubins.tile.size()})).append(joined_mark);
}

Cubins split_cubins(std::string_view bytes) {
  constexpr std::size_t trailer_size = sizeof(std::uint64_t) + joined_mark.size();
  if (bytes.size() < trailer_size || !bytes.ends_with(joined_mark))
    return is_tile_cubin(bytes) ? Cubins{{}, bytes} : Cubins{bytes, {}};
  const std::size_t both = bytes.size() - trailer_size;
  const auto tile_size = Decoder(bytes.substr(both)).get<std::uint64_t>();
  if (tile_size == 0 || tile_size >= both) fail<LoadError>("its tile code is truncated or damaged");
  return {bytes.substr(0, both - tile_size), bytes.substr(both - tile_size, tile_size)};
}

Image read_cubins(std::string_view bytes) {
  const Cubins cubins = split_cubins(bytes);
  if (cubins.ordinary.empty() || cubins.tile.empty()) return read_cubin(bytes);
  Image image = read_cubin(cubins.ordinary);
  add_contents(image, read_cubin(cubins.tile));
  image.bytes = bytes;
  return image;
}

void add_contents(Image& image, const Image& more) {
  image.kernels.insert(image.kernels.end(), more.kernels.begin(), more.kernels.end());
  image.variables.insert(image.variables.end(), more.variables.begin(), more.variables.end());
}

}  // namespace kjit
