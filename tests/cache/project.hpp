#pragma once

#include <unistd.h>

#include <iostream>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {

inline constexpr const char* uses_header =
    "#include \"value.h\"\n[[kjit::kernel]] void k(kjit::View<int> out) { out[0] = VALUE; }";

/// A source whose result comes from a nested header, found through the second include folder.
class Project : public Scratch {
 public:
  explicit Project(int value = 1) {
    write("src/k.kj", uses_header);
    write("second/value.h", "#include \"nested/inner.h\"");
    set_value(value);
  }

  std::string set_value(int value) const {
    return write("second/nested/inner.h", "#define VALUE " + std::to_string(value));
  }

  /// Prints the result, then `hit` if it started no worker, else `miss`.
  Words command(const std::string& device = "cpu") const {
    return scenario("run_file", {device, *this / "src/k.kj", *this / "first", *this / "second"});
  }

  /// All that the command prints.
  std::string output(const Environment& changes = {}, const std::string& device = "cpu") const {
    const Finished finished = run(command(device), changes);
    return finished.out + finished.err;
  }
};

/// How many compiles it took to get an empty kernel of that name.
inline int build(const std::string& name) {
  return kjit::Module::from_cuda("__global__ void " + name + "() {}")
      .compile(kjit::Target("sm_80"))
      .compiled;
}

/// The names of the files in a cache that are not entries, its ledger or its tag.
inline Words leftovers_in(const std::filesystem::path& cache) {
  Words names;
  std::error_code missing;
  for (const auto& file : std::filesystem::recursive_directory_iterator(cache, missing)) {
    if (!file.is_directory() && file.path().extension() != ".kjit" &&
        file.path().filename() != "kjit.ledger" && file.path().filename() != "CACHEDIR.TAG")
      names.push_back(file.path().filename());
  }
  return names;
}

}  // namespace testing_kjit
