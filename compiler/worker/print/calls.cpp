#include "compiler/worker/print/calls.hpp"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>

#include <bit>

#include "compiler/worker/ir/legalise.hpp"
#include "compiler/worker/ir/maths.hpp"
#include "compiler/worker/print/helpers.hpp"
#include "support/fail.hpp"

namespace kjit::print {
namespace {

/// For integers of up to 64 bits; null for an intrinsic that is not among these. {a}, {b} and {c}
/// are the operands as unsigned numbers, and {s} and {t} the first two as signed ones. They have
/// {w} bits, which is {spare} less than the C type, for whose width {ll} chooses the function.
const char* integer_pattern(Intrinsic::ID id) {
  switch (id) {
    case Intrinsic::ctpop:
      return "__popc{ll}({a})";
    case Intrinsic::ctlz:
      return "__clz{ll}({a}) - {spare}";
    case Intrinsic::cttz:
      return "{a} == 0 ? {w} : __ffs{ll}({a}) - 1";
    case Intrinsic::bitreverse:
      return "__brev{ll}({a}) >> {spare}";
    case Intrinsic::bswap:
      return "(u64(__byte_perm({a}, 0, 0x123)) << 32 | __byte_perm(u64({a}) >> 32, 0, 0x123)) >> "
             "(64 - {w})";
    case Intrinsic::fshl:
      return "{a} << {c} % {w} | {b} >> 1 >> ({w} - 1 - {c} % {w})";
    case Intrinsic::fshr:
      return "{b} >> {c} % {w} | {a} << 1 << ({w} - 1 - {c} % {w})";
    case Intrinsic::abs:
      return "{s} < 0 ? -{a} : {a}";
    case Intrinsic::smin:
      return "{s} < {t} ? {s} : {t}";
    case Intrinsic::smax:
      return "{s} > {t} ? {s} : {t}";
    case Intrinsic::umin:
      return "{a} < {b} ? {a} : {b}";
    case Intrinsic::umax:
      return "{a} > {b} ? {a} : {b}";
    default:
      return nullptr;
  }
}

std::string spell_integer_call(const CallInst& call, const char* pattern,
                               Expressions& expressions) {
  const auto argument = [&](unsigned i) {
    return call.getArgOperand(std::min(i, call.arg_size() - 1));
  };
  const unsigned bits = call.getType()->getIntegerBitWidth();
  return as_stored(
      call.getType(),
      fmt::format(fmt::runtime(pattern), fmt::arg("a", expressions.unsigned_operand(argument(0))),
                  fmt::arg("b", expressions.unsigned_operand(argument(1))),
                  fmt::arg("c", expressions.unsigned_operand(argument(2))),
                  fmt::arg("s", expressions.signed_operand(argument(0))),
                  fmt::arg("t", expressions.signed_operand(argument(1))), fmt::arg("w", bits),
                  fmt::arg("spare", (bits > 32 ? 64 : 32) - bits),
                  fmt::arg("ll", bits > 32 ? "ll" : "")));
}

std::string call_of(StringRef name, const CallInst& call, Expressions& expressions,
                    const std::string& pointer_cast = "") {
  std::vector<std::string> arguments;
  for (const Value* each : call.args()) {
    const bool is_cast = each->getType()->isPointerTy() && !pointer_cast.empty();
    arguments.push_back(is_cast ? pointer_cast + expressions.operand(each)
                                : expressions.value(each));
  }
  return fmt::format("{}({})", name.str(), llvm::join(arguments, ", "));
}

std::string call_of_helper(StringRef name, const CallInst& call, Expressions& expressions) {
  expressions.preamble().add(std::string(helper_named(name)));
  return call_of("kjit_" + name.str(), call, expressions);
}

/// As the assignment of a struct, so that NVRTC knows the alignment, and loads all before it
/// stores.
std::string spell_transfer(const MemIntrinsic& call, Expressions& expressions) {
  const auto* length = dyn_cast<ConstantInt>(call.getLength());
  const auto* copy = dyn_cast<MemCpyInst>(&call);
  const auto* byte = dyn_cast<ConstantInt>(call.getArgOperand(1));
  if (length == nullptr || length->isZero() ||
      (copy == nullptr && (byte == nullptr || !byte->isZero()))) {
    const bool may_overlap = isa<MemMoveInst>(call);
    if (may_overlap) expressions.preamble().add(std::string(helper_named("memmove")));
    return fmt::format("{}({}, {}, {})",
                       may_overlap       ? "kjit_memmove"
                       : copy != nullptr ? "memcpy"
                                         : "memset",
                       expressions.value(call.getRawDest()),
                       expressions.value(call.getArgOperand(1)),
                       expressions.value(call.getLength()));
  }
  const std::uint64_t bytes = length->getZExtValue();
  Align alignment = commonAlignment(std::min(call.getDestAlign().valueOrOne(), Align(16)), bytes);
  if (copy != nullptr) alignment = std::min(alignment, copy->getSourceAlign().valueOrOne());
  const std::uint64_t word = std::min<std::uint64_t>(alignment.value(), 8);
  const std::string type = fmt::format("kjit_bytes_{}_{}", bytes, alignment.value());
  expressions.preamble().add(fmt::format("struct __align__({}) {} {{ {} words[{}]; }};\n",
                                         alignment.value(), type, word_type(word), bytes / word));
  return fmt::format(
      "{} = {}", expressions.object(call.getRawDest(), type, bytes),
      copy != nullptr ? expressions.object(copy->getRawSource(), type, bytes) : type + "()");
}

bool is_known_intrinsic(const CallInst& call) {
  const Intrinsic::ID id = call.getIntrinsicID();
  if (integer_pattern(id) != nullptr) return call.getType()->getIntegerBitWidth() <= 64;
  return isa<MemIntrinsic>(call) || id == Intrinsic::fmuladd || id == Intrinsic::trap ||
         !ir::maths_function_of(id).empty();
}

std::string spell_intrinsic(const CallInst& call, Expressions& expressions) {
  const Intrinsic::ID id = call.getIntrinsicID();
  if (!is_known_intrinsic(call))
    fail<CompileError>("{} cannot be compiled for a GPU", ir::callee_name(&call).str());
  if (id == Intrinsic::fshr && call.getType()->isIntegerTy(32)) {
    return fmt::format("int(__funnelshift_r({}, {}, {}))", expressions.value(call.getArgOperand(1)),
                       expressions.value(call.getArgOperand(0)),
                       expressions.value(call.getArgOperand(2)));
  }
  if (const char* pattern = integer_pattern(id))
    return spell_integer_call(call, pattern, expressions);
  if (const auto* transfer = dyn_cast<MemIntrinsic>(&call))
    return spell_transfer(*transfer, expressions);
  if (id == Intrinsic::trap) return "__trap()";
  if (id == Intrinsic::fmuladd) {
    return fmt::format("{} * {} + {}", expressions.operand(call.getArgOperand(0)),
                       expressions.operand(call.getArgOperand(1)),
                       expressions.operand(call.getArgOperand(2)));
  }
  return call_of(ir::maths_function_of(id).str() + (call.getType()->isFloatTy() ? "f" : ""), call,
                 expressions);
}

/// Null if a GPU has no instruction for it.
const char* atomic_function(const Instruction& atomic) {
  Type* type = atomic.getOperand(1)->getType();
  const std::uint64_t bytes = ir::size_of(*atomic.getModule(), type);
  const bool is_word = bytes == 4 || bytes == 8;
  const auto* change = dyn_cast<AtomicRMWInst>(&atomic);
  if (change == nullptr)
    return type->isIntegerTy() && (is_word || bytes == 2) ? "atomicCAS" : nullptr;
  if (!is_word || (!type->isIntegerTy() && !change->isFloatingPointOperation())) return nullptr;
  return StringSwitch<const char*>(AtomicRMWInst::getOperationName(change->getOperation()))
      .Cases("add", "sub", "fadd", "fsub", "atomicAdd")
      .Case("xchg", "atomicExch")
      .Case("and", "atomicAnd")
      .Case("or", "atomicOr")
      .Case("xor", "atomicXor")
      .Cases("min", "umin", "atomicMin")
      .Cases("max", "umax", "atomicMax")
      .Default(nullptr);
}

const char* problem_with(const Instruction& each) {
  const auto* intrinsic = dyn_cast<IntrinsicInst>(&each);
  if (intrinsic != nullptr && ir::is_legalised_away(*intrinsic)) return nullptr;
  if (intrinsic != nullptr && !is_known_intrinsic(*intrinsic))
    return "this __builtin_ function has no counterpart on a GPU";
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(each))
    return atomic_function(each) != nullptr ? nullptr
                                            : "a GPU has no atomic operation of this kind and size";
  const auto is_known = [](const Type* type) {
    return is_scalar(type) || type->isVoidTy() || type->isLabelTy();
  };
  const bool has_known_operands =
      isa<ExtractValueInst>(each) ||
      all_of(each.operands(), [&](const Use& use) { return is_known(use->getType()); });
  if (!is_known(each.getType()) || !has_known_operands)
    return "a GPU has no number type like this one";
  return isa<IndirectBrInst, CallBrInst, VAArgInst>(each) ? "this cannot be compiled for a GPU"
                                                          : nullptr;
}

}  // namespace

std::string spell_call(const CallInst& call, Expressions& expressions) {
  if (isa<IntrinsicInst>(call)) return spell_intrinsic(call, expressions);
  const Function* callee = call.getCalledFunction();
  if (!callee->isDeclaration()) return call_of(expressions.value(callee), call, expressions);
  StringRef name = callee->getName();
  if (name.consume_front("cuda.")) return fmt::format("int({})", name.str());
  if (name == "printf") return call_of(name, call, expressions);
  if (ir::is_maths_function(name)) {
    const bool gives_integer = name.starts_with("frexp") || name.starts_with("remquo");
    return call_of(
        name, call, expressions,
        gives_integer ? "(int*)" : '(' + c_type(call.getArgOperand(0)->getType()) + "*)");
  }
  name.consume_front("kjit_");
  if (name == "barrier") return "__syncthreads()";
  if (name == "stop") return R"(asm volatile("exit;"))";
  if (name == "shuffle_down") return call_of("__shfl_down_sync", call, expressions);
  if (name == "shuffle_up") return call_of("__shfl_up_sync", call, expressions);
  if (name == "shuffle_from") return call_of("__shfl_sync", call, expressions);
  if (name == "ballot") return call_of("__ballot_sync", call, expressions);
  if (name == "rsqrt_float") return call_of("rsqrtf", call, expressions);
  if (name == "rsqrt_double") return call_of("rsqrt", call, expressions);
  if (helper_named(name).empty())
    fail<CompileError>("{} cannot be compiled for a GPU", callee->getName().str());
  return call_of_helper(name, call, expressions);
}

std::string spell_atomic(const Instruction& atomic, Expressions& expressions) {
  if (isa<FenceInst>(atomic)) return "__threadfence_system()";
  const char* function = atomic_function(atomic);
  if (function == nullptr) fail<CompileError>("an atomic operation cannot be compiled for a GPU");
  Type* type = atomic.getOperand(1)->getType();
  const std::uint64_t bytes = ir::size_of(*atomic.getModule(), type);
  const auto* change = dyn_cast<AtomicRMWInst>(&atomic);
  const auto operation = change != nullptr ? change->getOperation() : AtomicRMWInst::BAD_BINOP;
  const bool is_signed = operation == AtomicRMWInst::Min || operation == AtomicRMWInst::Max;
  const bool subtracts = operation == AtomicRMWInst::Sub || operation == AtomicRMWInst::FSub;
  const std::string word = !type->isIntegerTy() ? c_type(type)
                                                : fmt::format("{}{}", is_signed ? "" : "unsigned ",
                                                              bytes == 8   ? "long long"
                                                              : bytes == 4 ? "int"
                                                                           : "short");
  std::string text =
      fmt::format("{}(&{}", function, expressions.object(atomic.getOperand(0), word, bytes));
  for (const Use& each : drop_begin(atomic.operands()))
    text += fmt::format(", {}({}){}", subtracts ? "-" : "", word, expressions.operand(each.get()));
  return text + ')';
}

std::optional<ir::Remark> find_unprintable(const Function& thread) {
  for (const Instruction& each : instructions(thread)) {
    if (const char* problem = problem_with(each)) return ir::Remark{ir::users_place(each), problem};
  }
  return std::nullopt;
}

}  // namespace kjit::print
