#include "cache_commands.hpp"
#include "command_line.hpp"

namespace {

void add_age_option(CLI::App& command, const char* name, std::optional<std::chrono::seconds>& age,
                    const char* help) {
  const std::map<std::string, double> units = {
      {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}, {"w", 604800}};
  const auto set = [&age](double seconds) { age = std::chrono::seconds(std::llround(seconds)); };
  command.add_option_function<double>(name, set, help)
      ->check(CLI::Range(0.0, 1e12))
      ->transform(CLI::AsNumberWithUnit(units, CLI::AsNumberWithUnit::UNIT_REQUIRED))
      ->option_text("AGE");
}

void add_filter_options(CLI::App& command, kjit::CacheFilter& filter) {
  // An empty value, as from a script's unset variable, must not come to mean "everything".
  const auto not_empty = [](const std::string& text) { return text.empty() ? "it is empty" : ""; };
  command.add_option("--name", filter.name, "Only names that hold this text")->check(not_empty);
  command.add_option("--target", filter.target, "Only this target")->check(not_empty);
  add_age_option(command, "--older-than", filter.older_than,
                 "Only those unused for 90s, 30m, 12h, 7d...");
  add_age_option(command, "--newer-than", filter.newer_than, "Only those used within that time");
  command.add_flag_callback(
      "--tuned", [&filter] { filter.is_tuning = true; }, "Only results of tuning");
  command
      .add_flag_callback(
          "--compiled", [&filter] { filter.is_tuning = false; }, "No results of tuning")
      ->excludes("--tuned");
}

void add_commands(CLI::App& app, tools::CacheArguments& arguments) {
  const auto add = [&](const char* name, void (*run)(const tools::CacheArguments&),
                       const char* help) -> CLI::App& {
    return *app.add_subcommand(name, help)->callback([run, &arguments] { run(arguments); });
  };

  CLI::App& list = add("list", tools::list, "List the cached binaries, and the results of tuning");
  add_filter_options(list, arguments.filter);
  static const std::map<std::string, kjit::CacheOrder> orders = {
      {"age", kjit::CacheOrder::last_used},
      {"name", kjit::CacheOrder::name},
      {"target", kjit::CacheOrder::target},
      {"size", kjit::CacheOrder::size}};
  list.add_option_function<std::string>(
          "--sort", [&](const std::string& name) { arguments.order = orders.at(name); },
          "By default age")
      ->check(CLI::IsMember(orders));

  CLI::App& clear = add("clear", tools::clear, "Delete all entries, or some");
  add_filter_options(clear, arguments.filter);

  CLI::App& prune =
      add("prune", tools::prune, "Delete leftovers, and the least recently used entries");
  prune
      .add_option_function<std::uint64_t>(
          "--max-size", [&](std::uint64_t bytes) { arguments.max_bytes = bytes; },
          "Such as 500M; by default the cache's limit")
      ->transform(CLI::AsSizeValue(false))
      ->option_text("SIZE");
  add_age_option(prune, "--older-than", arguments.filter.older_than,
                 "Also those unused for 12h, 7d...");
  for (CLI::App* command : {&clear, &prune})
    command->add_flag("--dry-run", arguments.dry_run, "Only say how much would go");

  CLI::App& show = add("show", tools::show, "Describe one entry, or extract its binary");
  show.add_option("KEY", arguments.key, "A key from `list`, or its start")->required();
  show.add_option("--binary", arguments.binary_file, "Write the binary to this file");
  show.add_option("--source", arguments.source_file,
                  "Write the source that was compiled to this file");

  add("stats", tools::stats, "Show hits, misses, size and compile time saved");
  add("verify", tools::verify, "Check every entry")
      .add_flag("--remove", arguments.remove_damaged, "Delete the damaged ones");

  CLI::App& why = add("why", tools::why, "Say whether `kjit compile` would hit, and if not, why");
  tools::add_source_options(why, arguments.compile.source);
  tools::add_target_option(why, arguments.compile.targets);
}

}  // namespace

int main(int argc, char** argv) {
  tools::CacheArguments arguments;
  return tools::run_command_line("kjit-cache", argc, argv, [&](CLI::App& app) {
    app.description("Inspects and tidies kjit's cache.");
    app.fallthrough();
    app.add_option("--dir", arguments.directory,
                   "The cache folder; by default the one that programs use");
    app.add_flag("--json", arguments.json, "Print JSON");
    add_commands(app, arguments);
  });
}
