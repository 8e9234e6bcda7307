#pragma once

// The process's modules.

#include <memory>
#include <vector>

namespace kjit::detail {

class LiveModule;

/// The list does not keep it alive.
void add_to_module_list(const std::shared_ptr<LiveModule>& module);

/// Those that exist now and are no part of a linked one, oldest first.
std::vector<std::shared_ptr<LiveModule>> whole_modules();

}  // namespace kjit::detail
