#include "compiler/client/programs/derived.hpp"

#include <algorithm>

#include "compiler/client/programs/make_program.hpp"
#include "compiler/client/toolkit/compilers.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

std::shared_ptr<Program> make_program(Input input, bool is_dialect) {
  return is_dialect ? make_dialect_program(std::move(input)) : make_cuda_program(std::move(input));
}

std::shared_ptr<Program> prebuilt_with(const Program& program, const Macros& macros) {
  if (const Bundle* bundle = program.bundle_held()) {
    const auto held = bundle->with_macros.find(macros_text(macros));
    if (held != bundle->with_macros.end()) {
      const Checks checks = program.traits().checks;
      return make_bundle_program(held->second, program.name(), {.checks = checks});
    }
  }
  return program.with_runner(compiling_runner());
}

}  // namespace

std::shared_ptr<Program> with_text(const Program& program, std::string text) {
  Input input = *program.input();
  input.source.text = std::move(text);
  return make_program(std::move(input), program.traits().is_launched_by_extent);
}

std::shared_ptr<Program> with_macros(Program& program, const Macros& macros,
                                     const std::optional<std::vector<std::string>>& kernels) {
  if (program.traits().is_prebuilt) return prebuilt_with(program, macros);
  if (program.input() == nullptr) {
    std::vector<std::shared_ptr<Program>> parts;
    for (const auto& part : program.linked_parts())
      parts.push_back(with_macros(*part, macros, std::nullopt));
    return make_linked_program(std::move(parts));
  }
  Input input = *program.input();
  for (const auto& [name, value] : macros) input.source.defines[name] = value;
  if (kernels) input.source.name_expressions = *kernels;
  const std::shared_ptr<Program> made =
      make_program(std::move(input), program.traits().is_launched_by_extent);
  made->adopt(program.snapshot());
  return made;
}

Digest identity_of(Program& program) {
  const ProgramTraits& traits = program.traits();
  if (traits.is_prebuilt)
    return hash_fields(program.prebuilt_digest(), traits.checks, traits.flags.compiled_with);
  Digest digest = find_worker().id;
  for (const auto& part : program.linked_parts()) digest = hash_fields(digest, identity_of(*part));
  const Input* input = program.input();
  if (input == nullptr) return digest;
  Source source = input->source;
  source.name_expressions.clear();
  std::vector<std::string> targets;
  for (const auto* named : {&input->targets, &input->flags.offered}) {
    for (const Target& target : *named) targets.push_back(target.name());
  }
  return hash_fields(digest, source, traits.is_launched_by_extent, Snapshot(input->roots).layout(),
                     input->specialize, input->checks, input->is_for_debugger,
                     input->runs_gpu_code_on_cpu, input->strict_math, input->widen,
                     input->uses_nvcc, targets);
}

bool mentions(Program& program, std::string_view word) {
  const Input* input = program.input();
  if (input == nullptr) {
    return std::ranges::any_of(program.linked_parts(),
                               [&](const auto& part) { return mentions(*part, word); });
  }
  const auto is_in = [&](const std::string& text) {
    for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
      if ((at == 0 || !is_identifier_character(text[at - 1])) &&
          !is_identifier_character(text[at + word.size()]))
        return true;
    }
    return false;
  };
  const auto is_in_value = [&](const auto& named) {
    return is_in(std::optional(named.second).value_or(""));
  };
  const Source& source = input->source;
  const Snapshot seen = program.snapshot();
  return is_in(source.text) || std::ranges::any_of(source.defines, is_in_value) ||
         std::ranges::any_of(source.headers, is_in_value) ||
         std::ranges::any_of(seen.files(), is_in_value);
}

}  // namespace kjit
