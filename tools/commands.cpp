#include "commands.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "output.hpp"
#include "terminal.hpp"

namespace tools {
namespace {

Json to_json(const kjit::Signature& kernel) {
  Json parameters = Json::array();
  for (const kjit::Parameter& each : kernel.parameters)
    parameters.push_back({{"name", each.name}, {"type", each.type}});
  return {{"name", kernel.name}, {"parameters", parameters}};
}

Json to_json(const kjit::Component& part) {
  return {{"found", part.found},
          {"path", part.path},
          {"version", part.version},
          {"problem", part.problem}};
}

std::string capability_of(const kjit::Device& device) {
  return fmt::format("{}.{}", device.compute_capability().major, device.compute_capability().minor);
}

kjit::CompileReport compile_in_view(const kjit::Module& module, const kjit::Target& target) {
  const ProgressBar bar;
  if (!bar.is_shown()) return module.compile(target);
  const auto draw = [&](const kjit::CompileProgress& now) {
    bar.draw(target.name(), now.done, now.total);
  };
  draw({});
  return kjit::compile_all({module}, target, draw).front();
}

kjit::CompileReport compile_for_each(const kjit::Module& module,
                                     const std::vector<kjit::Target>& targets) {
  kjit::CompileReport total;
  for (const kjit::Target& target : targets) {
    kjit::CompileReport report = compile_in_view(module, target);
    if (total.log.find(report.log) == std::string::npos) total.log += report.log;
    // The fatbins in one file may hold other kernels for each target.
    for (kjit::Signature& kernel : total.kernels) {
      if (std::ranges::count(report.kernels, kernel.name, &kjit::Signature::name) == 0)
        report.kernels.push_back(std::move(kernel));
    }
    total = {total.log,
             report.kernels,
             total.compiled + report.compiled,
             total.cached + report.cached,
             total.seconds + report.seconds,
             report.notes.empty() ? total.notes : report.notes,
             report.reading};
  }
  return total;
}

/// An output that looked newer than a change which it lacks would never be rebuilt.
void record_inputs(const CompileArguments& arguments, const kjit::Module& module,
                   std::filesystem::file_time_type started) try {
  const SourceArguments& source = arguments.source;
  Dependencies made{
      arguments.output, module.headers(), {source.include_dirs.begin(), source.include_dirs.end()}};
  if (source.file != "-") {
    made.inputs.insert(made.inputs.begin(), std::filesystem::absolute(source.file));
    made.folders.push_back(std::filesystem::path(source.file).parent_path());
  }
  write_depfile(arguments.depfile, arguments.depfile_format, made);
  if (std::ranges::any_of(made.inputs, [&](const std::filesystem::path& input) {
        std::error_code gone;
        return std::filesystem::last_write_time(input, gone) > started;
      }))
    std::filesystem::last_write_time(arguments.output, started);
} catch (...) {
  std::error_code ignored;
  std::filesystem::remove(arguments.output, ignored);
  throw;
}

}  // namespace

kjit::Module open_module(const SourceArguments& source) {
  const auto checks = [&](const char* name) {
    return std::ranges::count(source.checks, name) + std::ranges::count(source.checks, "all") > 0;
  };
  kjit::CompileOptions options{
      .include_dirs = {source.include_dirs.begin(), source.include_dirs.end()},
      .flags = source.flags,
      .name_expressions = source.kernels,
      .check_bounds = source.check_bounds,
      .line_info = source.line_info,
      .strict_math = source.strict_math,
      .widen = source.widen,
      .reading = source.reading,
      .language = source.language,
      .checks = {checks("bounds"), checks("races"), checks("nan")},
      .debug = source.debug};
  for (const std::string& define : source.defines)
    options.flags.insert(options.flags.end(), {"-D", define});
  if (source.backend == "nvcc") options.backend = kjit::Backend::nvcc;
  return kjit::Module::from_file(source.file, options);
}

std::vector<kjit::Target> targets_of(const CompileArguments& arguments,
                                     const kjit::Module& module) {
  if (!arguments.targets.empty()) return {arguments.targets.begin(), arguments.targets.end()};
  if (!module.fixed_targets().empty()) return module.fixed_targets();
  const bool needs_a_gpu = kjit::current_device().is_cpu() && !module.is_dialect();
  return {needs_a_gpu ? kjit::Target("sm_90") : kjit::current_device().target()};
}

void info(bool json) {
  const kjit::Installation found = kjit::installation();
  const kjit::Cache cache;
  const auto parts = {std::pair("driver", &found.driver), std::pair("nvrtc", &found.nvrtc),
                      std::pair("worker", &found.worker), std::pair("remote", &found.remote)};
  if (json) {
    Json all = {{"version", kjit::version()},
                {"cache", cache.directory().string()},
                {"devices", Json::array()}};
    for (const auto& [name, part] : parts) all[name] = to_json(*part);
    for (const kjit::Device& device : kjit::devices()) {
      all["devices"].push_back({{"id", device.id()},
                                {"name", device.name()},
                                {"compute_capability", capability_of(device)},
                                {"multiprocessors", device.multiprocessor_count()},
                                {"total_memory", device.total_memory()}});
    }
    return print_json(all);
  }
  fmt::print("{:8}{}\n", "kjit", kjit::version());
  for (const kjit::Device& device : kjit::devices()) {
    const std::string units =
        device.is_cuda() ? fmt::format("compute capability {}, {} multiprocessors",
                                       capability_of(device), device.multiprocessor_count())
                         : fmt::format("{} cores", device.multiprocessor_count());
    fmt::print("{:8}{}, {}, {}\n", device.id(), device.name(), units,
               size_text(device.total_memory()));
  }
  for (const auto& [name, part] : parts) {
    fmt::print("{:8}{}\n", name == std::string_view("nvrtc") ? "NVRTC" : name,
               part->found ? fmt::format("{} ({})", part->path, part->version)
                           : "unavailable: " + part->problem);
    if (part->found && !part->problem.empty()) fmt::print("{:8}{}\n", "", part->problem);
  }
  fmt::print(
      "{:8}{}\n", "cache",
      cache.directory().empty() ? "none: set KJIT_CACHE_DIR or HOME" : cache.directory().string());
}

void emit(const SourceArguments& source, const std::string& pass) {
  const auto print = [&](const kjit::Module& module, const std::string& kernel) {
    fmt::print("{}", pass.empty() ? module.emit(kernel) : module.emit_ir(pass, kernel));
  };
  if (source.kernels.size() != 1) return print(open_module(source), "");
  SourceArguments undeclared = source;
  undeclared.kernels.clear();
  print(open_module(undeclared), source.kernels.front());
}

void compile(const CompileArguments& arguments) {
  const auto started = std::filesystem::file_time_type::clock::now();
  const kjit::Module module = open_module(arguments.source);
  const std::vector<kjit::Target> targets = targets_of(arguments, module);
  std::vector<std::string> names;
  names.reserve(targets.size());
  for (const kjit::Target& target : targets) names.push_back(target.name());
  const kjit::CompileReport total = arguments.output.empty()
                                        ? compile_for_each(module, targets)
                                        : module.save(arguments.output, targets);
  if (!arguments.depfile.empty()) record_inputs(arguments, module, started);

  fmt::print(stderr, "{}", total.log);
  if (arguments.json) {
    Json kernels = Json::array();
    for (const kjit::Signature& kernel : total.kernels) kernels.push_back(to_json(kernel));
    return print_json({{"compiled", total.compiled},
                       {"cached", total.cached},
                       {"seconds", total.seconds},
                       {"targets", names},
                       {"kernels", kernels},
                       {"log", total.log},
                       {"notes", total.notes},
                       {"reading", json_of(total.reading)}});
  }
  for (const kjit::Signature& kernel : total.kernels) fmt::print("{}\n", kernel.declaration());
  if (total.kernels.empty())
    fmt::print("no kernels; a template needs an instantiation, such as --kernel 'name<float>'\n");
  fmt::print("{}: {} compiled, {} cached, {:.0f} ms\n", fmt::join(names, ", "), total.compiled,
             total.cached, total.seconds * 1000);
}

}  // namespace tools
