#include "command_line.hpp"
#include "run.hpp"
#include "run_inputs.hpp"

namespace {

/// CLI11 takes `-.5` and `-inf` for options. It leaves a word alone that starts with this instead.
constexpr char hidden_minus = '\1';

void hide_negative_numbers(std::span<char*> words) {
  if (words.size() < 2 || words[1] != std::string_view("run")) return;
  for (std::size_t i = 2; i < words.size(); ++i) {
    const std::string_view word = words[i];
    if (word.size() > 1 && word[0] == '-' && (word[1] < '0' || word[1] > '9') &&
        tools::looks_like_number(word))
      words[i][0] = hidden_minus;
  }
}

void add_run(CLI::App& app, tools::RunArguments& arguments) {
  CLI::App* run = app.add_subcommand("run", "Run one kernel, and print or save its arrays");
  tools::add_source_options(*run, arguments.source);
  run->remove_option(run->get_option("--kernel"));
  run->add_option("KERNEL", arguments.kernel, "A kernel, or an instantiation such as 'axpy<float>'")
      ->required();
  run->add_option("ARG", arguments.words,
                  "NUMBER[:TYPE], FILE.npy, or zeros:SHAPE[:TYPE], ones:... or arange:...");
  const auto option = [&](const char* name, auto& value, const char* type, const char* help) {
    return run->add_option(name, value, help)->type_name(type)->allow_extra_args(false);
  };
  option("--device", arguments.device, "D", "cpu, cuda or cuda:N; by default the current device");
  CLI::Option* extent = option("--extent", arguments.extent, "N[,M..]", "For a dialect kernel");
  CLI::Option* grid = option("--grid", arguments.grid, "X[,Y,Z]", "Blocks, for any other kernel");
  CLI::Option* block = option("--block", arguments.block, "X[,Y,Z]", "Threads in a block");
  grid->excludes(extent)->needs(block);
  block->needs(grid);
  option("--shared", arguments.shared_bytes, "BYTES", "Dynamic shared memory")
      ->check(CLI::Range(0, std::numeric_limits<int>::max()))
      ->needs(grid);
  option("--save", arguments.saves, "PARAM=OUT.npy", "Save an array, by name or position from 1");
  option("--repeat", arguments.repeat, "N", "Time N more runs, each from the same inputs")
      ->check(CLI::Range(1, 10'000'000));
  run->add_flag("--json", arguments.json, "Print JSON");
  run->callback([&arguments] {
    for (std::string& word : arguments.words) {
      if (word.starts_with(hidden_minus)) word[0] = '-';
    }
    try {
      tools::run(arguments);
    } catch (const tools::UsageError& error) {
      throw CLI::ValidationError(error.what());
    }
  });
}

}  // namespace

int main(int argc, char** argv) {
  tools::RunArguments run_arguments;
  tools::CompileArguments arguments;
  std::string pass;
  return tools::run_command_line("kjit", argc, argv, [&](CLI::App& app) {
    app.description("Compiles, inspects and runs kernels.");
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
  });
}
