// Stands before a real NVRTC, and finds one header without opening a file.

#include <dlfcn.h>

extern "C" [[gnu::visibility("default")]] int
// NOLINTNEXTLINE(readability-identifier-naming)
nvrtcCreateProgram(void* program, const char* source, const char* name, int, const char* const*,
                   const char* const*) {
  const char* text = "#define BESIDE 1\n";
  const char* header = "beside.h";
  return reinterpret_cast<decltype(&nvrtcCreateProgram)>(::dlsym(RTLD_NEXT, "nvrtcCreateProgram"))(
      program, source, name, 1, &text, &header);
}
