#include "compiler/client/program.hpp"

#include "compiler/client/jobs.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit {

CompileReport Built::report() const {
  CompileReport report{.log = artifact->log, .compiled = ran ? 1 : 0, .cached = ran ? 0 : 1};
  for (const EntryPoint& entry : artifact->entries) {
    if (entry.variant == Variant::general) report.kernels.push_back(entry.signature);
  }
  return report;
}

Target Program::target_for(int capability) { return target_for_capability(capability); }

void Program::refuse_unknown(const std::string& kernel,
                             const std::vector<std::string>& known) const {
  fail<ArgumentError>(
      "{} has no kernel '{}'; {}", name(), kernel,
      known.empty() ? "it has no kernels at all" : "its kernels are " + join(known));
}

}  // namespace kjit
