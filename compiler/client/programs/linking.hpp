#pragma once

#include "compiler/client/programs/program.hpp"

namespace kjit {

/// Links relocatable code. Each part has its name beside it.
Built link_artifacts(const std::vector<std::pair<std::string, Built>>& parts, const Target& target,
                     const std::string& name, JobRunner& runner);

}  // namespace kjit
