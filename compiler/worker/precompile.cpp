// kjit-precompile HEADER INDEX: writes the two files of a PrecompiledLibrary, while kjit is built.

#include <cstdio>
#include <stdexcept>

#include "compiler/worker/frontend/precompiled.hpp"

int main(int count, char** arguments) try {
  if (count != 3) throw std::invalid_argument("usage: kjit-precompile HEADER INDEX");
  kjit::precompile_library(arguments[1], arguments[2]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
