// Writes a module's code to a file.

#include "compiler/client/programs/bundling.hpp"
#include "runtime/module/module_state.hpp"
#include "runtime/module/timed.hpp"
#include "support/file.hpp"

namespace kjit {
namespace {

CompileReport save_bundle(Program& program, const std::filesystem::path& path,
                          const std::vector<Target>& targets) {
  if (targets.empty()) fail<ArgumentError>("{} needs at least one target", path.string());
  Bundling made = make_bundle(program, targets);
  publish_file(path, write_bundle(made.bundle), {0666});
  return std::move(made.report);
}

}  // namespace

CompileReport Module::save(const std::filesystem::path& path,
                           const std::vector<Target>& targets) const {
  if (extension_of(path) == ".kjb")
    return detail::timed(
        [&] { return save_bundle(detail::state_of(*this).program(), path, targets); });
  const bool is_ptx = extension_of(path) == ".ptx";
  if (!is_ptx && extension_of(path) != ".cubin")
    fail<ArgumentError>("cannot tell what to write to {}: name it .kjb, .cubin or .ptx",
                        path.string());
  if (targets.size() != 1 || !targets[0].is_cuda() ||
      (!is_ptx && targets[0].kind() != Target::Kind::cubin)) {
    fail<ArgumentError>("{} holds code for exactly one target, such as {}; a .kjb holds several",
                        path.string(), is_ptx ? "compute_80" : "sm_90");
  }
  const std::string name = targets[0].name();
  return detail::timed([&] {
    const Built built = detail::state_of(*this).program().whole(
        is_ptx ? Target("compute" + name.substr(name.find('_'))) : targets[0]);
    publish_file(path, built.artifact->binary, {0666});
    return Binaries::of(built).report();
  });
}

}  // namespace kjit
