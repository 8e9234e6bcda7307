#pragma once

// Tables of small programs, each with the values that C++ gives it.

#include <cstdint>
#include <ostream>
#include <string>
#include <tuple>
#include <vector>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {

struct LanguageCase {
  const char* name;
  /// Defines `k(View<const int> in, View<long> out)`, which one thread runs. `in[i]` is i, which no
  /// compiler can fold.
  const char* source;
  /// The first values of `out`. The rest must stay 0.
  std::vector<std::int64_t> expected;

  friend std::ostream& operator<<(std::ostream& out, const LanguageCase& each) {
    return out << each.name;
  }
};

class LanguageTable : public DeviceTest,
                      public testing::WithParamInterface<std::tuple<LanguageCase, std::string>> {
 public:
  static std::string name_of(const testing::TestParamInfo<ParamType>& each) {
    return std::get<LanguageCase>(each.param).name + ('_' + std::get<std::string>(each.param));
  }

 protected:
  void SetUp() override { use_or_stand_in(std::get<std::string>(GetParam())); }
};

/// Runs each case of a table on every device.
#define LANGUAGE_CASES(Prefix, table)                                             \
  INSTANTIATE_TEST_SUITE_P(                                                       \
      Prefix, LanguageTable,                                                      \
      testing::Combine(testing::ValuesIn(table), testing::Values("cpu", "cuda")), \
      LanguageTable::name_of)

/// A module with only general variants. Where there may be no GPU, NVRTC has accepted it too.
inline kjit::Module general_module(const std::string& source, kjit::CompileOptions options = {}) {
  options.specialize = false;
  return kjit::current_device().is_cpu() ? dialect(source, options)
                                         : kjit::Module::from_dialect(source, options);
}

/// What the kernel `k` writes to its one argument, with a thread for each element.
template <class T>
std::vector<T> written_by(const kjit::Module& module, std::int64_t threads) {
  const kjit::Array<T> out = kjit::zeros<T>(threads);
  module.kernel("k").launch(threads, out);
  return out.to_vector();
}

/// How often `text` occurs in the PTX of the module.
inline int count_in_ptx(const kjit::Module& module, const std::string& text) {
  const Scratch folder;
  module.save(folder / "k.ptx", {kjit::Target("compute_80")});
  const std::string ptx = read_file(folder / "k.ptx");
  int count = 0;
  for (auto at = ptx.find(text); at != std::string::npos; at = ptx.find(text, at + 1)) ++count;
  return count;
}

}  // namespace testing_kjit
