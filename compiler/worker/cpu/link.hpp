#pragma once

#include <string>

namespace kjit {

/// Links an object file against the C, maths and compiler support libraries. An import that none of
/// them supplies is a CompileError here, not a failure when the object is loaded.
std::string link_shared_object(const std::string& object);

}  // namespace kjit
