// printf prints on every device what it prints on the host, or is refused at its line.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>

#include "tests/compiler/language_case.hpp"

namespace testing_kjit {
namespace {

SCENARIO(run_printing_statements) {
  const kjit::DeviceScope scope(kjit::device(arguments.at(0)));
  general_module("[[kjit::kernel]] void k([[maybe_unused]] int one) {" + arguments.at(1) + ";}")
      .kernel("k")
      .launch(1, 1);
  kjit::synchronize();
  return 0;
}

template <class Host>
void expect_hosts_text(const std::string& device, const std::string& statements, Host host) {
  std::string expected;
  host(1, [&](const char* format, auto... values) {
    std::array<char, 512> text{};
    // With no argument at all, compilers warn of a format that is not a literal.
    std::snprintf(text.data(), text.size(), format, values..., 0);
    expected += text.data();
  });
  const Finished printed = run(scenario("run_printing_statements", {device, statements}));
  EXPECT_EQ(printed.status, 0) << printed.err;
  EXPECT_EQ(printed.out, expected);
}

/// Runs the statements in a kernel and on the host. `one` is a 1 that the compilers cannot fold.
#define EXPECT_HOSTS_TEXT(...)                 \
  expect_hosts_text(here().id(), #__VA_ARGS__, \
                    []([[maybe_unused]] int one, auto printf) { __VA_ARGS__; })

ON_EVERY_BACK_END(Printf);

TEST_P(Printf, LongIntegersKeepAllTheirBits) {
  EXPECT_HOSTS_TEXT({
    const long big = 5000000000L * one;
    printf("%d: %zu %s\n", 1, sizeof(long), "bytes");
    printf("%zu %td %jd %s\n", std::size_t(big), std::ptrdiff_t(-big), std::intmax_t(-big), "end");
    printf("%d %lld %d %llu %lx %zX\n", one, -1LL * big, one, ~0ULL, big, std::size_t(big));
  });
}

TEST_P(Printf, ShortIntegersAreNarrowed) {
  EXPECT_HOSTS_TEXT({
    printf("%hhd %hhu %hhx %s\n", 200 * one, -one, 0x1234 * one, "end");
    printf("%hd %hu %ho %s\n", 40000 * one, -one, 0x12345 * one, "end");
  });
}

TEST_P(Printf, AConstantPrecisionMayBeAnArgument) {
  EXPECT_HOSTS_TEXT({
    printf("%.*f %s\n", 2, 1.5, "m");
    printf("%.*f %.*f %.*s %*.*e\n", 0, 2.75 * one, -1, 2.75 * one, 3, "abcdef", 12, 1, 2.75 * one);
  });
}

TEST_P(Printf, AWidthMayComeAtRunTime) {
  EXPECT_HOSTS_TEXT({
    printf("[%*d] [%-*d] [%*d] %s\n", 5 * one, 42, 5 * one, 42, -5 * one, 42, "end");
    printf("[%*d] [%*d] [%0*d]\n", 0, one, -4, one, 4, one);
  });
}

TEST_P(Printf, APercentSignTakesNoArgument) {
  EXPECT_HOSTS_TEXT({
    printf("100%%\n");
    printf("%%d %%s %%%%\n");
    printf("%d%% of %s%%%d\n", 50 * one, "all", one);
  });
}

TEST_P(Printf, CharactersAndStringsArePrintedAsTheyAre) {
  EXPECT_HOSTS_TEXT({
    printf("%c%c [%3c]\n", 'a' + one, '%', 'z');
    printf("%s [%6s] [%-6s] [%.2s] [%s]\n", "50%d", "ab", "ab", "abc", one > 0 ? "yes" : "no");
    printf("%s\n", "alone");
    printf("\"quoted\"\t\\ caf\xc3\xa9\n");
  });
}

TEST_P(Printf, RealNumbersHaveEveryNotation) {
  EXPECT_HOSTS_TEXT({
    const double x = 1234.5678 * one;
    printf("%f %e %E %g %G %lf\n", x, x, x, x, x * 1e20, x);
    printf("%a %A %.2a %d %f\n", x, x, x, one, float(x));
  });
}

TEST_P(Printf, FlagsApply) {
  EXPECT_HOSTS_TEXT({
    printf("[%+d] [% d] [%05d] [%-5d] [%.3d] [%#x] [%#o]\n", one, one, -one, one, one, 255, 8);
    printf("[%+08.2f] [%#.0f] [%-+9.1e] [%#018lx]\n", 1.5 * one, 2.0 * one, 1.5 * one, 255L * one);
  });
}

TEST_P(Printf, AConditionMayChooseTheFormat) {
  EXPECT_HOSTS_TEXT({
    for (int i = 0; i < 3 * one; ++i) {
      printf(i == one ? "%zu is one\n" : "%zu is not\n", std::size_t(i));
      printf(i == 0 ? "none\n" : i == one ? "%hhd\n" : "%d\n", 200 * i);
    }
  });
}

TEST_P(Printf, TakesThirtyTwoValues) {
  EXPECT_HOSTS_TEXT(printf("%d%d%d%d%d%d%d%d %d%d%d%d%d%d%d%d %d%d%d%d%d%d%d%d %d%d%d%d%d%d%d%d\n",
                           1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8,
                           1, 2, 3, 4, 5, 6, 7, one));
}

void expect_refused_printf(const std::string& statement, const std::string& message) {
  const kjit::Module module = kjit::Module::from_dialect(
      "[[kjit::kernel]] void k(int n, double x, int* out, const char* text) {\n"
      "  out[1] = n;\n  " +
      statement + ";\n}");
  for (const char* target : {"cpu", "compute_80"}) {
    try {
      module.compile(kjit::Target(target));
      ADD_FAILURE() << "it compiled for " << target;
    } catch (const kjit::CompileError& error) {
      EXPECT_THAT(error.what(), HasSubstr(message)) << target;
      EXPECT_EQ(error.location().line, 3) << error.what();
    }
  }
}

TEST(PrintfRefuses, StoringACount) {
  expect_refused_printf(R"(printf("ab%n", out))", "no conversion '%n'");
}

TEST(PrintfRefuses, ALongDouble) {
  expect_refused_printf(R"(printf("%Lf", x))", "no conversion '%Lf'");
}

TEST(PrintfRefuses, APrecisionThatComesAtRunTime) {
  expect_refused_printf(R"(printf("%.*f", n, x))", "a precision that is known at compile time");
}

TEST(PrintfRefuses, AFormatThatComesAtRunTime) {
  expect_refused_printf("printf(text, n)", "a format that is known at compile time");
}

TEST(PrintfRefuses, AUseOfItsResult) {
  expect_refused_printf(R"(*out = printf("%d", n))", "what printf returns differs");
}

TEST(PrintfRefuses, TooFewArguments) {
  expect_refused_printf(R"(printf("%d %d", n))", "fewer arguments than its format needs");
}

TEST(PrintfRefuses, AFloatForAnInteger) {
  expect_refused_printf(R"(printf("%d %d", n, float(x)))", "needs an integer as value 2");
}

TEST(PrintfRefuses, MoreThanThirtyTwoValues) {
  std::string format;
  std::string values;
  for (int i = 0; i < 33; ++i) {
    format += "%d";
    values += ", n";
  }
  expect_refused_printf("printf(\"" + format + '"' + values + ')', "at most 32 values");
}

}  // namespace
}  // namespace testing_kjit
