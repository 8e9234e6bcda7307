#pragma once

// Many binaries as one Zstandard frame. Each kernel, variant and target has its own copy of the
// constant tables that it reads, and a frame that spans them all holds such a table once.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kjit {

/// The same parts give the same bytes, with one version of Zstandard.
std::string compress_together(const std::vector<std::string_view>& parts);

/// Throws DecodeError unless `frame` holds exactly parts of these sizes. Memory is taken as the
/// bytes arrive, so a size that is only claimed costs none.
std::vector<std::string> decompress_together(std::string_view frame,
                                             const std::vector<std::uint64_t>& sizes);

}  // namespace kjit
