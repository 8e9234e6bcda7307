#include "runtime/tuning/unused_names.hpp"

#include "compiler/client/programs/derived.hpp"

namespace kjit::detail {
namespace {

bool shapes_the_launch(const std::string& name, Choice choice, const TunedLaunch& launch) try {
  std::erase_if(choice.values, [&](const auto& each) { return each.first == name; });
  launch.with(choice, [](const LaunchRequest&) {});
  return false;
} catch (const std::exception&) {
  return true;
}

/// A macro's name can be pasted together, or be one that the toolkit's headers look for.
bool changes_the_code(const std::string& name, const ContenderMaker& maker, const Contender& built,
                      DeviceState& device) try {
  Macros others = built.macros;
  if (others.erase(name) == 0) return false;
  const Target target = built.module->target_for(device);
  const auto binary_of = [&](Program& program) {
    return program.code(built.kernel->name(), Variant::general, target, {}).artifact->binary;
  };
  return binary_of(*maker.program_for(built.choice, others)) != binary_of(built.module->program());
} catch (const Error&) {
  return true;
}

}  // namespace

void check_names_are_used(const ContenderMaker& maker, const Contender& built,
                          const TunedLaunch& launch, DeviceState& device) {
  Program& program = maker.version()->program();
  for (const auto& [name, value] : maker.space().macros(built.choice)) {
    if (mentions(program, name) || shapes_the_launch(name, built.choice, launch) ||
        changes_the_code(name, maker, built, device))
      continue;
    fail<ArgumentError>(
        "cannot tune {}: the name {} is unknown; it is not among the template arguments, the "
        "launch's "
        "shape does not depend on it, and {} {}",
        maker.space().expression(), name, program.name(),
        program.traits().is_prebuilt ? "is prebuilt, so it takes no macros" : "has no such macro");
  }
}

}  // namespace kjit::detail
