#include "command_line.hpp"
#include "run.hpp"
#include "run_inputs.hpp"
#include "tune.hpp"
#include "watch.hpp"

namespace {

/// CLI11 takes `-.5` and `-inf` for options. It leaves a word alone that starts with this instead.
constexpr char hidden_minus = '\1';

void hide_negative_numbers(std::span<char*> words) {
  if (words.size() < 2 ||
      (words[1] != std::string_view("run") && words[1] != std::string_view("tune")))
    return;
  for (std::size_t i = 2; i < words.size(); ++i) {
    const std::string_view word = words[i];
    if (word.size() > 1 && word[0] == '-' && (word[1] < '0' || word[1] > '9') &&
        tools::looks_like_number(word))
      words[i][0] = hidden_minus;
  }
}

CLI::Option* add_option(CLI::App& command, const char* name, auto& value, const char* type,
                        const char* help) {
  return command.add_option(name, value, help)->type_name(type)->allow_extra_args(false);
}

/// A command that launches a kernel, and is carried out by `action`.
CLI::App& add_launching(CLI::App& app, const char* name, const char* help,
                        tools::RunArguments& arguments, const std::function<void()>& action) {
  CLI::App& command = *app.add_subcommand(name, help);
  tools::add_source_options(command, arguments.source);
  command.remove_option(command.get_option("--kernel"));
  command
      .add_option("KERNEL", arguments.kernel, "A kernel, or an instantiation such as 'axpy<float>'")
      ->required();
  command.add_option("ARG", arguments.words,
                     "NUMBER[:TYPE], FILE.npy, or zeros:SHAPE[:TYPE], ones:... or arange:...");
  add_option(command, "--device", arguments.device, "D",
             "cpu, cuda or cuda:N; by default the current device");
  CLI::Option* extent =
      add_option(command, "--extent", arguments.extent, "N[,M..]", "For a dialect kernel");
  CLI::Option* grid =
      add_option(command, "--grid", arguments.grid, "X[,Y,Z]", "Blocks, for any other kernel");
  CLI::Option* block =
      add_option(command, "--block", arguments.block, "X[,Y,Z]", "Threads in a block");
  grid->excludes(extent)->needs(block);
  block->needs(grid);
  add_option(command, "--shared", arguments.shared_bytes, "BYTES", "Dynamic shared memory")
      ->needs(grid);
  command.add_flag("--json", arguments.json, "Print JSON");
  command.callback([&arguments, action] {
    for (std::string& word : arguments.words) {
      if (word.starts_with(hidden_minus)) word[0] = '-';
    }
    try {
      action();
    } catch (const tools::UsageError& error) {
      throw CLI::ValidationError(error.what());
    }
  });
  return command;
}

void add_run(CLI::App& app, tools::RunArguments& arguments) {
  CLI::App& run =
      add_launching(app, "run", "Run one kernel, and print or save its arrays", arguments, [&] {
        if (arguments.watches) tools::watch(arguments);
        kjit::Module module;
        tools::run(arguments, module);
      });
  add_option(run, "--save", arguments.saves, "PARAM=OUT.npy",
             "Save an array, by name or position from 1");
  add_option(run, "--repeat", arguments.repeat, "N", "Time N more runs, each from the same inputs")
      ->check(CLI::Range(1, 10'000'000));
  run.add_flag("--watch", arguments.watches,
               "Run again whenever the source, a header or an input is saved");
}

void add_tune(CLI::App& app, tools::TuneArguments& arguments) {
  CLI::App& tune = add_launching(
      app, "tune", "Find and store a kernel's fastest template arguments, macros and launch shape",
      arguments.launch, [&] { tools::tune(arguments); });
  add_option(tune, "--space", arguments.axes, "NAME=A,B..",
             "Values to try; repeat it for each name")
      ->required();
  add_option(tune, "--budget", arguments.budget_seconds, "SECONDS",
             "About how long to take; by default 30")
      ->check(CLI::NonNegativeNumber);
  tune.add_flag("--again", arguments.replaces_stored,
                "Tune even if a result is stored, and replace it");
  CLI::Option* ignore = tune.add_flag("--no-compare", arguments.ignores_results,
                                      "Keep candidates whose results differ");
  add_option(tune, "--rtol", arguments.relative_tolerance, "X",
             "The relative tolerance for results")
      ->check(CLI::NonNegativeNumber)
      ->excludes(ignore);
  add_option(tune, "--atol", arguments.absolute_tolerance, "X",
             "The absolute tolerance for results")
      ->check(CLI::NonNegativeNumber)
      ->excludes(ignore);
  CLI::Option* output = add_option(tune, "-o,--output", arguments.output, "FILE.kjb",
                                   "Write a bundle that holds the winner")
                            ->check([](const std::string& name) {
                              return name.ends_with(".kjb") ? "" : "name it .kjb";
                            });
  tools::add_target_option(tune, arguments.targets);
  tune.get_option("--target")->needs(output);
  tune.footer(
      "A size may use the names, with * and /, which rounds up: --grid 4096/TILE --block TILE");
}

}  // namespace

int main(int argc, char** argv) {
  tools::RunArguments run_arguments;
  tools::TuneArguments tune_arguments;
  tools::CompileArguments arguments;
  std::string pass;
  return tools::run_command_line("kjit", argc, argv, [&](CLI::App& app) {
    app.description("Compiles, inspects, runs and tunes kernels.");
    hide_negative_numbers({argv, static_cast<std::size_t>(argc)});

    CLI::App* info =
        app.add_subcommand("info", "Show the devices, driver, NVRTC, worker and cache");
    info->add_flag("--json", arguments.json, "Print JSON");
    info->callback([&] { tools::info(arguments.json); });

    CLI::App* emit =
        app.add_subcommand("emit", "Print the CUDA source generated from a dialect file");
    tools::add_source_options(*emit, arguments.source);
    emit->add_option("--after", pass,
                     "Print the IR after this pass instead, such as lower or widen")
        ->type_name("PASS");
    emit->callback([&] { tools::emit(arguments.source, pass); });

    CLI::App* compile =
        app.add_subcommand("compile", "Compile into the cache, or a file; needs no GPU");
    tools::add_source_options(*compile, arguments.source);
    tools::add_target_option(*compile, arguments.targets);
    CLI::Option* output = compile->add_option(
        "-o,--output", arguments.output, "Write a bundle (.kjb), a .cubin, a .ptx or an .ltoir");
    compile
        ->add_option("--depfile", arguments.depfile,
                     "Write the output's headers as a rule for make or Ninja")
        ->needs(output);
    tools::add_choice(*compile, "--depfile-format", arguments.depfile_format,
                      {{"automatic", tools::DepfileFormat::automatic},
                       {"make", tools::DepfileFormat::make},
                       {"ninja", tools::DepfileFormat::ninja},
                       {"cmake", tools::DepfileFormat::cmake}},
                      "What reads the depfile; by default it suits both make and Ninja");
    compile->add_flag("--json", arguments.json, "Print JSON");
    compile->callback([&] { tools::compile(arguments); });

    add_run(app, run_arguments);
    add_tune(app, tune_arguments);
  });
}
