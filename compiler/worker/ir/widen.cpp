// Unless it slides, the widened thread is:
//
//   if (thread < wide_threads) {
//     load `width` neighbouring elements of each widened View, at once, into local variables
//     run the kernel for each lane, with its own element there
//     store the elements that were written: at once, if all were
//   } else if (the launch has a thread left for it) {
//     run the kernel as it is
//   }

#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/artifact/convention/launch_geometry.hpp"
#include "compiler/worker/ir/lanes.hpp"
#include "compiler/worker/ir/natives.hpp"

namespace kjit::ir {
namespace {

/// Steps to the next position without dividing.
void advance(Builder& builder, std::vector<Number>& position, const std::vector<Number>& extents) {
  Value* carry = builder.getTrue();
  for (std::size_t d = position.size(); d-- > 0;) {
    position[d] = position[d] + Number{&builder, builder.CreateZExt(carry, builder.getInt64Ty())};
    if (d == 0) break;
    carry = builder.CreateICmpEQ(position[d].value, extents[d].value);
    position[d].value = builder.CreateSelect(carry, builder.getInt64(0), position[d].value);
  }
}

void build_flat(Lanes& lanes, const VariantIr& variant) {
  Builder& builder = lanes.builder;
  const Number own_id = lanes.native("kjit_thread_id");
  const Number wide_threads = lanes.native("kjit_wide_threads");
  std::vector<Number> extents;
  for (int d = 0; d < std::max(variant.entry.traits.launch_rank, 1); ++d)
    extents.push_back(
        lanes.native("kjit_launch_extent", builder.getInt32(static_cast<unsigned>(d))));
  const auto first_of_thread = [&](bool is_wide) {
    return LaunchGeometry::first_of_thread(own_id, is_wide, wide_threads,
                                           lanes.number(lanes.width()));
  };

  const auto run_wide = [&] {
    const std::vector<Window>& windows = lanes.plan().windows;
    std::vector<Value*> memory;
    for (const Window& window : windows) {
      const std::uint64_t bytes = window.element_bytes * lanes.width();
      memory.push_back(builder.CreateInBoundsGEP(bytes_type(builder.getContext(), bytes),
                                                 lanes.data_of(window), own_id.value));
      Value* local = lanes.add_window();
      if (window.is_read) lanes.load(local, memory.back(), bytes);
    }
    const Number first = first_of_thread(true);
    std::vector<Number> position = LaunchGeometry::unflatten(first, extents);
    for (std::uint64_t lane = 0; lane < lanes.width(); ++lane, advance(builder, position, extents))
      lanes.run_kernel(first + lanes.number(lane), position, lane);
    for (std::size_t i = 0; i < windows.size(); ++i) {
      if (windows[i].is_written) lanes.store(i, memory[i], builder.getTrue());
    }
  };
  const auto run_plain = [&] {
    const Number id = first_of_thread(false);
    emit_if(builder, builder.CreateICmpSLT(id.value, lanes.native("kjit_thread_count").value),
            [&] { lanes.run_kernel(id, LaunchGeometry::unflatten(id, extents), std::nullopt); });
  };
  emit_if(builder, builder.CreateICmpSLT(own_id.value, wide_threads.value), run_wide, run_plain);
}

/// `kernel` is the variant's thread, or a copy of it.
void widen_by(VariantIr& variant, Function& kernel, const WideningPlan& plan) {
  Lanes lanes(kernel, plan);
  (plan.widening.slides ? build_sliding : build_flat)(lanes, variant);
  describe_natives(*variant.module);
  variant.simplifier->simplify(lanes.thread());
  if (lanes.are_in_registers()) {
    finish_replacement(lanes.thread(), variant.thread());
    variant.entry.traits.widening = plan.widening;
    variant.obstacle.clear();
  } else {
    variant.obstacle = "it chooses among its elements through pointers";
    lanes.thread().eraseFromParent();
  }
}

/// A stencil often loops over its neighbours.
void widen_unrolled(VariantIr& variant) {
  constexpr unsigned most_trips = 17;
  ValueToValueMapTy unused;
  Function& copy = *CloneFunction(&variant.thread(), unused);
  for (bool has_unrolled = true;
       has_unrolled && copy.getInstructionCount() <= most_widened_instructions;) {
    variant.simplifier->analyse(copy, [&](FunctionAnalysisManager& analyses) {
      has_unrolled = unroll_short_loops(copy, analyses, most_trips);
    });
    if (has_unrolled) variant.simplifier->simplify(copy);
  }
  if (const WideningPlan plan = plan_widening(variant, copy);
      plan.obstacle.empty() && plan.widening.slides)
    widen_by(variant, copy, plan);
  copy.eraseFromParent();
}

}  // namespace

void widen(VariantIr& variant) {
  const WideningPlan plan = plan_widening(variant, variant.thread());
  variant.obstacle = plan.obstacle;
  if (plan.obstacle.empty()) widen_by(variant, variant.thread(), plan);
  if (plan.obstacle == loop_obstacle) widen_unrolled(variant);
}

}  // namespace kjit::ir
