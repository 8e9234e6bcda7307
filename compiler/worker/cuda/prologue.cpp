#include "compiler/worker/cuda/prologue.hpp"

#include <map>

#include "compiler/worker/cuda/file_hooks.hpp"
#include "compiler/worker/cuda/preamble.hpp"

namespace kjit {
namespace {

/// Precompiling costs what two compiles then save.
constexpr int compiles_before_precompiling = 3;
/// Each takes 4 MiB.
constexpr std::size_t most_prologues = 4;

struct Prologue {
  int compiles = 0;
  std::optional<Descriptor> file;
  bool is_refused = false;
};

}  // namespace

Nvrtc::Output compile_after_prologue(const Request& request, SourceFiles& files,
                                     const Nvrtc::Input& input) {
  static std::map<std::tuple<std::string, std::string, std::vector<std::string>>, Prologue> known;
  const Nvrtc& nvrtc = Nvrtc::at(request.toolkit.nvrtc);
  const auto run = [&](const Nvrtc::Input& what, int precompiled) {
    const FileHooks hooks(files, request.toolkit.include_dirs, nullptr, precompiled);
    return nvrtc.compile(what);
  };
  const std::tuple key(request.toolkit.nvrtc, input.name, input.options);
  if (known.size() == most_prologues && !known.contains(key)) known.clear();
  Prologue& prologue = known[key];
  if (!nvrtc.can_precompile() || prologue.is_refused ||
      prologue.compiles++ < compiles_before_precompiling)
    return run(input, -1);

  const bool is_new = !prologue.file;
  if (is_new) prologue.file = memory_file("kjit-prologue", {});
  Nvrtc::Output output = run(with_precompiled_header(nvrtc, input, is_new), prologue.file->get());
  if (is_new && (!output.succeeded || !output.log.empty())) prologue = {};
  // The log must read as it would have without.
  if (output.log.find("precompiled header") == std::string::npos) return output;
  prologue = {.is_refused = true};
  return run(input, -1);
}

}  // namespace kjit
