#pragma once

// What a device answers, and how that is recorded: exact answers as a hash, and approximate ones as
// a sample of their values. To record them again, on an H100 or an H200:
//
//   kjit-tests --scenario record_instructions > tests/fixtures/gpu-answers/instructions.txt
//   kjit-tests --scenario record_textures > tests/fixtures/gpu-answers/textures.txt

#include <cmath>
#include <map>
#include <sstream>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit::ptx {

struct Answer {
  std::string name;
  std::vector<std::uint64_t> bits;
  /// Empty for an exact answer.
  std::vector<double> values{};
  double relative = 0;
  double absolute = 0;

  std::vector<double> sample() const {
    std::vector<double> some;
    for (std::size_t i = 0; i < values.size(); i += (values.size() / 200) | 1)
      some.push_back(values[i]);
    return some;
  }

  std::string recorded() const {
    std::ostringstream text;
    text.precision(relative != 0 && relative < 0x1p-24 ? 17 : 9);
    for (const double value : sample()) text << value << ' ';
    std::uint64_t hash = 0;
    for (const std::uint64_t each : bits)
      hash = std::rotl((hash ^ each) * 0x9e37'79b9'7f4a'7c15, 29);
    if (values.empty()) text << std::hex << hash;
    return text.str();
  }

  bool is_close(double value, double wanted) const {
    return value == wanted || (std::isnan(value) && std::isnan(wanted)) ||
           (std::isfinite(wanted) &&
            std::abs(value - wanted) <= absolute + ((relative + 1e-8) * std::abs(wanted)));
  }
};

/// With `in_full`, every value is printed, for finding out where two devices differ.
inline void print_record(const std::vector<Answer>& answers, bool in_full) {
  for (const Answer& answer : answers) {
    std::cout << answer.name << '\t' << (in_full ? "" : answer.recorded()) << std::hex;
    for (std::size_t i = 0; in_full && i < answer.bits.size(); ++i)
      std::cout << answer.bits[i] << ' ';
    std::cout << '\n';
  }
}

inline void expect_as_recorded(const std::vector<Answer>& answers, const std::string& file) {
  std::map<std::string, std::string> record;
  std::istringstream lines(read_file(built("share/fixtures/gpu-answers/" + file)));
  for (std::string name; std::getline(lines, name, '\t');) std::getline(lines, record[name]);
  ASSERT_FALSE(answers.empty());
  for (const Answer& answer : answers) {
    ASSERT_TRUE(record.contains(answer.name)) << answer.name;
    if (answer.values.empty()) {
      EXPECT_EQ(answer.recorded(), record[answer.name]) << answer.name;
    }
    std::istringstream words(record[answer.name]);
    for (const double value : answer.sample()) {
      std::string word;
      ASSERT_TRUE(words >> word) << answer.name;
      if (answer.is_close(value, std::strtod(word.c_str(), nullptr))) continue;
      ADD_FAILURE() << answer.name << " gives " << value << ", and a GPU " << word;
      break;
    }
  }
}

}  // namespace testing_kjit::ptx
