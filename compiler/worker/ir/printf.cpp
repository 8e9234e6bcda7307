// A GPU's printf knows fewer length modifiers than the C library's, takes no precision from an
// argument, and finds each argument by the sizes of those before it.

#include <fmt/core.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/worker/ir/lowering.hpp"
#include "compiler/worker/ir/tables.hpp"
#include "support/text.hpp"

namespace kjit::ir {
namespace {

class FormatRewriter {
 public:
  FormatRewriter(CallInst& call, StringRef format) : call_(&call), builder_(&call), rest_(format) {
    for (;;) {
      format_ += take_while([](char c) { return c != '%'; });
      if (!rest_.consume_front("%")) break;
      format_ += '%';
      rewrite_conversion();
    }
    constexpr std::size_t most_arguments = 32;
    if (arguments_.size() > most_arguments)
      refuse(call, "a GPU's printf takes at most 32 values; split the call");
  }

  const std::string& format() const { return format_; }
  /// Those after the format.
  const std::vector<Value*>& arguments() const { return arguments_; }

 private:
  StringRef take_while(function_ref<bool(char)> holds) {
    const StringRef taken = rest_.take_while(holds);
    rest_ = rest_.drop_front(taken.size());
    return taken;
  }

  StringRef take_any_of(StringRef characters) {
    return take_while([&](char c) { return characters.contains(c); });
  }

  Value* next_argument(bool (Type::*is_right)() const, const char* wanted) {
    if (++taken_ >= call_->arg_size())
      refuse(*call_, "this printf has fewer arguments than its format needs");
    Value* value = call_->getArgOperand(taken_);
    if (!(value->getType()->*is_right)())
      refuse(*call_, fmt::format("printf's format needs {} as value {}", wanted, taken_));
    return value;
  }

  Value* next_integer() { return next_argument(&Type::isIntegerTy, "an integer"); }

  void rewrite_width_and_precision() {
    format_ += take_any_of("-+ #0");
    if (!rest_.consume_front("*")) {
      format_ += take_any_of("0123456789");
    } else if (Value* width = next_integer(); const auto* known = dyn_cast<ConstantInt>(width)) {
      if (!known->isZero()) format_ += std::to_string(known->getSExtValue());
    } else {
      format_ += '*';
      arguments_.push_back(builder_.CreateTrunc(width, builder_.getInt32Ty()));
    }
    if (rest_.consume_front(".*")) {
      const auto* known = dyn_cast<ConstantInt>(next_integer());
      if (known == nullptr)
        refuse(*call_, "a GPU's printf needs a precision that is known at compile time");
      if (!known->isNegative()) format_ += '.' + std::to_string(known->getSExtValue());
    } else {
      format_ += take_any_of(".0123456789");
    }
  }

  void rewrite_conversion() {
    rewrite_width_and_precision();
    const StringRef length = take_any_of("hljztL");
    const char letter = rest_.empty() ? ' ' : rest_.front();
    rest_ = rest_.substr(1);
    if (StringRef("diouxX").contains(letter) || (letter == 'c' && length.empty())) {
      const bool is_long = !length.empty() && length[0] != 'h';
      const bool is_signed = letter == 'd' || letter == 'i';
      const unsigned bits = is_long ? 64 : 32U >> length.size();
      Value* value = builder_.CreateIntCast(next_integer(), builder_.getIntNTy(bits), is_signed);
      arguments_.push_back(
          is_long ? value : builder_.CreateIntCast(value, builder_.getInt32Ty(), is_signed));
      if (is_long) format_ += "ll";
    } else if (StringRef("aAeEfFgG").contains(letter) && length != "L") {
      arguments_.push_back(next_argument(&Type::isDoubleTy, "a float or a double"));
    } else if ((letter == 's' || letter == 'p') && length.empty()) {
      arguments_.push_back(next_argument(&Type::isPointerTy, "a pointer"));
    } else if (letter != '%') {
      refuse(*call_, fmt::format("a GPU's printf has no conversion '%{}'",
                                 printable(length.str() + letter)));
    }
    format_ += letter;
  }

  CallInst* call_;
  Builder builder_;
  StringRef rest_;
  unsigned taken_ = 0;
  std::string format_;
  std::vector<Value*> arguments_;
};

/// The constant strings that `format` may be, if a choice among such is all that it is.
bool find_formats(Value* format, SmallSetVector<Value*, 4>& found, int depth = 0) {
  if (depth > 8) return false;
  if (auto* choice = dyn_cast<SelectInst>(format)) {
    return find_formats(choice->getTrueValue(), found, depth + 1) &&
           find_formats(choice->getFalseValue(), found, depth + 1);
  }
  if (auto* phi = dyn_cast<PHINode>(format)) {
    return all_of(phi->incoming_values(),
                  [&](Value* each) { return find_formats(each, found, depth + 1); });
  }
  if (auto* load = dyn_cast<LoadInst>(format)) {
    const auto* table = dyn_cast<GlobalVariable>(getUnderlyingObject(load->getPointerOperand(), 0));
    const auto image = table != nullptr && table->isConstant() && table->hasInitializer()
                           ? image_of(*table->getInitializer(), load->getDataLayout())
                           : std::nullopt;
    Builder builder(load);
    return image && !image->addresses.empty() &&
           all_of(make_second_range(image->addresses), [&](const TableImage::Address& each) {
             return find_formats(
                 at_offset(builder, each.target, static_cast<std::uint64_t>(each.offset)), found,
                 depth + 1);
           });
  }
  StringRef text;
  found.insert(format);
  return isa<Constant>(format) && getConstantStringInfo(format, text);
}

void rewrite_call(CallInst& call, Value* format) {
  StringRef text;
  getConstantStringInfo(format, text);
  const FormatRewriter rewriter(call, text);
  Builder builder(&call);
  std::vector<Value*> arguments = {builder.CreateGlobalString(rewriter.format())};
  append_range(arguments, rewriter.arguments());
  replace(&call, builder.CreateCall(call.getCalledFunction(), arguments));
}

}  // namespace

void rewrite_printf(Function& thread) {
  for (CallInst* call : all_in<CallInst>(thread)) {
    if (callee_name(call) != "printf") continue;
    if (!call->use_empty()) refuse(*call, "what printf returns differs between devices; ignore it");
    SmallSetVector<Value*, 4> formats;
    if (call->arg_empty() || !find_formats(call->getArgOperand(0), formats))
      refuse(*call, "printf needs a format that is known at compile time; print text with \"%s\"");
    // Each format gets a call of its own.
    for (Value* format : drop_end(formats)) {
      Instruction* if_equal = nullptr;
      Instruction* otherwise = nullptr;
      SplitBlockAndInsertIfThenElse(Builder(call).CreateICmpEQ(call->getArgOperand(0), format),
                                    call, &if_equal, &otherwise);
      Instruction* copy = call->clone();
      copy->insertBefore(if_equal);
      call->moveBefore(otherwise);
      rewrite_call(*cast<CallInst>(copy), format);
    }
    rewrite_call(*call, formats.back());
  }
}

}  // namespace kjit::ir
