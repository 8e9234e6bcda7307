#pragma once

// Results as a table on standard output.

#include "benchmarks/measure.hpp"

namespace bench {

void print_heading(const std::string& suite, double microseconds);
void print_row(const Result& row);

}  // namespace bench
