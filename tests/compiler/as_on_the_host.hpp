#pragma once

// Checks the kernel library against the host's, by running one text on both.

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {

/// Macros that users often define must not break a header.
inline kjit::Module library_module(const std::vector<std::string>& headers, const std::string& text,
                                   kjit::CompileOptions options = {}) {
  std::string source = "#define N 1\n#define T 2\n#define C 3\n#define x 4\n";
  for (const std::string& header : headers) source += "#include <" + header + ">\n";
  source += "#undef N\n#undef T\n#undef C\n#undef x\n";
  options.specialize = false;
  return kjit::Module::from_dialect(source + text, options);
}

/// Runs the statements, which `put` numbers, in a kernel and on the host. `one` is a 1 that the
/// compilers cannot fold.
template <class Host>
void expect_agreement(const std::vector<std::string>& headers, double tolerance,
                      const std::string& statements, Host host,
                      const kjit::CompileOptions& options = {}) {
  std::vector<double> expected;
  host(1, [&](auto... values) { (expected.push_back(static_cast<double>(values)), ...); });
  const kjit::Module module = library_module(headers, R"(
    [[kjit::kernel]] void k([[maybe_unused]] int one, kjit::View<double> out) {
      double* next = &out[0];
      auto put = [&](auto... values) { ((*next++ = double(values)), ...); };
      )" + statements + ";}",
                                             options);
  module.compile(kjit::Target("compute_80"));
  const kjit::Array<double> out = kjit::zeros<double>(expected.size());
  module.kernel("k").launch(1, 1, out);
  const std::vector<double> got = out.to_vector();
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (got[i] == expected[i]) continue;
    EXPECT_NEAR(got[i], expected[i], tolerance * std::max(1.0, std::abs(expected[i])))
        << "value " << i;
  }
}

#define EXPECT_AS_ON_THE_HOST(headers, tolerance, ...) \
  expect_agreement(headers, tolerance, #__VA_ARGS__,   \
                   []([[maybe_unused]] int one, auto put) { __VA_ARGS__; })

using Headers = std::vector<std::string>;

}  // namespace testing_kjit
