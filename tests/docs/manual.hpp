#pragma once

// What the manual's code blocks are compiled with; see extract.cmake.

#include <gtest/gtest.h>

#include <kjit/kjit.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "tests/harness/process.hpp"
#include "tests/harness/tile_module.hpp"

namespace testing_kjit::manual {

/// The names that a block of statements may use without declaring them.
struct Given {
  std::string text;
  int n, rows, cols, height, width;
  kjit::Device gpu;
  kjit::Stream stream;
  kjit::Array<float> x, y, in, out, src, dst, pixels;
  kjit::CudaArray other;
  kjit::Module module;
  kjit::Kernel kernel;
  kjit::Grid grid;
  std::span<const std::byte> (*filters)();
};

/// Runs a program in a process of its own, and returns what it printed.
inline std::string expect_success(const std::string& program) {
  const Finished finished = run(scenario(program));
  EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
  return finished.out;
}

using Factory = kjit::Module (*)(std::string_view, const kjit::CompileOptions&);

inline void expect_kernels(Factory factory, const std::string& page, std::size_t line,
                           const std::vector<std::string>& instantiations,
                           const std::string& code) {
  if (code.find("__tile_global__") != std::string::npos && !toolkit_has_tiles())
    GTEST_SKIP() << "the toolkit is older than CUDA 13.3";
  // Empty lines in front make an error's line the page's.
  const kjit::Module module =
      factory(std::string(line - 1, '\n') + code,
              {.name_expressions = instantiations, .specialize = false, .name = page});
  EXPECT_FALSE(module.compile(kjit::Target("sm_90")).kernels.empty());
  if (module.runs_on_cpu()) {
    EXPECT_FALSE(module.compile(kjit::Target("cpu")).kernels.empty());
  }
}

}  // namespace testing_kjit::manual
