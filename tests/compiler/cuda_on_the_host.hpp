#pragma once

// Lets the host compiler run the CUDA source that kjit prints, so that a test with no GPU can check
// what that source means. It serves kernels of integers, with no blocks.

#include <array>
#include <cstring>
#include <kjit/kernel/abi.hpp>
#include <string>
#include <string_view>

namespace testing_kjit {

/// CUDA's names, and `launch(kernel, arguments...)`, which runs one block.
inline constexpr std::string_view cuda_shim = R"(
#include <string.h>
#define __global__
#define __device__
#define __noinline__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))
#define __builtin_assume(condition) ((condition) ? void() : __builtin_trap())
#define __trap __builtin_trap
struct Dim { unsigned x, y, z; };
Dim threadIdx, blockIdx, blockDim = {256, 1, 1}, gridDim = {1, 1, 1};
struct alignas(8) uint2 { unsigned x, y; };
struct alignas(16) uint4 { unsigned x, y, z, w; };
uint2 make_uint2(unsigned x, unsigned y) { return {x, y}; }
uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }
int __popc(unsigned x) { return __builtin_popcount(x); }
int __popcll(unsigned long x) { return __builtin_popcountl(x); }
int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
int __clzll(long x) { return x == 0 ? 64 : __builtin_clzl(x); }
int __ffs(int x) { return __builtin_ffs(x); }
int __ffsll(long x) { return __builtin_ffsl(x); }
unsigned long __brevll(unsigned long x) {
  unsigned long reversed = 0;
  for (int i = 0; i < 64; ++i) reversed = reversed << 1 | (x >> i & 1);
  return reversed;
}
unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
unsigned __byte_perm(unsigned low, unsigned high, unsigned choices) {
  const unsigned long bytes = (unsigned long)high << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (choices >> 4 * i & 7) & 255) << 8 * i;
  return result;
}
// A kernel's parameters have generated types, and only their bytes are fixed.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), Arguments... arguments) {
  for (threadIdx.x = 0; threadIdx.x < blockDim.x; ++threadIdx.x)
    kernel(__builtin_bit_cast(Parameters, arguments)...);
}
)";

/// A statement that runs the general variant in `printed` with up to 256 threads. The source must
/// be in the namespace `scope`.
inline std::string launch_of(const std::string& printed, const std::string& scope, int threads,
                             const std::string& arguments) {
  const std::size_t start = printed.find(") ", printed.find("__launch_bounds__(")) + 2;
  const std::string symbol = printed.substr(start, printed.find('(', start) - start);
  const kjit::abi::LaunchContext context = {.count = threads, .extent = {threads, 1, 1, 1}};
  std::array<unsigned char, sizeof context> bytes{};
  std::memcpy(bytes.data(), &context, bytes.size());
  std::string text =
      "{ struct { unsigned char bytes[" + std::to_string(bytes.size()) + "]; } context = {";
  for (const unsigned char byte : bytes) text += std::to_string(byte) + ',';
  return text + "}; launch(" + scope + "::" + symbol + ", context, " + arguments + "); }\n";
}

/// The printed source in a namespace, so that one file can hold many.
inline std::string in_namespace(std::string printed, const std::string& scope) {
  constexpr std::string_view linkage = "extern \"C\" ";
  printed.erase(printed.find(linkage), linkage.size());
  return "namespace " + scope + " {\n" + printed + "}\n";
}

}  // namespace testing_kjit
