#include "compiler/client/jobs/job_record.hpp"

#include <fmt/core.h>

#include "support/text.hpp"

namespace kjit {
namespace {

constexpr const char* attempts_section = "attempts";

Digest history_key(const Job& job, const std::string& name) {
  return hash_fields(std::string(attempts_section), job.kind, name);
}

template <class... T>
Ingredient hashed(const T&... values) {
  return {encode(hash_fields(values...))};
}

Ingredient readable(const std::string& text) {
  constexpr std::size_t longest = 200;
  if (text.size() <= longest) return {text, true};
  return {text.substr(0, longest) + "... " + hash_bytes(text).hex().substr(0, 8), true};
}

std::vector<std::string> options_of(const Input& input) {
  std::vector<std::string> options;
  options.reserve(input.source.undefines.size() + input.source.defines.size());
  for (const std::string& name : input.source.undefines) options.push_back("-U" + name);
  for (const auto& [name, value] : input.source.defines)
    options.push_back(fmt::format("-D{}={}", name, value));
  for (std::size_t i = 1; i < input.roots.size(); ++i) options.push_back("-I" + input.roots[i]);
  options.insert(options.end(), input.source.flags.begin(), input.source.flags.end());
  for (const std::string& name : input.source.name_expressions)
    options.push_back("--kernel " + name);
  if (input.checks.bounds) options.emplace_back("--check-bounds");
  if (input.checks.races || input.checks.nan)
    options.push_back("--check " + names_of({false, input.checks.races, input.checks.nan}));
  if (input.is_for_debugger) options.emplace_back("--debug");
  if (input.uses_nvcc) options.emplace_back("--backend nvcc");
  if (input.source.reading != Reading::automatic)
    options.push_back(std::string("--reading ") + name_of(input.source.reading));
  return options;
}

}  // namespace

Digest key_of(const Job& job, const Surroundings& around) {
  const Digest own = job.kind == Job::Kind::build_nvcc
                         ? hash_fields(job.kind, job.preprocessed, job.source.name,
                                       job.source.flags, job.source.name_expressions, job.target)
                         : hash_fields(job);
  return hash_fields(own, around.layout, around.worker.id, around.toolkit.fingerprint,
                     around.processor);
}

Recipe recipe_of(const Job& job, const Surroundings& around) {
  const Source& source = job.source;
  Recipe recipe = {{"the flags", readable(join(source.flags, " "))},
                   {"the name expressions", readable(join(source.name_expressions))},
                   {"the reading", readable(name_of(source.reading))},
                   {"the target", readable(job.target)},
                   {"bounds checking", readable(source.checks.bounds ? "on" : "off")},
                   {"the race check", readable(source.checks.races ? "on" : "off")},
                   {"the NaN check", readable(source.checks.nan ? "on" : "off")},
                   {"debugging", readable(source.is_for_debugger ? "on" : "off")},
                   {"the include folders", hashed(around.layout)},
                   {"the compiler, kjit-worker,", hashed(around.worker.id)},
                   {"the compiler, NVRTC or its toolkit,", hashed(around.toolkit.fingerprint)},
                   {"the processor or the C library", hashed(around.processor)},
                   {"the code to link", hashed(job.inputs)}};
  if (job.kind == Job::Kind::build_nvcc) {
    recipe["the preprocessed source"] = hashed(job.preprocessed);
    return recipe;
  }
  recipe[job.kernels.empty() ? "the source" : "the code that the kernel reaches"] =
      hashed(source.text, job.kernels, job.entries);
  for (const auto& [name, value] : source.defines) recipe["the macro " + name] = readable(value);
  if (!source.undefines.empty()) recipe["the -U flags"] = readable(join(source.undefines));
  for (const auto& [name, text] : source.headers) recipe["the header " + name] = hashed(text);
  return recipe;
}

History load_history(const Store& store, const Job& job, const std::string& name) {
  const SharedEntry entry = store.load_latest(history_key(job, name));
  return entry ? entry->decoded<History>(attempts_section) : History();
}

void save_history(const Store& store, const Job& job, const std::string& name,
                  const History& history) {
  store.save(history_key(job, name),
             {{Label::Kind::intermediate, name}, {{attempts_section, encode(history)}}});
}

void describe_build(Entry& entry, const Job& job, const Origin& origin, const Snapshot& snapshot) {
  const auto artifact = decode<Artifact>(entry.section(section::result));
  std::map<std::string, std::string> kernels;
  for (const EntryPoint& each : artifact.entries)
    kernels[each.symbol] = each.signature.declaration();
  std::vector<std::string> headers =
      job.entries.empty() && job.kernels.empty() ? snapshot.headers() : origin.headers;
  if (origin.input != nullptr) {
    for (const auto& [name, text] : origin.input->source.headers)
      headers.push_back(name + " (in memory)");
    entry.sections[section::options] = encode(options_of(*origin.input));
  }
  entry.sections[section::headers] = encode(headers);
  entry.sections[section::kernels] = encode(kernels);
  entry.sections[section::reading] = encode(artifact.reading);
  entry.sections[section::log] = origin.log + show_roots(snapshot.roots(), artifact.log);
}

}  // namespace kjit
