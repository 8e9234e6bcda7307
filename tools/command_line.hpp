#pragma once

#include <CLI/CLI.hpp>
#include <kjit/kjit.hpp>

#include "commands.hpp"
#include "output.hpp"

namespace tools {

/// An option that takes one of the names in `choices`.
template <class T>
void add_choice(CLI::App& command, const char* option, T& value,
                const std::map<std::string, T>& choices, const char* help) {
  command
      .add_option_function<std::string>(
          option, [&value, choices](const std::string& name) { value = choices.at(name); }, help)
      ->check(CLI::IsMember(choices));
}

inline void add_source_options(CLI::App& command, SourceArguments& source) {
  command
      .add_option(
          "FILE", source.file,
          "A source, PTX, a cubin, a fatbin, an object file or a bundle; - is standard input")
      ->required();
  add_choice(
      command, "--language", source.language,
      {{"automatic", kjit::Language::automatic},
       {"cuda", kjit::Language::cuda},
       {"dialect", kjit::Language::dialect}},
      "What a source is written in; by default .kj is the dialect, and .cu and .cuh are CUDA");
  command.add_option("--backend", source.backend, "What compiles plain CUDA")
      ->check(CLI::IsMember({"nvrtc", "nvcc"}));
  command.add_flag("--check-bounds", source.check_bounds, "The same as --check bounds");
  command
      .add_option("--check", source.checks,
                  "What to check kernels for as they run, with commas between")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("LIST")
      ->check(CLI::IsMember({"bounds", "races", "nan", "all"}));
  command.add_flag("--debug", source.debug,
                   "Let gdb stop at any line of a dialect kernel on the CPU");
  command.add_flag("--line-info", source.line_info,
                   "Let debuggers and profilers show the source's lines");
  command.add_flag("--strict-math", source.strict_math, "Do not fuse multiplies and adds");
  add_choice(command, "--widen", source.widen,
             {{"gpus", kjit::Widen::gpus},
              {"never", kjit::Widen::never},
              {"everywhere", kjit::Widen::everywhere}},
             "Where kernels may be widened; by default gpus");
  add_choice(command, "--reading", source.reading,
             {{"automatic", kjit::Reading::automatic},
              {"nvrtc", kjit::Reading::nvrtc},
              {"nvcc", kjit::Reading::nvcc}},
             "Whose meaning NVRTC gives plain CUDA; by default its own if that compiles");
  const auto repeatable = [&](const char* name, std::vector<std::string>& values, const char* type,
                              const char* help) {
    command.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
  };
  repeatable("--kernel", source.kernels, "EXPR",
             "A kernel, or an instantiation such as 'axpy<float>'");
  repeatable("-D", source.defines, "NAME[=VALUE]", "Define a macro");
  repeatable("-I", source.include_dirs, "DIR", "Search a folder for headers");
  repeatable("--flag", source.flags, "FLAG", "An NVRTC option, as --flag=--use_fast_math");
}

inline void add_target_option(CLI::App& command, std::vector<std::string>& targets) {
  const auto check = [](const std::string& name) -> std::string {
    try {
      kjit::Target{name};
      return {};
    } catch (const kjit::ArgumentError& error) {
      return error.what();
    }
  };
  command
      .add_option("--target", targets,
                  "Such as sm_90,compute_80,cpu; by default the current device's")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(check);
}

/// Runs the command that `describe` sets up. Returns 0, 1 for a reported error, or 2 for wrong
/// usage.
template <class Describe>
int run_command_line(const char* name, int argc, char** argv, Describe describe) noexcept {
  try {
    CLI::App app("", name);
    app.require_subcommand(1);
    app.set_version_flag("--version", [] { return "kjit " + kjit::version(); });
    describe(app);
    try {
      app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app.exit(error) == 0 ? 0 : 2;
    }
    if (std::fflush(stdout) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot write the output");
    return 0;
  } catch (const std::exception& error) {
    print_error(name, error);
  }
  return 1;
}

}  // namespace tools
