#include "compiler/worker/ir/nan_check.hpp"
#include "compiler/worker/ir/taint.hpp"
#include "compiler/worker/ptx/passes.hpp"

#include <llvm/Analysis/MemoryBuiltins.h>

namespace kjit::ptx {
namespace {

std::vector<llvm::Instruction*> calls_in(llvm::Function& function, llvm::StringRef native) {
  std::vector<llvm::Instruction*> calls = ir::all_in(function);
  std::erase_if(calls,
                [&](const llvm::Instruction* each) { return ir::callee_name(each) != native; });
  return calls;
}

std::string site_text_of(const llvm::Instruction& instruction, const Unit& unit) {
  const unsigned number = instruction.getDebugLoc() ? instruction.getDebugLoc().getLine() : 0;
  return number != 0 ? unit.site_text(number) : "";
}

/// PTX keeps all of a function's local arrays in one, so an access is checked against that.
void check_local_accesses(llvm::Function& function, bool checks_bounds) {
  llvm::ObjectSizeOpts options;
  options.NullIsUnknownSize = true;
  llvm::ObjectSizeOffsetEvaluator extents(function.getDataLayout(), nullptr, function.getContext(),
                                          options);
  std::vector<std::pair<llvm::Instruction*, llvm::SizeOffsetValue>> local;
  for (llvm::Instruction* mark : calls_in(function, ir::access_mark)) {
    if (const auto known = extents.compute(mark->getOperand(ir::access_pointer)); known.bothKnown())
      local.emplace_back(mark, known);
  }
  for (const auto& [mark, known] : local) {
    if (checks_bounds) {
      Builder builder(mark);
      Value* bytes = mark->getOperand(ir::access_bytes);
      ir::branch_off(builder,
                     builder.CreateOr(
                         builder.CreateICmpUGT(known.Offset, known.Size),
                         builder.CreateICmpUGT(bytes, builder.CreateSub(known.Size, known.Offset))),
                     *mark);
      ir::fail_in_scheduler(builder, simt::Failure::local_bounds, mark->getOperand(ir::access_site),
                            {known.Offset, bytes, known.Size});
    }
    mark->eraseFromParent();
  }
}

/// A shuffle from a lane that does not take part gives a value that must not be used. The taint is
/// the shuffle's number, with the lane in its low bits, and travels on with later shuffles.
void check_shuffles(llvm::Function& function, const Unit& unit) {
  constexpr unsigned taint_operand = 6;
  constexpr unsigned taint_word = 3;
  constexpr unsigned absent_word = 2;
  std::vector<std::string> sites;
  ir::Taint taint{calls_in(function, ir::shuffle_native)};
  taint.of_source = [&](Builder& builder, llvm::Instruction& shuffle, Value* inherited) {
    // The operands' taint was computed after the shuffle, which must now take it along.
    shuffle.moveBefore(&*builder.GetInsertPoint());
    shuffle.setOperand(taint_operand, inherited);
    sites.push_back(site_text_of(shuffle, unit));
    const auto word = [&](unsigned index) {
      return builder.CreateTrunc(
          ir::call_named(builder, "kjit_word", builder.getInt64Ty(), {builder.getInt32(index)}),
          builder.getInt32Ty());
    };
    Value* absent = word(absent_word);
    Value* own = builder.CreateAdd(
        absent, builder.getInt32((static_cast<unsigned>(sites.size()) * simt::warp_size) - 1));
    return builder.CreateSelect(builder.CreateIsNull(absent), word(taint_word), own);
  };
  taint.report = [&](Builder& builder, Value* found) {
    ir::fail_in_scheduler(
        builder, simt::Failure::absent_lane,
        ir::text_numbered(builder, sites, builder.CreateLShr(found, 5)),
        {builder.CreateZExt(builder.CreateAnd(found, simt::warp_size - 1), builder.getInt64Ty())});
  };
  ir::follow_taint(function, taint);
}

/// Follows addresses from the arrays that they were computed from.
class Origins {
 public:
  explicit Origins(llvm::Function& function)
      : derived_(ir::downstream_of(calls_in(function, ir::origin_native), carries_an_address)),
        origins_(function, Type::getInt32Ty(function.getContext()),
                 [this](Builder& builder, Value& value) { return make(builder, value); }) {}

  Value* of(Value* value) { return origins_.of(value); }

 private:
  static bool carries_an_address(const llvm::Instruction& each) {
    return llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::GetElementPtrInst, llvm::CastInst>(
               each) ||
           llvm::is_contained(
               {llvm::Instruction::Add, llvm::Instruction::Sub, llvm::Instruction::And,
                llvm::Instruction::Or, llvm::Instruction::Xor},
               each.getOpcode());
  }

  Value* make(Builder& builder, Value& value) {
    Value* none = builder.getInt32(simt::no_origin);
    Value* mixed = builder.getInt32(simt::mixed_origin);
    if (!derived_.contains(&value)) return none;
    if (llvm::isa<llvm::PHINode>(value)) return nullptr;
    auto& instruction = llvm::cast<llvm::Instruction>(value);
    const auto operand = [&](unsigned index) { return of(instruction.getOperand(index)); };
    if (llvm::isa<llvm::CallInst>(value)) return instruction.getOperand(1);
    if (llvm::isa<llvm::CastInst>(value)) return operand(0);
    if (llvm::isa<llvm::SelectInst>(value))
      return builder.CreateSelect(instruction.getOperand(0), operand(1), operand(2));
    Value* first = operand(0);
    Value* second = operand(1);
    if (second == none) return first;
    Value* from_second = instruction.getOpcode() == llvm::Instruction::Sub
                             ? mixed
                             : builder.CreateSelect(builder.CreateIsNull(first), second, mixed);
    return builder.CreateSelect(builder.CreateIsNull(second), first, from_second);
  }

  llvm::DenseSet<Value*> derived_;
  ir::Companions origins_;
};

}  // namespace

llvm::Constant* site_of(const llvm::Instruction& instruction, const Unit& unit) {
  return ir::site_constant(const_cast<llvm::Module&>(*instruction.getModule()),
                           site_text_of(instruction, unit));
}

void add_checks(llvm::Function& function, const PackedOffsets& offsets, const Unit& unit,
                ScheduledKernel& kernel) {
  check_local_accesses(function, unit.checks().bounds);
  narrow_reads(function);
  Origins origins(function);
  finish_accesses(function, offsets, kernel, [&](Value* pointer) { return origins.of(pointer); });
  ir::replace_calls(function, ir::origin_native,
                    [](Builder&, llvm::CallInst& call) { return call.getArgOperand(0); });
  if (unit.checks().nan) {
    ir::check_nans(
        function, [&](const llvm::Instruction& each) { return site_text_of(each, unit); },
        ir::Maths::inlined,
        [](Builder& builder, const ir::NanReport& nan) {
          ir::fail_in_scheduler(
              builder, simt::Failure::nan, nan.site,
              {nan.operation, nan.count, nan.operands[0], nan.operands[1], nan.operands[2]});
        });
  }
  if (unit.checks().races) check_shuffles(function, unit);
}

}  // namespace kjit::ptx
