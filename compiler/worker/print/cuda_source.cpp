#include "compiler/worker/print/cuda_source.hpp"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>

#include <cstring>

#include "compiler/artifact/convention/convention.hpp"
#include "compiler/artifact/convention/launch_geometry.hpp"
#include "compiler/worker/ir/tables.hpp"
#include "compiler/worker/print/body.hpp"
#include "compiler/worker/print/parameters.hpp"
#include "support/text.hpp"

namespace kjit::print {
namespace {

/// The part of a table's definition from its type on.
std::string table_of(const std::string& name, const std::string& bytes, Align alignment) {
  const bool is_text = alignment == 1 && bytes.ends_with('\0') &&
                       all_of(drop_end(bytes), [](char c) { return isPrint(c) || isSpace(c); });
  if (is_text)
    return fmt::format("char {}[] = {}", name, string_literal(bytes.substr(0, bytes.size() - 1)));
  const std::size_t word = commonAlignment(std::min(alignment, Align(4)), bytes.size()).value();
  std::string list = bytes.empty() ? "0" : "";
  for (std::size_t at = 0; at < bytes.size(); at += word) {
    std::uint32_t value = 0;
    std::memcpy(&value, &bytes[at], word);
    list += fmt::format("{}{:#x},", at % (8 * word) == 0 ? "\n    " : " ", value);
  }
  return fmt::format("{} {}[] = {{{}}}", word_type(word), name, list);
}

/// The same for one that holds addresses, which are of tables that have their names already.
std::string address_table_of(const std::string& name, const ir::TableImage& image,
                             const Names& names) {
  std::string members;
  std::string values;
  for (std::size_t at = 0; at < image.bytes.size(); at += sizeof(void*)) {
    const auto address = image.addresses.find(at);
    const bool is_address = address != image.addresses.end();
    std::uint64_t word = 0;
    std::memcpy(&word, &image.bytes[at], sizeof word);
    members += fmt::format("\n  {} at{};", is_address ? "char*" : "u64", at);
    values += is_address ? fmt::format("\n    {} + {},", *names.find(address->second.target),
                                       address->second.offset)
                         : fmt::format(" {:#x},", word);
  }
  return fmt::format("struct {0}_row {{{1}\n}} {0}[] = {{{{{2}}}}}", name, members, values);
}

std::string summary_of(const EntryPoint& entry) {
  const Widening& widening = entry.traits.widening;
  std::string text = fmt::format("The {} variant", name_of(entry.variant));
  if (entry.variant == Variant::reducing) {
    text += ", which gathers atomics";
    if (widening.width > 0) text += fmt::format(", and is widened to {} lanes", widening.width);
  } else if (widening.width > 0) {
    text +=
        fmt::format(", widened to {} lanes of {} Views", widening.width, widening.leaves.size());
  }
  return text;
}

}  // namespace

void CudaSource::add_variable(const GlobalVariable& variable, Names& names) {
  const std::string name = fmt::format("{}g{}", Names().fresh(variable.getName()), ++global_count_);
  const Align alignment = variable.getAlign().valueOrOne();
  const ir::TableImage image =
      ir::image_of(*variable.getInitializer(), variable.getDataLayout()).value();
  const std::string& bytes = image.bytes;
  if (variable.isConstant()) {
    names.bind(&variable, fmt::format("((char*){})", name));
    kernels_ += fmt::format("static __device__ __align__({}) const {};\n", alignment.value(),
                            image.addresses.empty() ? table_of(name, bytes, alignment)
                                                    : address_table_of(name, image, names));
  } else {
    names.bind(&variable, name);
    kernels_ += fmt::format("static __shared__ __align__({}) char {}[{}];\n", alignment.value(),
                            name, std::max<std::size_t>(bytes.size(), 1));
  }
}

void CudaSource::add_helper(Function& helper, Names& names, ir::Simplifier& passes) {
  const std::string name = fmt::format("{}_g{}", helper.getName().str(), ++global_count_);
  names.bind(&helper, name);
  Names own = names;
  std::vector<std::string> parameters;
  for (const Argument& each : helper.args()) {
    own.bind(&each, own.fresh(each.getName()));
    parameters.push_back(c_type(each.getType()) + ' ' + *own.find(&each));
  }
  kernels_ += fmt::format("static __device__ __noinline__ {} {}({}) {{\n{}}}\n",
                          c_type(helper.getReturnType()), name, kjit::join(parameters),
                          print_body(helper, own, preamble_, passes));
}

void CudaSource::add(const ir::VariantIr& variant) {
  const EntryPoint& entry = variant.entry;
  Function& thread = variant.thread();
  kernels_ += fmt::format("\n// {}.\n", summary_of(entry));
  Names names;
  for (const GlobalVariable& variable : variant.module->globals()) add_variable(variable, names);
  for (Function& helper : *variant.module) {
    if (!helper.isDeclaration() && &helper != &thread)
      add_helper(helper, names, *variant.simplifier);
  }

  const Convention& convention = convention_of(entry.abi);
  std::vector<std::string> parameters = {declare_parameter(
      *thread.getArg(0), convention.context_bytes, alignof(abi::LaunchContext), names, preamble_)};
  for (const Argument& each : drop_begin(thread.args())) {
    const Parameter& leaf = variant.leaves.at(each.getArgNo() - 1);
    parameters.push_back(declare_parameter(each, packed_size(leaf, convention, entry.variant),
                                           packed_alignment(leaf), names, preamble_));
  }
  const unsigned threads = entry.traits.block.empty()
                               ? dialect_block_size
                               : static_cast<unsigned>(entry.traits.block_threads());
  // Left to itself, the assembler saves registers by waiting for one window before it loads the
  // next.
  const char* least_blocks = entry.traits.widening.slides ? ", 2" : "";
  kernels_ +=
      fmt::format("extern \"C\" __global__ void __launch_bounds__({}{}) {}(\n    {}) {{\n{}}}\n",
                  threads, least_blocks, entry.symbol, kjit::join(parameters, ",\n    "),
                  print_body(thread, names, preamble_, *variant.simplifier));
}

std::string CudaSource::text() const {
  return fmt::format("// Generated by kjit.\n\n{}{}{}", type_aliases, preamble_.text(), kernels_);
}

}  // namespace kjit::print
