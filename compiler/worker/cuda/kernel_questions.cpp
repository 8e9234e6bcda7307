#include "compiler/worker/cuda/kernel_questions.hpp"

#include <algorithm>

#include "compiler/artifact/image/image.hpp"
#include "compiler/artifact/image/ptx.hpp"
#include "compiler/artifact/image/tile_cubin.hpp"
#include "compiler/worker/cuda/kernel_scan.hpp"
#include "compiler/worker/cuda/reflection.hpp"

namespace kjit {
namespace {

/// The kernels in the PTX that no answer covers, as far as their symbols describe them.
std::vector<EntryPoint> unasked(const Image& image, const Answers& answers) {
  std::vector<EntryPoint> rest = entry_points(image);
  std::erase_if(rest, [&](const EntryPoint& kernel) {
    return is_probe(kernel.symbol) ||
           std::ranges::count(answers.kernels, kernel.symbol, &EntryPoint::symbol) > 0;
  });
  return rest;
}

/// Empty for an overloaded name, which names no one function; its symbol gives its types.
std::string question_for(const EntryPoint& kernel, const std::vector<EntryPoint>& all) {
  const auto name_of = [](const EntryPoint& each) -> auto& { return each.signature.name; };
  return std::ranges::count(all, kernel.signature.name, name_of) > 1 ? "" : kernel.signature.name;
}

}  // namespace

Artifact artifact_of(const Job& job, Answers answers) {
  if (!answers.succeeded) throw CompileFailure(std::move(answers.said));
  return {.target = job.target,
          .binary = std::move(answers.binary),
          .entries = std::move(answers.kernels),
          .log = answers.said.text()};
}

Artifact build_plain(const Job& job, const SourceFiles& files,
                     const std::function<Answers(const std::vector<std::string>&)>& ask) {
  const std::vector<std::string>& declared = job.source.name_expressions;
  std::vector<std::string> names = declared;
  for (const std::string& name : guess_kernels(files.main_text())) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  Answers answers = ask(names);
  if (answers.said.blames_name_expression() && names.size() > declared.size())
    answers = ask(names = declared);
  if (!answers.succeeded) return artifact_of(job, std::move(answers));

  Image image = answers.ptx.empty() ? Image() : read_ptx(answers.ptx);
  add_contents(image, answers.tile_code);
  const std::size_t asked = names.size();
  for (const EntryPoint& kernel : unasked(image, answers)) {
    if (std::string name = question_for(kernel, entry_points(image)); !name.empty())
      names.push_back(std::move(name));
  }
  if (names.size() > asked) {
    if (Answers fuller = ask(names); fuller.succeeded) answers = std::move(fuller);
  }

  // A guess may have been a macro that stands for the name.
  for (std::size_t i = 0; i < answers.kernels.size(); ++i) {
    answers.kernels[i].signature.name =
        i < declared.size() ? declared[i] : name_of_symbol(answers.kernels[i].symbol);
  }
  for (EntryPoint& kernel : unasked(image, answers)) answers.kernels.push_back(std::move(kernel));
  Artifact artifact = artifact_of(job, std::move(answers));
  artifact.variables = image.variables;
  return artifact;
}

}  // namespace kjit
