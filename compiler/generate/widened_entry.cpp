#include "compiler/generate/widened_entry.hpp"

#include <fmt/core.h>

#include "compiler/artifact/convention/launch_geometry.hpp"
#include "compiler/generate/expression.hpp"

namespace kjit {
namespace {

// A position that the kernel uses only to index widened Views is never computed.
constexpr const char* lane_state = R"(struct kjit_lane_state {
  long id, position[4];
  unsigned stored;  // A bit for each widened View.
  __device__ long tid() const { return id; }
  template <class Index> __device__ Index at() const { return *reinterpret_cast<const Index*>(position); }
  __device__ kjit_lane_state(long first, const long* extent, int rank) : id(first), stored(0) {
    for (int d = rank - 1; d > 0; first = kjit_quotient(first, extent[d--])) position[d] = kjit_remainder(first, extent[d]);
    position[0] = first;
  }
  __device__ void advance(const long* extent, int rank) {
    ++id, ++position[rank - 1], stored = 0;
    for (int d = rank - 1; d > 0; --d) if (position[d] == extent[d]) position[d] = 0, ++position[d - 1];
  }
};
)";

constexpr const char* flat_lane_state = R"(struct kjit_lane_state {
  long id;
  unsigned stored;  // A bit for each widened View.
  __device__ long tid() const { return id; }
  template <class Index> __device__ Index at() const;  // For discarded code.
  __device__ kjit_lane_state(long first, const long*, int) : id(first), stored(0) {}
  __device__ void advance(const long*, int) { ++id, stored = 0; }
};
)";

constexpr const char* lanes = R"(template <int Bytes> struct kjit_word { using type = uint4; };
template <> struct kjit_word<8> { using type = uint2; };
template <> struct kjit_word<4> { using type = unsigned; };
template <> struct kjit_word<2> { using type = unsigned short; };
template <class T, int Width> struct kjit_lanes {
  using Word = typename kjit_word<sizeof(T) * Width>::type;
  T lane[Width];
  static __device__ kjit_lanes load(void* data, long at) { return __builtin_bit_cast(kjit_lanes, static_cast<Word*>(data)[at]); }
  __device__ void store(void* data, long at, unsigned stored) const {
    if (stored == (1U << Width) - 1) {
      static_cast<Word*>(data)[at] = __builtin_bit_cast(Word, *this);
      return;
    }
#pragma unroll
    for (int j = 0; j < Width; ++j) if (stored >> j & 1) static_cast<T*>(data)[at * Width + j] = lane[j];
  }
};
)";

constexpr const char* body = R"(  const long thread = kjit_thread_id();
  if (thread < context.staged) {{
{loads}    kjit_lane_state kjit_lane({first_wide}, context.extent, {rank});
#pragma unroll
    for (int j = 0; j < {width}; ++j, kjit_lane.advance(context.extent, {rank})) {{
      {widened_call}
{notes}    }}
{stores}    return;
  }}
  kjit_lane_state kjit_lane({first_plain}, context.extent, {rank});
  if (kjit_lane.id < context.count) {call}
)";

}  // namespace

void add_widening_natives(Natives& natives, int rank) {
  natives.push_back({"kjit_lane_state", rank > 1 ? lane_state : flat_lane_state});
  natives.push_back({"kjit_lanes", lanes});
}

std::string widened_body(const SourceWriter& out, const SourceWriter::Entry& entry) {
  const Widening& widening = entry.point.traits.widening;
  std::vector<std::string> arguments = entry.arguments;
  std::string loads;
  std::string notes;
  std::string stores;
  for (std::size_t bit = 0; bit < widening.leaves.size(); ++bit) {
    const auto& [i, is_read, is_written] = widening.leaves[bit];
    const std::string type =
        fmt::format("kjit_lanes<{}::value_type, {}>", entry.types[i], widening.width);
    loads += fmt::format("    auto lanes{} = {}{};\n", i, type,
                         is_read ? fmt::format("::load(arg{}.data, thread)", i) : "()");
    arguments[i] = fmt::format("{0}(arg{1}, &lanes{1}.lane[j])", entry.types[i], i);
    if (!is_written) continue;
    loads += fmt::format("    unsigned stored{} = 0;\n", i);
    notes += fmt::format("      stored{} |= (kjit_lane.stored >> {} & 1) << j;\n", i, bit);
    stores += fmt::format("    lanes{0}.store(arg{0}.data, thread, stored{0});\n", i);
  }
  const auto first = [&](bool is_wide) {
    return LaunchGeometry::first_of_thread<Expression>({"thread"}, is_wide, {"context.staged"},
                                                       Expression::constant(widening.width))
        .text;
  };
  return fmt::format(
      body, fmt::arg("first_wide", first(true)), fmt::arg("first_plain", first(false)),
      fmt::arg("loads", loads), fmt::arg("notes", notes), fmt::arg("stores", stores),
      fmt::arg("width", widening.width),
      fmt::arg("rank", std::max(entry.point.traits.launch_rank, 1)),
      fmt::arg("widened_call", out.call(arguments)), fmt::arg("call", out.call(entry.arguments)));
}

}  // namespace kjit
