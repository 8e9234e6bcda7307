#include "run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <variant>

#include "run_geometry.hpp"
#include "run_inputs.hpp"
#include "run_kernel.hpp"
#include "run_results.hpp"
#include "terminal.hpp"

namespace tools {
namespace {

using kjit::Parameter;
/// By the argument's index.
using Files = std::map<std::size_t, ResultFile>;

std::size_t index_of(const std::string& parameter, const kjit::Signature& signature) {
  for (std::size_t i = 0; i < signature.parameters.size(); ++i) {
    if (parameter == signature.parameters[i].name || parameter == std::to_string(i + 1)) return i;
  }
  throw kjit::ArgumentError(
      fmt::format("--save: {} has no parameter '{}'; give a name, or a position from 1",
                  signature.declaration(), parameter));
}

Files plan_saves(const std::vector<std::string>& saves, const kjit::Signature& signature,
                 const std::vector<Input>& inputs) {
  Files files;
  for (const std::string& save : saves) {
    const std::size_t equals = save.find('=');
    if (equals == 0 || equals >= save.size() - 1 || save.empty())
      throw UsageError(fmt::format("--save needs PARAM=OUT.npy, got '{}'", save));
    const auto refuse = [&](std::string_view cause) {
      throw kjit::ArgumentError(fmt::format("--save {}: {}", save, cause));
    };
    const std::size_t index = index_of(save.substr(0, equals), signature);
    if (!inputs[index].array) refuse("that argument is a number, not an array");
    const auto [added, is_new] = files.try_emplace(index, save.substr(equals + 1));
    if (!is_new) refuse("that argument is saved already");
    for (const auto& [other, file] : files) {
      if (other != index && file.path() == added->second.path())
        refuse("another argument is saved to that file");
    }
  }
  return files;
}

bool is_written(const Input& input, const Parameter& parameter) {
  return input.array && (parameter.writable || parameter.kind == Parameter::Kind::untyped);
}

HostArray read_back(const kjit::AnyArray& array) {
  HostArray result{array.dtype(), array.shape(), std::vector<std::byte>(array.size_bytes())};
  array.read_bytes(result.bytes);
  return result;
}

/// Runs the kernel once, and then `repeat` times more, whose times it returns in milliseconds,
/// sorted. Every run starts from the same inputs, so the arrays end as one run leaves them.
std::vector<double> launch(const kjit::Kernel& kernel, const Geometry& geometry,
                           const std::vector<kjit::Argument>& values,
                           const std::vector<kjit::AnyArray>& written, int repeat) {
  const auto once = [&] {
    std::visit([&](const auto& size) { kernel.launch_with(size, values); }, geometry);
  };
  std::vector<kjit::AnyArray> originals;
  for (const kjit::AnyArray& array : written) {
    if (repeat > 0) originals.push_back(array.clone());
  }
  once();

  std::vector<double> times;
  const kjit::Event start;
  const kjit::Event end;
  for (int run = 0; run < repeat; ++run) {
    for (std::size_t i = 0; i < written.size(); ++i) kjit::copy(written[i], originals[i]);
    start.record();
    once();
    end.record();
    times.push_back(kjit::elapsed_milliseconds(start, end));
  }
  kjit::current_device().synchronize();
  std::ranges::sort(times);
  return times;
}

double median(const std::vector<double>& sorted) {
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

struct Report {
  kjit::Signature signature;
  std::map<std::size_t, HostArray> arrays;
  Files files;
  std::vector<double> times;
};

void print_as_json(const Report& report) {
  Json all = {{"kernel", report.signature.name},
              {"device", kjit::current_device().id()},
              {"arrays", Json::array()}};
  for (const auto& [index, array] : report.arrays) {
    Json each = {{"position", index + 1},
                 {"name", report.signature.parameters[index].name},
                 {"type", type_text(array.type)},
                 {"shape", std::vector(array.shape.begin(), array.shape.end())}};
    if (report.files.contains(index)) {
      each["saved"] = report.files.at(index).name();
    } else {
      each["values"] = elements_json(array);
    }
    all["arrays"].push_back(std::move(each));
  }
  if (!report.times.empty()) {
    all["timing"] = {{"runs", report.times.size()},
                     {"median_ms", median(report.times)},
                     {"min_ms", report.times.front()},
                     {"max_ms", report.times.back()}};
  }
  print_json(all);
}

void print_as_text(const Report& report) {
  for (const auto& [index, array] : report.arrays) {
    const std::string& name = report.signature.parameters[index].name;
    fmt::print("{}: {} {}{}\n", name.empty() ? fmt::format("argument {}", index + 1) : name,
               type_text(array.type), array.shape.to_string(),
               report.files.contains(index) ? ", saved to " + escaped(report.files.at(index).name())
                                            : '\n' + elements_text(array));
  }
  if (report.times.empty()) return;
  fmt::print("{} run{} on {}: median {:.4f} ms, min {:.4f} ms, max {:.4f} ms\n",
             report.times.size(), report.times.size() == 1 ? "" : "s", kjit::current_device().id(),
             median(report.times), report.times.front(), report.times.back());
}

}  // namespace

void run(const RunArguments& arguments, kjit::Module& module) {
  const Geometry geometry = geometry_of(arguments);
  const kjit::DeviceScope scope(device_of(arguments));
  module = open_module(arguments.source);
  const auto [kernel, inputs, values] =
      bind_words(module.kernel(arguments.kernel), arguments.words);
  Report report{.signature = signature_of(kernel, inputs.size())};
  report.files = plan_saves(arguments.saves, report.signature, inputs);

  std::vector<kjit::AnyArray> written;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool writes = is_written(inputs[i], report.signature.parameters[i]);
    if (writes) written.push_back(inputs[i].array);
    if (writes || report.files.contains(i)) report.arrays.try_emplace(i);
  }
  {
    std::optional<DivertedOutput> diverted;
    if (arguments.json) diverted.emplace();
    report.times = launch(kernel, geometry, values, written, arguments.repeat);
  }

  for (auto& [index, array] : report.arrays) array = read_back(inputs[index].array);
  for (auto& [index, file] : report.files) file.write(report.arrays.at(index));
  for (auto& [index, file] : report.files) file.commit();
  arguments.json ? print_as_json(report) : print_as_text(report);
}

}  // namespace tools
