#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/artifact/convention/launch_geometry.hpp"
#include "compiler/worker/ir/number.hpp"
#include "compiler/worker/ir/variant.hpp"

namespace kjit::ir {
namespace {

/// The printer writes a call of `cuda.NAME` as NAME.
GridPoint<Number> grid_point(Builder& builder) {
  const auto read = [&](const char* name) {
    CallInst* call = call_named(builder, std::string("cuda.") + name, builder.getInt32Ty());
    call->getCalledFunction()->setDoesNotAccessMemory();
    call->getCalledFunction()->setDoesNotThrow();
    call->getCalledFunction()->setWillReturn();
    return Number{&builder, builder.CreateZExt(call, builder.getInt64Ty())};
  };
  return {read("blockIdx.x"),  read("blockIdx.y"), read("blockIdx.z"), read("threadIdx.x"),
          read("threadIdx.y"), read("gridDim.y"),  read("blockDim.x"), read("blockDim.y")};
}

}  // namespace

void make_gpu_entry(VariantIr& variant) {
  Function& inner = variant.thread();
  Builder builder(inner.getContext());
  Function* entry = begin_wrapper(inner, inner.arg_size() + 1, builder);
  Argument* context = entry->getArg(0);
  context->setName("launch");
  std::vector<Value*> leaves;
  for (Argument& leaf : inner.args()) {
    leaves.push_back(entry->getArg(leaf.getArgNo() + 1));
    leaves.back()->setName(leaf.getName());
    entry->addParamAttrs(
        leaf.getArgNo() + 1,
        AttrBuilder(inner.getContext(), inner.getAttributes().getParamAttrs(leaf.getArgNo())));
  }

  const auto field = [&](std::size_t offset, const char* name, Type* type) {
    return builder.CreateLoad(type, at_offset(builder, context, offset), name);
  };
  using abi::LaunchContext;
  Type* number = builder.getInt64Ty();
  Value* count = field(offsetof(LaunchContext, count), "count", number);
  Value* errors = field(offsetof(LaunchContext, errors), "errors", builder.getPtrTy());
  Value* variables = field(offsetof(LaunchContext, variables), "variables", builder.getPtrTy());
  Value* wide_threads = field(offsetof(LaunchContext, staged), "wide_threads", number);
  std::vector<Number> extents;
  extents.reserve(abi::max_rank);
  for (std::size_t d = 0; d < abi::max_rank; ++d) {
    extents.push_back({&builder, field(offsetof(LaunchContext, extent) + (d * sizeof(abi::Int64)),
                                       "extent", number)});
  }
  const GridPoint<Number> here = grid_point(builder);
  const LaunchPlace<Number> place =
      LaunchGeometry(variant.entry.traits).locate(here, {&builder, count}, extents, [&](int value) {
        return Number{&builder, builder.getInt64(static_cast<std::uint64_t>(value))};
      });

  Value* is_inside = builder.getTrue();
  for (const auto& [index, end] : place.bounds)
    is_inside = builder.CreateAnd(builder.CreateICmpSLT(index.value, end.value), is_inside);
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(is_inside, builder.CreateRetVoid(), false));
  inline_call(*builder.CreateCall(&inner, leaves));
  finish_replacement(*entry, inner);

  const auto supply = [&](const char* name, Value* value) {
    replace_calls(*entry, name, [&](Builder& at, CallInst& call) {
      return at.CreateTruncOrBitCast(value, call.getType());
    });
  };
  const auto supply_each = [&](const char* name, const std::vector<Number>& values) {
    replace_calls(*entry, name, [&](Builder& at, CallInst& call) {
      return at.CreateTruncOrBitCast(choose(at, values, call.getArgOperand(0)), call.getType());
    });
  };
  supply("kjit_thread_count", count);
  supply("kjit_errors", errors);
  supply("kjit_variables", variables);
  supply("kjit_wide_threads", wide_threads);
  supply("kjit_thread_id", place.id.value);
  supply("kjit_block_id", place.block_id.value);
  supply("kjit_local_id", here.thread_x.value);
  supply_each("kjit_launch_extent", extents);
  supply_each("kjit_thread_position", place.position);
  supply_each("kjit_block_position", place.block_position);
  supply_each("kjit_local_position", place.local_position);
  variant.simplifier->simplify(*entry);
}

}  // namespace kjit::ir
