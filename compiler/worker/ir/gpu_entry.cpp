#include "compiler/artifact/convention/launch_geometry.hpp"
#include "compiler/worker/ir/natives.hpp"
#include "compiler/worker/ir/number.hpp"
#include "compiler/worker/ir/variant.hpp"

namespace kjit::ir {
namespace {

/// The printer writes a call of `cuda.NAME` as NAME.
Number grid_number(Builder& builder, const char* name) {
  CallInst* call = call_named(builder, std::string("cuda.") + name, builder.getInt32Ty());
  call->getCalledFunction()->setDoesNotAccessMemory();
  call->getCalledFunction()->setDoesNotThrow();
  call->getCalledFunction()->setWillReturn();
  return {&builder, builder.CreateZExt(call, builder.getInt64Ty())};
}

GridPoint<Number> grid_point(Builder& builder) {
  const auto read = [&](const char* name) { return grid_number(builder, name); };
  return {read("blockIdx.x"),  read("blockIdx.y"), read("blockIdx.z"), read("threadIdx.x"),
          read("threadIdx.y"), read("gridDim.y"),  read("blockDim.x"), read("blockDim.y")};
}

void supply(Function& entry, const char* native, Value* value) {
  replace_calls(entry, native, [&](Builder& at, CallInst& call) {
    return at.CreateTruncOrBitCast(value, call.getType());
  });
}

/// For a native that takes a dimension.
void supply(Function& entry, const char* native, const std::vector<Number>& values) {
  replace_calls(entry, native, [&](Builder& at, CallInst& call) {
    return at.CreateTruncOrBitCast(choose(at, values, call.getArgOperand(0)), call.getType());
  });
}

void supply_place(Function& entry, const LaunchPlace<Number>& place) {
  supply(entry, "kjit_thread_id", place.id.value);
  supply(entry, "kjit_block_id", place.block_id.value);
  supply(entry, "kjit_thread_position", place.position);
  supply(entry, "kjit_block_position", place.block_position);
  supply(entry, "kjit_local_position", place.local_position);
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
  const GridPoint<Number> real = grid_point(builder);
  const LaunchGeometry geometry(variant.entry.traits);
  const auto constant = [&](int value) {
    return Number{&builder, builder.getInt64(static_cast<std::uint64_t>(value))};
  };
  const auto run = [&](Phase phase) {
    Instruction* next = &*builder.GetInsertPoint();
    inline_call(*builder.CreateCall(&inner, leaves));
    supply(*entry, "kjit_phase", builder.getInt32(static_cast<unsigned>(phase)));
    // No other phase reaches a use of these.
    if (phase != Phase::run) supply_place(*entry, {.id = constant(0), .block_id = constant(0)});
    builder.SetInsertPoint(next);
  };
  std::vector<Number> cells = extents;
  if (const int height = variant.entry.traits.widening.rows; height > 1) {
    Number& rows = cells[static_cast<std::size_t>(geometry.rank() - 2)];
    Value* stacks = ((rows + constant(height - 1)) / constant(height)).value;
    rows.value = builder.CreateSelect(builder.CreateIsNotNull(wide_threads), stacks, rows.value);
  }
  const auto run_at = [&](const GridPoint<Number>& here) {
    const LaunchPlace<Number> place = geometry.locate(here, {&builder, count}, cells, constant);
    Value* is_inside = builder.getTrue();
    for (const auto& [index, end] : place.bounds)
      is_inside = builder.CreateAnd(builder.CreateICmpSLT(index.value, end.value), is_inside);
    emit_if(builder, is_inside, [&] { run(Phase::run); });
    supply_place(*entry, place);
  };
  builder.SetInsertPoint(builder.CreateRetVoid());
  if (variant.entry.variant != Variant::reducing) {
    run_at(real);
  } else {
    const auto word = [&](std::size_t offset, const char* name) {
      return Number{&builder,
                    builder.CreateZExt(field(offset, name, builder.getInt32Ty()), number)};
    };
    Value* blocks = field(offsetof(LaunchContext, swept_blocks), "blocks", number);
    const Number columns = word(offsetof(LaunchContext, swept_columns), "columns");
    const Number tables = word(offsetof(LaunchContext, tables), "tables");
    const Number sweeper = (real.thread_y * real.threads_x) + real.thread_x;
    const Number sweepers = real.threads_x * real.threads_y;
    // The next block may not touch shared memory until this one is done with it.
    const bool reuses_memory = variant.entry.traits.block_threads() > 1;
    // The others are all 0, but NVRTC cannot know that.
    GridPoint<Number> flat = real;
    flat.block_y = flat.block_z = constant(0);
    run(Phase::begin);
    emit_loop(builder, real.block_x.value, blocks, grid_number(builder, "gridDim.x").value,
              [&](Value* block) {
                run_at(geometry.swept(flat, {&builder, block}, columns));
                if (reuses_memory) call_named(builder, "kjit_barrier", builder.getVoidTy());
              });
    run(Phase::end);
    supply(*entry, "kjit_kept_tables", tables.value);
    supply(*entry, "kjit_sweeper", sweeper.value);
    supply(*entry, "kjit_sweepers", sweepers.value);
    supply(*entry, "kjit_partials", make_local(*entry, variant.partial_bytes, Align(8)));
  }
  finish_replacement(*entry, inner);

  supply(*entry, "kjit_thread_count", count);
  supply(*entry, "kjit_errors", errors);
  supply(*entry, "kjit_variables", variables);
  supply(*entry, "kjit_wide_threads", wide_threads);
  supply(*entry, "kjit_local_id", real.thread_x.value);
  supply(*entry, "kjit_launch_extent", extents);
  describe_natives(*variant.module);
  variant.simplifier->simplify(*entry);
}

}  // namespace kjit::ir
