#pragma once

#include <string>

// What `kjit-cache` does once its command line is parsed.
namespace tools {

struct CacheArguments {
  std::string directory;
  bool json = false;
};

void list(const CacheArguments& arguments);
void clear(const CacheArguments& arguments);

}  // namespace tools
