#include "compiler/worker/cuda/kernel_questions.hpp"

#include <algorithm>
#include <set>

#include "compiler/artifact/image/image.hpp"
#include "compiler/artifact/image/ptx.hpp"
#include "compiler/artifact/image/tile_cubin.hpp"
#include "compiler/artifact/names/name_expression.hpp"

namespace kjit {
namespace {

/// The kernels in the PTX that no answer covers, as far as their symbols describe them.
std::vector<EntryPoint> unasked(const Image& image, const Answers& answers) {
  std::set<std::string_view> answered;
  for (const Answers::Named& each : answers.named) answered.insert(each.symbol);
  Image rest{.kernels = image.kernels};
  std::erase_if(rest.kernels, [&](const Image::Kernel& kernel) {
    return is_probe(kernel.symbol) || answered.contains(kernel.symbol);
  });
  return entry_points(rest);
}

/// Adds those that a name can be given for. An overloaded name names no one function.
void add_questions(const Image& image, const Answers& answers, Questions& questions) {
  const std::vector<EntryPoint> rest = unasked(image, answers);
  if (rest.empty()) return;
  const std::vector<EntryPoint> all = entry_points(image);
  const auto name_of = [](const EntryPoint& each) -> auto& { return each.signature.name; };
  for (const EntryPoint& kernel : rest) {
    if (std::ranges::count(all, kernel.signature.name, name_of) == 1 &&
        !kernel.signature.name.starts_with("_Z"))
      questions.names.push_back(kernel.signature.name);
  }
}

Artifact artifact_of(const Job& job, const Image& image, const Questions& questions,
                     Answers& answers) {
  const std::size_t declared = job.source.name_expressions.size();
  Artifact artifact{
      .target = job.target, .binary = std::move(answers.binary), .variables = image.variables};
  for (std::size_t i = 0; i < questions.variables.size(); ++i) {
    const auto variable =
        std::ranges::find(artifact.variables, questions.variables[i], &Variable::name);
    if (variable != artifact.variables.end() && answers.variables[i].is_variable)
      variable->elements = answers.variables[i].parameters.at(0);
  }
  std::vector<EntryPoint> rest = unasked(image, answers);
  std::set<std::string_view> symbols;
  for (std::size_t i = 0; i < answers.named.size(); ++i) {
    const auto& [symbol, description] = answers.named[i];
    if (!symbols.insert(symbol).second && i >= declared) continue;
    const std::string name = i < declared ? questions.names[i] : name_of_symbol(symbol);
    if (description.is_variable) {
      std::erase_if(artifact.variables, [&](const Variable& each) { return each.name == name; });
      artifact.variables.push_back({name, symbol, description.parameters.at(0)});
    } else if (description.is_known) {
      artifact.entries.push_back(
          {{name == symbol && i >= declared ? questions.names[i] : name, description.parameters},
           symbol});
    } else if (const auto kernel = std::ranges::find(image.kernels, symbol, &Image::Kernel::symbol);
               kernel != image.kernels.end()) {
      artifact.entries.emplace_back(entry_points({.kernels = {*kernel}}).at(0)).signature.name =
          name;
    }
  }
  std::ranges::move(rest, std::back_inserter(artifact.entries));
  return artifact;
}

}  // namespace

Described build_plain(const Job& job, const reading::Outline& outline,
                      const std::function<Answers(const Questions&)>& ask) {
  const std::vector<std::string>& declared = job.source.name_expressions;
  Questions questions{declared, outline.variables};
  std::ranges::copy_if(
      outline.kernels, std::back_inserter(questions.names),
      [&](const std::string& name) { return std::ranges::count(declared, name) == 0; });
  Answers answers = ask(questions);
  if (answers.said.blames_name_expression() &&
      (questions.names.size() > declared.size() || !questions.variables.empty()))
    answers = ask(questions = {declared});
  if (!answers.succeeded) return {std::nullopt, std::move(answers.said)};

  Image image = answers.ptx.empty() ? Image() : read_ptx(answers.ptx);
  add_contents(image, answers.tile_code);
  Questions more = questions;
  add_questions(image, answers, more);
  if (more.names.size() > questions.names.size()) {
    if (Answers fuller = ask(more); fuller.succeeded) {
      answers = std::move(fuller);
      questions = std::move(more);
    }
  }
  return {artifact_of(job, image, questions, answers), std::move(answers.said),
          std::move(answers.ptx)};
}

std::string_view unqualified(std::string_view name) {
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (name[i] == '<' || name[i] == '(') ++depth;
    if (name[i] == '>' || name[i] == ')') --depth;
    if (name[i] == ':' && depth == 0) start = i + 1;
  }
  return template_name(name.substr(start));
}

std::string state_of(const Artifact& artifact, const reading::Outline& outline,
                     const std::string& ptx) {
  if (ptx.empty()) {
    const auto found =
        std::ranges::find(outline.is_constant, false, [](const auto& each) { return each.second; });
    return found != outline.is_constant.end() ? found->first : "";
  }
  for (const Variable& variable : artifact.variables) {
    const std::string name = demangled(variable.symbol);
    const auto found = outline.is_constant.find(unqualified(name));
    if (found == outline.is_constant.end() ? users_variable(name).has_value() : !found->second)
      return variable.name;
  }
  return {};
}

}  // namespace kjit
