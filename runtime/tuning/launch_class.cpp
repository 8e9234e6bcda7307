#include "runtime/tuning/launch_class.hpp"

#include <algorithm>

#include "runtime/module/carried_arrays.hpp"
#include "support/numbers.hpp"

namespace kjit::detail {
namespace {

/// Also which dimension is the fastest, and whether a kernel could load 16 bytes at once.
struct LayoutClass {
  Layout layout;
  int fastest;
  bool is_aligned;
  bool is_pinned;
};

[[gnu::always_inline]] inline LayoutClass layout_class(const Elements& array) {
  int fastest = array.walk.rank - 1;
  if (array.layout == Layout::strided) [[unlikely]] {
    const std::span<const Axis> all = axes(array.walk);
    const auto step = [](const Axis& axis) {
      return std::pair(axis.extent < 2, std::abs(axis.stride));
    };
    fastest = static_cast<int>(std::ranges::min_element(all, {}, step) - all.begin());
  }
  return {array.layout, fastest, reinterpret_cast<std::uintptr_t>(array.data()) % 16 == 0,
          array.is_pinned};
}

template <class Sink>
void add_arguments(Sink& sink, std::span<const ArgumentRef> arguments) {
  for (const ArgumentRef& argument : arguments) {
    if (argument.kind == ArgumentRef::Kind::value) {
      sink.type(argument.dtype, -1);
    } else if (const Elements* array = elements_in(argument)) {
      sink.type(array->dtype, array->shape.rank());
      sink.layout(layout_class(*array));
      for (const std::int64_t size : array->shape) sink.size(size);
    } else if (argument.kind == ArgumentRef::Kind::constant) {
      sink.word("constant");
      sink.type(argument.dtype, -1);
    } else if (argument.kind == ArgumentRef::Kind::pack) {
      sink.word("pack");
      add_arguments(sink, fields_in(argument));
    } else if (const Carrier* carrier = carrier_in(argument)) {
      sink.word("with arrays");
      for (const auto part : {std::span(&carrier->value, 1), carrier->reads, carrier->writes})
        add_arguments(sink, part);
    } else if (const AnyArray* behind = array_behind(argument)) {
      sink.word("address of");
      add_arguments(sink, refer_to_each(*behind));
    } else {
      sink.word(argument.kind == ArgumentRef::Kind::texture ? "texture" : "address");
    }
  }
}

template <class Sink>
Sink describe_launch(const LaunchRequest& request) {
  Sink sink;
  add_arguments(sink, request.arguments);
  if (request.extent != nullptr) {
    for (const std::int64_t size : *request.extent) sink.size(size);
  } else {
    const Dim3& blocks = request.grid->blocks;
    for (const std::int64_t size : {blocks.x, blocks.y, blocks.z}) sink.size(size);
  }
  return sink;
}

struct TextSink {
  void word(std::string_view text) {
    made.types.append(made.types.empty() ? "" : ", ").append(text);
  }
  void type(DType type, int rank) {
    // A launch converts a number to its parameter's type.
    const std::string value = is_number(type) ? "number" : type.name();
    word(rank < 0 ? value : fmt::format("Array<{}, {}>", type.name(), rank));
  }
  void layout(const LayoutClass& of) {
    constexpr std::array names = {"contiguous", "strided", "indexed", "bucketed"};
    made.layouts +=
        fmt::format("{}{}{}{}{}", made.layouts.empty() ? "" : ", ",
                    names.at(static_cast<std::size_t>(of.layout)),
                    of.layout == Layout::strided ? fmt::format(" along {}", of.fastest) : "",
                    of.is_aligned ? "" : " unaligned", of.is_pinned ? " pinned" : "");
  }
  void size(std::int64_t size) { made.sizes.push_back(size_class(size)); }

  LaunchClass made;
};

struct HashSink {
  void mix(std::uint64_t value) { made = std::rotl((made ^ value) * 0x9e3779b97f4a7c15, 29); }
  void word(std::string_view text) { mix(std::hash<std::string_view>()(text)); }
  void type(DType type, int rank) { mix(Summary::form_of(type, rank + 1)); }
  void layout(const LayoutClass& of) {
    const int bits = (static_cast<int>(of.layout) * 64) + (of.fastest * 4) +
                     (of.is_aligned ? 2 : 0) + (of.is_pinned ? 1 : 0);
    mix(static_cast<std::uint64_t>(bits));
  }
  void size(std::int64_t size) { mix(static_cast<std::uint64_t>(size_class(size))); }

  std::uint64_t made = 0x243f6a8885a308d3;
};

}  // namespace

LaunchClass class_of(const LaunchRequest& request) {
  return describe_launch<TextSink>(request).made;
}

[[gnu::hot]] std::uint64_t quick_class_of(const LaunchRequest& request) {
  return describe_launch<HashSink>(request).made;
}

std::vector<Winner> nearest_first(std::vector<Winner> winners, const Winner& question) {
  const auto distance = [&](const Winner& winner) {
    const std::vector<int>& wanted = question.launch.sizes;
    int octaves = 0;
    for (std::size_t i = 0; i < std::min(wanted.size(), winner.launch.sizes.size()); ++i)
      octaves += std::abs(wanted[i] - std::clamp(winner.launch.sizes[i], 0, 65));
    return std::tuple(
        winner.is_gpu != question.is_gpu, winner.launch.types != question.launch.types,
        winner.launch.layouts != question.launch.layouts, winner.device != question.device,
        winner.space != question.space, octaves, winner);
  };
  std::ranges::sort(winners, {}, distance);
  return winners;
}

}  // namespace kjit::detail
