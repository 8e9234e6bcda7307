#include "compiler/worker/ptx/unit.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "compiler/artifact/names/demangle.hpp"
#include "compiler/worker/ptx/writer.hpp"
#include "support/text.hpp"

namespace kjit::ptx {

ParameterLayout layout_of(const EntryPoint& entry) {
  ParameterLayout layout =
      layout_parameters(entry.signature, convention_of(entry.abi), entry.variant);
  if (entry.abi != plain_convention) layout.offsets.insert(layout.offsets.begin(), 0);
  return layout;
}

Unit::Unit(const Outline& outline, const Job& job, llvm::Module& module)
    : outline_(&outline),
      job_(&job),
      module_(&module),
      arguments_(layout_of(job.entries.at(0))),
      lines_(module),
      file_(lines_.createFile("sites", "")) {
  lines_.createCompileUnit(llvm::dwarf::DW_LANG_C, file_, "", true, "", 0);
}

llvm::Function& Unit::function_for(const Function& function) {
  llvm::Function*& made = functions_[function.name];
  if (made != nullptr) return *made;
  Builder builder(module_->getContext());
  const std::vector<Type*> pointers(
      function.is_kernel ? 3 : 2 + function.results.size() + function.parameters.size(),
      builder.getPtrTy());
  made = llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), pointers, false),
                                llvm::Function::InternalLinkage,
                                "ptx." + std::string(function.name), module_);
  made->setDoesNotThrow();
  made->addFnAttr(llvm::Attribute::NullPointerIsValid);
  made->setSubprogram(
      lines_.createFunction(file_, "", "", file_, 0, lines_.createSubroutineType({}), 0,
                            llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition));
  untranslated_.push_back(&function);
  return *made;
}

llvm::Function& Unit::translate(const Function& kernel) {
  if (outline_->address_bits != 64) throw Untranslatable("its PTX has addresses of 32 bits");
  if (!kernel.cluster_directive.empty()) {
    throw Untranslatable(fmt::format("it asks for clusters, with {} at line {} of its PTX",
                                     kernel.cluster_directive,
                                     outline_->line_of(kernel.cluster_directive.data())));
  }
  llvm::Function& root = function_for(kernel);
  for (; !untranslated_.empty(); untranslated_.pop_front())
    Writer(*this, *untranslated_.front()).write_body();
  lines_.finalize();
  for (NamedVariable& each : variables_) {
    if (each.is_shared && each.bytes == 0) each.offset = shared_end();
  }
  for (llvm::Function& function : *module_) {
    ir::replace_calls(function, dynamic_shared_native, [&](Builder& builder, llvm::CallInst&) {
      return builder.getInt64(shared_end());
    });
  }
  return root;
}

std::string Unit::describe_line(const Statement& statement) const {
  const Source& source = job_->source;
  const Line& line = statement.line;
  if (line.number == 0)
    return fmt::format("line {} of the PTX of {}", counted_.second, source.name);
  // A cached PTX may be from another checkout, so its folders say nothing.
  const std::string file = std::filesystem::path(line.file).filename();
  const std::string_view code =
      file == source.name ? trimmed(line_of(source.text, static_cast<int>(line.number))) : "";
  return fmt::format("{}:{}{}{}", file, line.number, code.empty() ? "" : "\n", code.substr(0, 200));
}

unsigned Unit::site_number(const Statement& statement) {
  if (statement.line.number == 0) {
    const char* const place = statement.name.data();
    const auto [from, line] = counted_;
    counted_ = {place, from != nullptr && from <= place
                           ? line + static_cast<std::size_t>(std::count(from, place, '\n'))
                           : outline_->line_of(place)};
  }
  const auto [known, is_new] = site_numbers_.try_emplace(
      statement.line.number != 0 ? std::pair(statement.line.file, statement.line.number)
                                 : std::pair(std::string_view(), std::uint64_t{counted_.second}),
      sites_.size() + 1);
  if (is_new) sites_.push_back(describe_line(statement));
  return known->second;
}

simt::Origin Unit::origin_of(const Declaration& variable) {
  const auto [known, is_new] = origins_.try_emplace(variable.name.data(), variables_.size() + 1);
  if (!is_new) return known->second;
  const std::string name = demangle_variable(std::string(variable.name));
  const bool is_shared = variable.space == Space::shared;
  NamedVariable& named = variables_.emplace_back(
      NamedVariable{name.substr(name.find_last_of(':') + 1), variable.offset.value_or(0),
                    variable.bytes, is_shared});
  if (is_shared && variable.is_extern) {
    named.bytes = 0;
    dynamic_alignment_ = std::max(dynamic_alignment_, variable.alignment);
  } else if (is_shared) {
    named.offset = llvm::alignTo(static_shared_end_, variable.alignment);
    static_shared_end_ = named.offset + named.bytes;
    if (static_shared_end_ - simt::shared_start > simt::most_shared_bytes)
      throw Untranslatable(
          fmt::format("it has over {} bytes of shared memory", simt::most_shared_bytes));
  }
  return known->second;
}

std::uint64_t Unit::shared_end() const {
  return llvm::alignTo(static_shared_end_, dynamic_alignment_);
}

}  // namespace kjit::ptx
