#pragma once

#include <deque>

#include "kjit/argument.hpp"
#include "runtime/module/variable_pairs.hpp"

namespace kjit::detail {

/// Says that `to` stands for the memory at some addresses.
struct Move {
  Bytes from;
  Elements to;
};

std::vector<Move> moves_of(std::span<const VariablePair> variables);

/// The same view of the first move that holds it; or, if none does, the array itself.
Elements relocated(const Elements& array, std::span<const Move> moves);

/// A launch's arguments, with every array relocated. Addresses inside values stay as they are.
class RelocatedArguments {
 public:
  RelocatedArguments(std::span<const ArgumentRef> arguments, std::span<const Move> moves)
      : items_(relocate_each(arguments, moves)) {}
  RelocatedArguments(const RelocatedArguments&) = delete;
  RelocatedArguments& operator=(const RelocatedArguments&) = delete;
  ~RelocatedArguments() = default;

  std::span<const ArgumentRef> items() const { return items_; }

 private:
  std::span<const ArgumentRef> relocate_each(std::span<const ArgumentRef> arguments,
                                             std::span<const Move> moves);
  const void* relocate(const ArgumentRef& argument, std::span<const Move> moves);

  std::deque<std::vector<ArgumentRef>> lists_;
  std::deque<Raw> arrays_;
  std::deque<Fields> packs_;
  std::deque<Carrier> carriers_;
  std::span<const ArgumentRef> items_;
};

/// The bytes [bytes.begin, bytes.end) of `memory`, which holds some of `model`.
Elements bytes_within(const Elements& model, std::shared_ptr<Allocation> memory, Bytes bytes);

/// Each whole bucket of a bucketed array.
std::vector<Elements> buckets_of(const Elements& array);

}  // namespace kjit::detail
