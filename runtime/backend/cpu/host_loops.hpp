#pragma once

#include <cstddef>

#include "runtime/plan/accumulation.hpp"

// Copies and fills of host memory, on all cores when they are large.
namespace kjit::detail {

void copy_on_host(const CopyPlan& plan);
void fill_on_host(const FillPlan& plan);
void accumulate_on_host(const AccumulatePlan& plan);

void copy_bytes_on_host(void* destination, const void* source, std::size_t bytes);
void set_bytes_on_host(void* destination, std::byte value, std::size_t bytes);

}  // namespace kjit::detail
