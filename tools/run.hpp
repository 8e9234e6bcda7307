#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands.hpp"

namespace tools {

struct RunArguments {
  SourceArguments source;
  std::string kernel;
  std::vector<std::string> words;
  std::optional<std::string> device;
  std::optional<std::string> extent;
  std::optional<std::string> grid;
  std::string block;
  std::string shared_bytes = "0";
  std::vector<std::string> saves;
  int repeat = 0;
  bool json = false;
  bool watches = false;
};

/// `kjit run`. It leaves the module that it opened in `module`, also when it throws. Throws
/// UsageError for wrong usage.
void run(const RunArguments& arguments, kjit::Module& module);

}  // namespace tools
