// Writes a module's code to a file.

#include <algorithm>

#include "compiler/artifact/image/image.hpp"
#include "compiler/artifact/target.hpp"
#include "compiler/client/options/link_options.hpp"
#include "compiler/client/programs/bundling.hpp"
#include "runtime/module/live_module.hpp"
#include "runtime/module/timed.hpp"
#include "support/file.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

CompileReport save_bundle(detail::ModuleState& module, const std::filesystem::path& path,
                          std::vector<Target> targets) {
  if (targets.empty()) fail<ArgumentError>("{} needs at least one target", path.string());
  Program& program = module.program();
  for (Target& target : targets) target = program.target_to_save(target);
  Bundling made = make_tuned_bundle(module.shared_program(), targets, module.winners());
  publish_file(path, write_bundle(made.bundle), {0666});
  for (const Target& target : targets) {
    const std::string warnings = program.flag_warnings(target);
    for (const std::string_view line : split(warnings, '\n')) {
      if (made.report.log.find(line) == std::string::npos) made.report.log.append(line) += '\n';
    }
  }
  return std::move(made.report);
}

Binaries one_binary(Program& program, const Target& target) {
  const ProgramTraits& traits = program.traits();
  Binaries made = traits.is_prebuilt && !traits.is_launched_by_extent
                      ? program.binaries(target, Audience::bundle, {})
                      : Binaries::of(program.whole(target));
  made.log.insert(0, program.flag_warnings(target));
  return made;
}

Binaries lto_ir(Program& program, const Target& target) {
  const std::vector<Built> inputs = program.link_inputs(target);
  const std::string& bytes = inputs.front().artifact->binary;
  if (inputs.size() > 1 || !holds_lto(bytes) || format_of(bytes) == ImageFormat::archive)
    fail<ArgumentError>("{} gives no LTO IR; that takes a source with the flag -dlto",
                        program.name());
  Binaries made = Binaries::of(inputs.front());
  std::vector<std::string> warnings;
  const LinkOptions link = link_options({{program.traits().flags.compiled_with, true}});
  if (!link.options.empty()) {
    warnings.push_back("LTO IR does not hold the linker's options (" + join(link.options, " ") +
                       "); give Module::from_file the same flags when you load it");
  }
  made.log.insert(0, program.link_warnings(target) + as_log(program.name(), warnings));
  return made;
}

}  // namespace

CompileReport Module::save(const std::filesystem::path& path,
                           const std::vector<Target>& targets) const {
  const auto module = detail::version_of(*this);
  Program& program = module->program();
  const std::string extension = extension_of(path);
  if (extension == ".kjb")
    return detail::timed([&] { return save_bundle(*module, path, targets); });
  const bool is_ptx = extension == ".ptx";
  const bool is_cubin = extension == ".cubin";
  if (!is_ptx && !is_cubin && extension != ".ltoir")
    fail<ArgumentError>("cannot tell what to write to {}: name it .kjb, .cubin, .ptx or .ltoir",
                        path.string());
  if (targets.size() != 1 || !targets[0].is_cuda() ||
      (is_cubin && targets[0].kind() != Target::Kind::cubin)) {
    fail<ArgumentError>("{} holds code for exactly one target, such as {}; a .kjb holds several",
                        path.string(), is_ptx ? "compute_80" : "sm_90");
  }
  return detail::timed([&] {
    const Target target = program.target_to_save(targets[0]);
    const Binaries made =
        is_ptx || is_cubin
            ? one_binary(program, as_kind(target, is_ptx ? Target::Kind::ptx : target.kind()))
            : lto_ir(program, target);
    publish_file(path, made.all.front().artifact->binary, {0666});
    return made.report();
  });
}

}  // namespace kjit
