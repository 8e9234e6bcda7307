#pragma once

#include <kjit/choice.hpp>

#include "output.hpp"

// A result of tuning, as `kjit tune` and `kjit-cache show` print it.
namespace tools {

Json json_of(const kjit::TuningResult& result);

/// A row for each candidate, with its time or why it was dropped.
void print_candidates(const kjit::TuningResult& result);

}  // namespace tools
