#include "compiler/worker/print/unrolling.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>

#include "compiler/worker/ir/simplifier.hpp"
#include "compiler/worker/print/c_types.hpp"

namespace kjit::print {
namespace {

/// 64 trips, and the test that ends the loop.
constexpr unsigned most_tests = 65;

/// Whether the loop steps through a local array that registers could hold.
bool walks_a_local_array(const Loop& loop, ScalarEvolution& evolution) {
  constexpr std::uint64_t most_bytes = 1024;
  for (BasicBlock* block : loop.blocks()) {
    for (Instruction& each : *block) {
      Value* pointer = getLoadStorePointerOperand(&each);
      const auto* local =
          pointer != nullptr ? dyn_cast<AllocaInst>(getUnderlyingObject(pointer, 0)) : nullptr;
      if (local != nullptr &&
          ir::size_of(*each.getModule(), local->getAllocatedType()) <= most_bytes &&
          SCEVExprContains(evolution.getSCEV(pointer), [&](const SCEV* part) {
            return isa<SCEVAddRecExpr>(part) && cast<SCEVAddRecExpr>(part)->getLoop() == &loop;
          }))
        return true;
    }
  }
  return false;
}

/// Its instructions, with it and the short loops in it unrolled.
std::uint64_t unrolled_size(const Loop& loop, ScalarEvolution& evolution) {
  std::uint64_t size = 0;
  for (const BasicBlock* block : loop.blocks()) size += block->size();
  for (const Loop* inner : loop) size += unrolled_size(*inner, evolution);
  const unsigned tests = evolution.getSmallConstantMaxTripCount(&loop);
  return std::min<std::uint64_t>(tests != 0 && tests <= most_tests ? size * tests : size, 1U << 30);
}

}  // namespace

std::string unroll_pragma(const Loop& loop, ScalarEvolution& evolution) {
  constexpr std::uint64_t most_instructions = 30'000;
  if (const std::optional<int> count = getOptionalIntLoopAttribute(&loop, "llvm.loop.unroll.count"))
    return "#pragma unroll " + std::to_string(*count);
  if (getBooleanLoopAttribute(&loop, "llvm.loop.unroll.disable")) return "#pragma unroll 1";
  if (ir::has_unroll_pragma(loop)) return "#pragma unroll";
  const unsigned tests = evolution.getSmallConstantMaxTripCount(&loop);
  const bool gains = tests != 0 && tests <= most_tests && walks_a_local_array(loop, evolution) &&
                     unrolled_size(loop, evolution) <= most_instructions;
  return gains ? "#pragma unroll" : "";
}

}  // namespace kjit::print
