#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "tests/harness/process.hpp"

int main(int argc, char** argv) try {
  const testing_kjit::Words words(argv + 1, argv + argc);
  if (words.size() >= 2 && words[0] == "--scenario") {
    return testing_kjit::scenarios().at(words[1])({words.begin() + 2, words.end()});
  }
  const testing_kjit::Scratch cache;  // Tests never touch the user's own.
  ::setenv("KJIT_CACHE_DIR", cache.path().c_str(), 1);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
