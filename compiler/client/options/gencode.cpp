#include "compiler/client/options/gencode.hpp"

#include <optional>

#include "compiler/artifact/target.hpp"
#include "kjit/error.hpp"
#include "support/text.hpp"

namespace kjit {

std::vector<Target> read_gencode(std::string entry) try {
  std::erase_if(
      entry, [](char c) { return std::string_view("[]\"'\\ ").find(c) != std::string_view::npos; });
  replace_all(entry, "lto_", "sm_");
  std::optional<Target> architecture;
  std::vector<Target> codes;
  for (const std::string_view part : split(entry, ',')) {
    const Target target(part.substr(part.find('=') + 1));
    if (!target.is_cuda()) return {};
    if (part.starts_with("arch=")) {
      architecture = target;
    } else if (part.starts_with("code=") || !codes.empty()) {
      codes.push_back(target);
    } else {
      return {};
    }
  }
  if (!architecture) return {};
  for (Target& code : codes) {
    const bool cubin_serves = takes_cubin(code.architecture(), architecture->architecture());
    code = as_kind(*architecture, cubin_serves ? code.kind() : Target::Kind::ptx);
  }
  return codes;
} catch (const ArgumentError&) {
  return {};
}

}  // namespace kjit
