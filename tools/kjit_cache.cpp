#include "cache_commands.hpp"
#include "command_line.hpp"

int main(int argc, char** argv) {
  tools::CacheArguments arguments;
  return tools::run_command_line("kjit-cache", argc, argv, [&](CLI::App& app) {
    app.description("Inspects and tidies kjit's cache.");
    app.fallthrough();
    app.add_option("--dir", arguments.directory,
                   "The cache folder; by default the one that programs use");
    app.add_flag("--json", arguments.json, "Print JSON");

    app.add_subcommand("list", "List the cached binaries")->callback([&] {
      tools::list(arguments);
    });
    app.add_subcommand("clear", "Delete the entries")->callback([&] { tools::clear(arguments); });
  });
}
