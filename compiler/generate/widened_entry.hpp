#pragma once

#include "compiler/generate/source_writer.hpp"

// The body of an entry point with Widening. The first `context.staged` threads of the grid each run
// `width` of the launch's threads; each further one runs one, straight on memory.
namespace kjit {

void add_widening_natives(Natives& natives, int rank);

/// Holds the name of each native that such a body uses.
inline constexpr const char* widening_natives = "kjit_lane_state kjit_lanes kjit_thread_id";

std::string widened_body(const SourceWriter& out, const SourceWriter::Entry& entry);

}  // namespace kjit
