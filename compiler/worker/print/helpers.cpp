#include "compiler/worker/print/helpers.hpp"

#include <algorithm>
#include <array>

namespace kjit::print {
namespace {

using Helper = std::pair<std::string_view, std::string_view>;

constexpr auto helpers = std::to_array<Helper>({
    {"from_half", R"(
static __device__ float kjit_from_half(u16 bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}
)"},
    {"to_half", R"(
static __device__ u16 kjit_to_half(float value) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
)"},
    {"to_bfloat16", R"(
static __device__ u16 kjit_to_bfloat16(float value) {
#if __CUDA_ARCH__ >= 800
  u16 bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
#else
  const unsigned all = __float_as_uint(value);
  return value != value ? 0x7fff : (all + 0x7fff + (all >> 16 & 1)) >> 16;
#endif
}
)"},
    {"shared_memory", R"(
extern __shared__ __align__(16) char kjit_dynamic[];
static __device__ char* kjit_shared_memory() { return kjit_dynamic; }
)"},
    {"warp_shares", R"(
static __device__ bool kjit_warp_shares(char* address) {
  return __activemask() == ~0U && __all_sync(~0U, __shfl_sync(~0U, u64(address), 0) == u64(address));
}
)"},
    {"add_2_floats", R"(
static __device__ void kjit_add_2_floats(char* to, float a, float b) {
#if __CUDA_ARCH__ >= 900
  asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" : : "l"(__cvta_generic_to_global(to)), "f"(a), "f"(b) : "memory");
#else
  atomicAdd((float*)to, a), atomicAdd((float*)to + 1, b);
#endif
}
)"},
    {"add_4_floats", R"(
static __device__ void kjit_add_4_floats(char* to, float a, float b, float c, float d) {
#if __CUDA_ARCH__ >= 900
  asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};"
               : : "l"(__cvta_generic_to_global(to)), "f"(a), "f"(b), "f"(c), "f"(d) : "memory");
#else
  atomicAdd((float*)to, a), atomicAdd((float*)to + 1, b), atomicAdd((float*)to + 2, c), atomicAdd((float*)to + 3, d);
#endif
}
)"},
    {"memmove", R"(
static __device__ void kjit_memmove(char* to, const char* from, u64 count) {
  if (to < from) for (u64 i = 0; i < count; ++i) to[i] = from[i];
  else while (count-- > 0) to[count] = from[count];
}
)"},
    {"memcmp", R"(
static __device__ int kjit_memcmp(const char* a, const char* b, u64 count) {
  for (u64 i = 0; i < count; ++i) if (a[i] != b[i]) return u8(a[i]) - u8(b[i]);
  return 0;
}
)"},
    {"memchr", R"(
static __device__ char* kjit_memchr(char* text, int wanted, u64 count) {
  for (u64 i = 0; i < count; ++i) if (text[i] == char(wanted)) return text + i;
  return 0;
}
)"},
    {"strchr", R"(
static __device__ char* kjit_strchr(char* text, int wanted) {
  for (; *text != char(wanted); ++text) if (*text == 0) return 0;
  return text;
}
)"},
    {"strcmp", R"(
static __device__ int kjit_strcmp(const char* a, const char* b) {
  for (; *a != 0 && *a == *b; ++a) ++b;
  return u8(*a) - u8(*b);
}
)"},
    {"strncmp", R"(
static __device__ int kjit_strncmp(const char* a, const char* b, u64 count) {
  for (; count > 0; --count, ++a, ++b) if (*a == 0 || *a != *b) return u8(*a) - u8(*b);
  return 0;
}
)"},
    {"strcpy", R"(
static __device__ char* kjit_strcpy(char* to, const char* from) {
  for (char* next = to; (*next = *from) != 0; ++next) ++from;
  return to;
}
)"},
    {"strncpy", R"(
static __device__ char* kjit_strncpy(char* to, const char* from, u64 count) {
  for (u64 i = 0; i < count; ++i) from += (to[i] = *from) != 0;
  return to;
}
)"},
    {"strrchr", R"(
static __device__ char* kjit_strrchr(char* text, int wanted) {
  char* last = 0;
  do if (*text == char(wanted)) last = text; while (*text++ != 0);
  return last;
}
)"},
    {"strlen", R"(
static __device__ long kjit_strlen(const char* text) {
  long length = 0;
  while (text[length] != 0) ++length;
  return length;
}
)"},
});

}  // namespace

std::string_view helper_named(std::string_view name) {
  const auto* found = std::ranges::find(helpers, name, &Helper::first);
  return found != helpers.end() ? found->second : "";
}

}  // namespace kjit::print
