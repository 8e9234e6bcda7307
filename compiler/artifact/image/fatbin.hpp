#pragma once

#include "compiler/artifact/image/image.hpp"

// These throw LoadError or DecodeError.
namespace kjit {

/// The fatbins that lie one after another in `bytes`.
std::vector<std::string_view> split_fatbins(std::string_view bytes);

/// Decompresses and checks the images. The driver gets one of these, never the fatbin.
CodeUnit read_fatbin(std::string_view fatbin);

/// Adds the fatbin's targets to `unit.link_targets`, and decompresses nothing.
void add_outline(CodeUnit& unit, std::string_view fatbin);

}  // namespace kjit
