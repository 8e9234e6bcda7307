#pragma once

#include "kjit/kernel/abi.hpp"

namespace kjit::detail {

/// Throws the error that a kernel has put on record.
[[noreturn]] void throw_fault(const abi::Fault& fault);

}  // namespace kjit::detail
