#pragma once

// Data members of a type that a device lacks, but whose size is known all the same.

#include "compiler/worker/reading/declarations.hpp"

namespace kjit::reading {

/// Whether it is a data member such as `FILE* log;`, whose size does not depend on its type.
bool is_pointer_field(const Tokens& tokens, const Declaration& declaration);

/// For a data member such as `std::vector<int> items;`, its size in GNU's C++ library; else 0.
int size_of_container_field(const Tokens& tokens, const Declaration& declaration);

}  // namespace kjit::reading
