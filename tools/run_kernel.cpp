#include "run_kernel.hpp"

#include <fmt/core.h>

#include <exception>

namespace tools {
namespace {

using kjit::DType;
using kjit::Parameter;

/// On the command line, a struct that holds Views takes one word for each member.
void add_leaves(Parameter parameter, std::vector<Parameter>& leaves) {
  for (Parameter& field : parameter.fields) {
    field.name.insert(0, field.name.starts_with('[') ? parameter.name : parameter.name + '.');
    add_leaves(field, leaves);
  }
  if (parameter.kind != Parameter::Kind::pack) leaves.push_back(std::move(parameter));
}

std::vector<kjit::Argument> regroup(const std::vector<Parameter>& parameters,
                                    std::span<const Input>& inputs) {
  std::vector<kjit::Argument> values;
  for (const Parameter& parameter : parameters) {
    const bool is_pack = parameter.kind == Parameter::Kind::pack;
    values.push_back(is_pack ? kjit::Argument::pack(regroup(parameter.fields, inputs))
                             : inputs.front().argument);
    if (!is_pack) inputs = inputs.subspan(1);
  }
  return values;
}

std::vector<Parameter> parameters_of(const kjit::Kernel& kernel, std::size_t count) try {
  return kernel.parameters();
} catch (const kjit::ArgumentError&) {  // The arguments settle them.
  return std::vector<Parameter>(count, {.type = "?", .kind = Parameter::Kind::untyped});
}

/// A file does not say whether it holds numbers, Vecs or Mats. Each digit of `number`, in base 3,
/// chooses for one file, and this gives the parameters that read them so. None past the last
/// choice.
std::optional<std::vector<Parameter>> guess(std::vector<Parameter> leaves,
                                            const std::vector<Word>& words, int number) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (!words[i].file || words[i].type != DType()) continue;
    const NpyArray& file = *words[i].file;
    const auto folded = static_cast<std::size_t>(number % 3);
    number /= 3;
    if (folded == 0 || folded > file.shape.size()) continue;
    const auto columns = static_cast<int>(file.shape.back());
    const auto rows = static_cast<int>(file.shape[file.shape.size() - folded]);
    leaves[i].dtype =
        folded == 1 ? DType::vector(file.type, columns) : DType::matrix(file.type, rows, columns);
    leaves[i].kind = folded == file.shape.size() ? Parameter::Kind::value : Parameter::Kind::view;
  }
  return number == 0 ? std::optional(leaves) : std::nullopt;
}

/// Whether each file that must be Vecs or Mats is. A guess may not itself become a template's
/// argument: a matrix that is given to `View<T>` is more likely a mistake than an array of Vecs.
bool suits(const kjit::Kernel& instance, const std::vector<Word>& words,
           const std::vector<Parameter>& given, const std::vector<Parameter>& guessed) {
  const std::vector<Parameter> leaves = signature_of(instance, words.size()).parameters;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (!words[i].file || words[i].type != DType()) continue;
    if (leaves[i].dtype.has_components() && !folds_for(*words[i].file, leaves[i])) return false;
    if (guessed[i] != given[i] &&
        instance.name().find(guessed[i].dtype.name()) != std::string::npos)
      return false;
  }
  return true;
}

std::vector<kjit::Argument> arguments_for(const kjit::Kernel& kernel,
                                          std::span<const Input> inputs) {
  return regroup(parameters_of(kernel, inputs.size()), inputs);
}

/// If the words call for none it is `kernel`, whose launch then says why.
kjit::Kernel instantiate(const kjit::Kernel& kernel, const std::vector<Word>& words) {
  constexpr int most_guesses = 729;  // Every choice for the first six files.
  const std::vector<Parameter> given = signature_of(kernel, words.size()).parameters;
  std::exception_ptr compile_error;
  for (int number = 0; number < most_guesses; ++number) {
    try {
      const std::optional<std::vector<Parameter>> guessed = guess(given, words, number);
      if (!guessed) break;
      const kjit::Kernel instance =
          kernel.deduce(arguments_for(kernel, make_inputs(words, *guessed, Elements::none)));
      if (instance.name() == kernel.name() || suits(instance, words, given, *guessed))
        return instance;
    } catch (const kjit::CompileError&) {
      if (!compile_error) compile_error = std::current_exception();
    } catch (const kjit::Error&) {
      continue;  // Another guess may do.
    }
  }
  if (compile_error) std::rethrow_exception(compile_error);
  return kernel;
}

}  // namespace

kjit::Signature signature_of(const kjit::Kernel& kernel, std::size_t count) {
  kjit::Signature signature{kernel.name(), {}};
  for (const Parameter& parameter : parameters_of(kernel, count))
    add_leaves(parameter, signature.parameters);
  const std::size_t wanted = signature.parameters.size();
  if (wanted != count) {
    throw kjit::ArgumentError(fmt::format("{} needs {} argument{}, got {}", signature.declaration(),
                                          wanted, wanted == 1 ? "" : "s", count));
  }
  return signature;
}

BoundKernel bind_words(const kjit::Kernel& kernel, const std::vector<std::string>& texts) {
  signature_of(kernel, texts.size());  // A wrong count is reported before a file is read.
  const std::vector<Word> words = read_words(texts);
  const kjit::Kernel instance = instantiate(kernel, words);
  std::vector<Input> inputs =
      make_inputs(words, signature_of(instance, words.size()).parameters, Elements::all);
  std::vector<kjit::Argument> values = arguments_for(instance, inputs);
  return {instance.deduce(values), std::move(inputs), std::move(values)};
}

}  // namespace tools
