// Branches and calls.

#include <fmt/core.h>

#include "compiler/artifact/image/image.hpp"
#include "compiler/worker/ptx/instruction.hpp"

namespace kjit::ptx {
namespace {

void branch(Instruction& op) {
  op.take("uni");
  op.builder().CreateBr(op.writer().label(op.operand(0).name));
}

void fail_thread(Instruction& op, simt::Failure failure, llvm::ArrayRef<Value*> values = {}) {
  ir::fail_in_scheduler(op.builder(), failure, op.writer().site(), values);
}

void branch_by_table(Instruction& op) {
  Writer& writer = op.writer();
  op.skip({"idx", "uni"});
  llvm::BasicBlock* beyond = writer.new_block();
  llvm::SwitchInst* choice = op.builder().CreateSwitch(op.in(0, u32), beyond);
  for (const std::string_view name : writer.branch_table(op.operand(1).name))
    choice->addCase(op.builder().getInt32(choice->getNumCases()), writer.label(name));
  writer.enter(beyond);
  fail_thread(op, simt::Failure::trap);
}

void leave_function(Instruction& op) {
  op.take("uni");
  if (op.name() == "exit") op.call("kjit_exit", nullptr);
  op.builder().CreateRetVoid();
}

void trap(Instruction& op) { fail_thread(op, simt::Failure::trap); }

class Call {
 public:
  explicit Call(Instruction& op) : op_(&op) {
    op.take("uni");
    std::size_t next = 0;
    const auto list = [&] {
      const bool is_there = next < op.count() && op.operand(next).kind == Operand::Kind::vector;
      return is_there ? op.elements(op.operand(next++)) : std::span<const Operand>();
    };
    results_ = list();
    target_ = &op.operand(next++);
    const std::span<const Operand> arguments = list();
    pointers_ = {op.writer().self(), op.writer().shared()};
    for (const Operand& each : results_) add(each, false);
    for (const Operand& each : arguments) add(each, true);
  }

  void write() const {
    const auto& functions = op_->writer().unit().outline().functions;
    if (const auto found = functions.find(target_->name); found == functions.end()) {
      call_through_pointer();
    } else if (found->second.body.empty()) {
      call_the_runtime(found->first);
    } else if (fits(found->second)) {
      op_->builder().CreateCall(&op_->writer().unit().function_for(found->second), pointers_);
    } else {
      op_->writer().reject("the call does not match its function");
    }
    for (std::size_t i = 0; i < results_.size(); ++i) {
      if (is_parameter(results_[i])) continue;
      op_->writer().write(results_[i],
                          op_->builder().CreateLoad(op_->builder().getInt64Ty(), pointers_[2 + i]));
    }
  }

 private:
  bool is_parameter(const Operand& operand) const {
    const Declaration* declared = op_->writer().declaration_of(operand);
    return declared != nullptr && declared->space == Space::param;
  }

  /// A register or a number goes by way of a temporary.
  void add(const Operand& operand, bool is_argument) {
    Writer& writer = op_->writer();
    const bool is_in_memory = is_parameter(operand);
    pointers_.push_back(is_in_memory ? writer.pointer_to(operand) : writer.temporary(8));
    sizes_.push_back(is_in_memory ? writer.declaration_of(operand)->bytes : 0);
    if (!is_in_memory && is_argument)
      op_->builder().CreateStore(writer.read(operand, u64), pointers_.back());
  }

  bool fits(const Function& function) const {
    std::vector<Declaration> all = function.results;
    all.insert(all.end(), function.parameters.begin(), function.parameters.end());
    return !function.is_kernel && function.results.size() == results_.size() &&
           std::ranges::equal(all, sizes_, [](const Declaration& each, std::uint64_t bytes) {
             return bytes == 0 ? each.bytes <= 8 : each.bytes == bytes;
           });
  }

  /// A pointer is a number that stands for a function, so a bad one cannot jump anywhere.
  void call_through_pointer() const {
    Writer& writer = op_->writer();
    Builder& to = op_->builder();
    llvm::BasicBlock* unknown = writer.new_block();
    llvm::BasicBlock* after = writer.new_block();
    llvm::SwitchInst* choice = to.CreateSwitch(writer.read(*target_, u64), unknown);
    const Outline& outline = writer.unit().outline();
    for (const auto& [name, function] : outline.functions) {
      if (!outline.addressed.contains(name) || name != function.name || function.body.empty() ||
          !fits(function))
        continue;
      writer.enter(writer.new_block());
      choice->addCase(to.getInt64(function.address), to.GetInsertBlock());
      to.CreateCall(&writer.unit().function_for(function), pointers_);
      to.CreateBr(after);
    }
    writer.enter(unknown);
    fail_thread(*op_, simt::Failure::bad_function);
    writer.enter(after);
  }

  void call_the_runtime(std::string_view name) const {
    Builder& to = op_->builder();
    const auto argument = [&](std::size_t index) {
      if (2 + results_.size() + index >= pointers_.size())
        op_->writer().reject("an argument is missing");
      return to.CreateLoad(to.getInt64Ty(), pointers_[2 + results_.size() + index]);
    };
    const auto give = [&](Value* result) {
      if (!results_.empty()) to.CreateStore(result, pointers_[2]);
    };
    if (name == "vprintf")
      return give(op_->call("kjit_print", to.getInt32Ty(), {argument(0), argument(1)}));
    if (name == "malloc") return give(op_->call("kjit_allocate", to.getInt64Ty(), {argument(0)}));
    if (name == "free") {
      op_->call("kjit_release", nullptr, {op_->writer().site(), argument(0)});
    } else if (name == "__assertfail") {
      fail_thread(*op_, simt::Failure::assertion, {argument(0)});
      op_->writer().enter(op_->writer().new_block());
    } else {
      const bool is_runtimes = name.starts_with("cuda") || name.starts_with("__cudaCDP");
      op_->writer().refuse(fmt::format("a call of {}, {}", name_of_symbol(std::string(name)),
                                       is_runtimes ? "of the device runtime behind child launches"
                                                   : "which its PTX does not define"));
    }
  }

  Instruction* op_;
  std::span<const Operand> results_;
  const Operand* target_ = nullptr;
  std::vector<Value*> pointers_;
  /// Of each result and argument; 0 for one that is no parameter variable.
  std::vector<std::uint64_t> sizes_;
};

/// Launches on the CPU never overlap, and a thread that waits is noticed by what it reads.
void do_nothing(Instruction& op) { op.skip({"u32", "wait", "launch_dependents", "mask"}); }

}  // namespace

const Translations& control_instructions() {
  static const Translations all = {{"bra", branch},
                                   {"brx", branch_by_table},
                                   {"call", [](Instruction& op) { Call(op).write(); }},
                                   {"ret", leave_function},
                                   {"exit", leave_function},
                                   {"trap", trap},
                                   {"brkpt", trap},
                                   {"nanosleep", do_nothing},
                                   {"griddepcontrol", do_nothing},
                                   {"pmevent", do_nothing}};
  return all;
}

}  // namespace kjit::ptx
