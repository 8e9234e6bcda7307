// Which images a GPU takes, by NVIDIA's rules. It shares no code with the library's own choice.

#include <elf.h>

#include <cstdio>
#include <cstring>
#include <string_view>

#include "tests/fake_driver/model.hpp"

namespace fake {
namespace {

template <class T>
T read(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

void accept_if(bool rule, CUresult otherwise) {
  if (!rule) throw Refusal{otherwise};
}

bool cubin_runs(int architecture, int capability) {
  for (const int tegra : {53, 62, 72, 87, 101, 110}) {
    if ((architecture == tegra) != (capability == tegra)) return false;
  }
  return architecture / 10 == capability / 10 && architecture <= capability &&
         !is_set("FAKE_DRIVER_REFUSES_CUBINS");
}

std::string take_cubin(const char* image, int capability) {
  const auto header = read<Elf64_Ehdr>(image);
  const bool has_new_layout = header.e_ident[EI_ABIVERSION] >= 8;
  const auto architecture = static_cast<int>((header.e_flags >> (has_new_layout ? 8 : 0)) & 0xffU);
  // CUDA 12 has the new layout only from 10.0 on.
  const bool is_from_13 = has_new_layout && architecture < 100;
  accept_if(!is_from_13 || driver_version() >= 13000, CUDA_ERROR_INVALID_IMAGE);
  accept_if(cubin_runs(architecture, capability), CUDA_ERROR_NO_BINARY_FOR_GPU);
  return "sm_" + std::to_string(architecture);
}

/// Only kjit's own kernels come as a fatbin, and that is from the toolkit that built this file.
std::string take_fatbin(const char* image, int capability) {
  accept_if(CUDA_VERSION / 1000 <= driver_version() / 1000, CUDA_ERROR_INVALID_IMAGE);
  const char* member = image + read<std::uint16_t>(image + 6);
  const char* end = member + read<std::uint64_t>(image + 8);
  for (; member < end;
       member += read<std::uint32_t>(member + 4) + read<std::uint64_t>(member + 8)) {
    const bool is_cubin = read<std::uint16_t>(member) == 2;
    if (is_cubin && cubin_runs(read<int>(member + 28), capability)) return "fatbin";
  }
  throw Refusal{CUDA_ERROR_NO_BINARY_FOR_GPU};
}

std::string take_ptx(const char* text, int capability) {
  const char* label = std::strstr(text, ".version");
  int major = 0;
  int minor = 0;
  int architecture = 0;
  accept_if(label != nullptr && std::sscanf(label, ".version %d.%d .target sm_%d", &major, &minor,
                                            &architecture) == 3,
            CUDA_ERROR_INVALID_PTX);
  accept_if(((major + 4) * 1000) + (minor * 10) <= driver_version(),
            CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  accept_if(architecture <= capability, CUDA_ERROR_INVALID_PTX);
  return "compute_" + std::to_string(architecture);
}

}  // namespace

void take_image(const void* data) {
  const auto* image = static_cast<const char*>(data);
  const std::string_view magic(image, 4);
  auto* take = take_ptx;
  if (magic == ELFMAG) take = take_cubin;
  if (magic == "\x50\xed\x55\xba") take = take_fatbin;
  fake_control()->images.push_back(take(image, capability_of(current_context()->device)));
}

}  // namespace fake
