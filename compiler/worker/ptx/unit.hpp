#pragma once

#include <llvm/IR/DIBuilder.h>

#include <deque>

#include "compiler/artifact/convention/convention.hpp"
#include "compiler/artifact/protocol/request.hpp"
#include "compiler/worker/cpu/accesses.hpp"
#include "compiler/worker/ptx/body.hpp"

namespace kjit::ptx {

using ir::Builder;
using llvm::Type;
using llvm::Value;

/// The kernel is valid PTX, but the CPU cannot run it.
struct Untranslatable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// With an offset for each of the PTX kernel's parameters, so also for a launch context.
ParameterLayout layout_of(const EntryPoint& entry);

/// What the functions of one kernel share while they are translated.
///
/// Each function takes its simt::Thread and its block's shared memory. Then the kernel takes its
/// packed arguments, and any other a pointer to each result and each parameter.
class Unit {
 public:
  Unit(const Outline& outline, const Job& job, llvm::Module& module);

  /// Translates the kernel and all that it may call. Throws Untranslatable, and LoadError for PTX
  /// that is not valid.
  llvm::Function& translate(const Function& kernel);

  const Outline& outline() const { return *outline_; }
  const Checks& checks() const { return job_->source.checks; }
  std::uint32_t offset_of_argument(std::size_t index) const { return arguments_.offsets.at(index); }

  /// It is translated later.
  llvm::Function& function_for(const Function& function);

  /// A number from 1 for the statement's line. Instructions carry it as their own line.
  unsigned site_number(const Statement& statement);
  const std::string& site_text(unsigned number) const { return sites_.at(number - 1); }

  /// Gives a shared variable its place on first use.
  simt::Origin origin_of(const Declaration& variable);
  /// By origin, from 1. Dynamic shared memory has no bytes, and has its offset once all is
  /// translated.
  const std::vector<NamedVariable>& variables() const { return variables_; }
  std::uint64_t shared_end() const;

 private:
  std::string describe_line(const Statement& statement) const;

  const Outline* outline_;
  const Job* job_;
  llvm::Module* module_;
  ParameterLayout arguments_;
  llvm::DIBuilder lines_;
  llvm::DIFile* file_;
  std::map<std::string_view, llvm::Function*> functions_;
  std::deque<const Function*> untranslated_;
  std::map<std::pair<std::string_view, std::uint64_t>, unsigned> site_numbers_;
  std::vector<std::string> sites_;
  /// The last statement whose line in the PTX was counted.
  std::pair<const char*, std::size_t> counted_{};
  std::map<const char*, simt::Origin> origins_;
  std::vector<NamedVariable> variables_;
  std::uint64_t static_shared_end_ = simt::shared_start;
  std::uint64_t dynamic_alignment_ = 16;
};

}  // namespace kjit::ptx
