#include "compiler/worker/ir/nan_check.hpp"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/worker/ir/check_natives.hpp"
#include "compiler/worker/ir/maths.hpp"
#include "compiler/worker/ir/taint.hpp"

namespace kjit::ir {
namespace {

constexpr std::uint64_t record_bytes = 4 * sizeof(double);

/// Empty for what cannot make a NaN of numbers.
std::string operation_of(const Instruction& instruction) {
  if (!instruction.getType()->isFloatTy() && !instruction.getType()->isDoubleTy()) return "";
  StringRef name =
      isa<CallInst>(instruction) ? callee_name(&instruction) : instruction.getOpcodeName();
  if (name.consume_front("llvm.")) name = name.split('.').first;
  const char* words = StringSwitch<const char*>(name)
                          .Case("fadd", "an addition")
                          .Case("fsub", "a subtraction")
                          .Case("fmul", "a multiplication")
                          .Cases("fdiv", "kjit_fast_divide", "a division")
                          .Case("frem", "a remainder")
                          .Cases("fma", "fmuladd", "kjit_fma_to_odd", "a multiply-add")
                          .Case("kjit_round_double", "an operation")
                          .Cases("sqrt", "kjit_rsqrt_float", "kjit_rsqrt_double", "a square root")
                          .Default(nullptr);
  if (words != nullptr) return words;
  return is_maths_function(name) && !isa<IntrinsicInst>(instruction) ? name.str() : "";
}

SmallVector<Value*> real_operands(Instruction& instruction) {
  SmallVector<Value*> found;
  copy_if(instruction.operand_values(), std::back_inserter(found),
          [](const Value* each) { return each->getType()->isFloatingPointTy(); });
  return found;
}

/// Keeps the operands for the report, which may come much later.
void record_operands(Instruction& operation, Instruction& has_made_nan, Value* records,
                     std::uint64_t number) {
  Builder builder(
      SplitBlockAndInsertIfThen(&has_made_nan, has_made_nan.getNextNode(), false,
                                MDBuilder(operation.getContext()).createUnlikelyBranchWeights()));
  const SmallVector<Value*> operands = real_operands(operation);
  std::uint64_t offset = number * record_bytes;
  builder.CreateStore(builder.getInt64(operands.size()), at_offset(builder, records, offset));
  for (Value* operand : operands) {
    builder.CreateStore(builder.CreateFPExt(operand, builder.getDoubleTy()),
                        at_offset(builder, records, offset += sizeof(double)));
  }
}

}  // namespace

void check_nans(Function& function, function_ref<std::string(const Instruction&)> site_of,
                Maths maths, function_ref<void(Builder&, const NanReport&)> report) {
  removeUnreachableBlocks(function);
  Taint taint;
  std::vector<std::string> sites;
  std::vector<std::string> operations;
  DenseMap<Instruction*, unsigned> numbers;
  // Backwards, so that the earliest has the highest number.
  const std::vector<Instruction*> all = all_in(function);
  for (Instruction* each : reverse(all)) {
    std::string operation = operation_of(*each);
    if (operation.empty()) continue;
    taint.sources.push_back(each);
    sites.push_back(site_of(*each));
    operations.push_back(std::move(operation));
    numbers[each] = static_cast<unsigned>(sites.size());
  }
  if (sites.empty()) return;

  Value* records = make_local(function, (sites.size() + 1) * record_bytes, Align(sizeof(double)));
  // A taint is its source's number, above that of its line.
  StringMap<unsigned> lines;
  for (const std::string& site : sites) lines.try_emplace(site, lines.size());
  const unsigned line_bits = Log2_32_Ceil(lines.size());
  taint.filter = [&](Builder& builder, Instruction& each, Value* inherited) {
    const bool may_absorb = isa<CmpInst, IntrinsicInst>(each);
    const auto line =
        maths == Maths::inlined && may_absorb ? lines.find(site_of(each)) : lines.end();
    if (line == lines.end()) return inherited;
    Value* is_gone = builder.CreateICmpEQ(builder.CreateAnd(inherited, (1U << line_bits) - 1),
                                          builder.getInt32(line->second));
    if (each.getType()->isFloatingPointTy())
      is_gone = builder.CreateAnd(is_gone, builder.CreateFCmpORD(&each, &each));
    return builder.CreateSelect(is_gone, builder.getInt32(0), inherited);
  };
  std::vector<std::pair<Instruction*, Instruction*>> tests;
  taint.of_source = [&](Builder& builder, Instruction& operation, Value* inherited) {
    Value* is_made = builder.CreateFCmpUNO(&operation, &operation);
    for (Value* operand : real_operands(operation))
      is_made = builder.CreateAnd(is_made, builder.CreateFCmpORD(operand, operand));
    tests.emplace_back(&operation, cast<Instruction>(is_made));
    const unsigned number = numbers[&operation];
    Value* own = builder.CreateSelect(
        is_made, builder.getInt32(number << line_bits | lines[sites[number - 1]]),
        builder.getInt32(0));
    return builder.CreateSelect(builder.CreateIsNull(inherited), own, inherited);
  };
  taint.report = [&](Builder& builder, Value* found) {
    Value* number = builder.CreateLShr(found, line_bits);
    Value* record = builder.CreateGEP(bytes_type(builder.getContext(), record_bytes), records,
                                      builder.CreateZExt(number, builder.getInt64Ty()));
    const auto word = [&](std::uint64_t index) -> Value* {
      return builder.CreateLoad(builder.getInt64Ty(),
                                at_offset(builder, record, index * sizeof(double)));
    };
    report(builder, {text_numbered(builder, sites, number),
                     text_numbered(builder, operations, number),
                     word(0),
                     {word(1), word(2), word(3)}});
  };
  follow_taint(function, taint);
  for (const auto& [operation, test] : tests)
    record_operands(*operation, *test, records, numbers[operation]);
}

}  // namespace kjit::ir
