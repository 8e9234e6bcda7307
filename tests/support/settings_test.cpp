#include "support/settings.hpp"

#include "kjit/remote_cache.hpp"
#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

TEST(Setting, ASetterWinsOverTheVariableAndThatOverTheDefault) {
  static constexpr kjit::Setting size{"KJIT_TEST_SIZE", kjit::syntax::size, "2K"};
  EXPECT_EQ(size.get(), 2048U);
  ::setenv(size.variable, "3k", 1);
  EXPECT_EQ(size.get(), 3072U);
  size.choose(0);
  EXPECT_EQ(size.get(), 0U);
  size.choose_unless_empty(0);
  EXPECT_EQ(size.get(), 3072U);
  ::unsetenv(size.variable);
}

TEST(Setting, ABadValueCostsOneWarningAndGivesTheSafeOne) {
  static constexpr kjit::Setting flag{"KJIT_TEST_FLAG", kjit::syntax::on_or_off, "0", "1"};
  Words warnings;
  kjit::set_log_sink([&](kjit::LogLevel, std::string_view text) { warnings.emplace_back(text); });
  ::setenv(flag.variable, "\x1bsure", 1);
  EXPECT_TRUE(flag.get());
  EXPECT_TRUE(flag.get());
  ::unsetenv(flag.variable);
  kjit::set_log_sink({});
  EXPECT_THAT(warnings, ElementsAre("KJIT_TEST_FLAG is '\\x1bsure'; write 1 or 0. It counts as 1"));
}

TEST(Settings, TheRemotesDefaultsAreThoseOfItsStruct) {
  const kjit::RemoteCache remote;
  EXPECT_EQ(kjit::settings::remote_prefix.default_value(), remote.prefix);
  EXPECT_EQ(kjit::settings::remote_expiry.default_value(), remote.expiry);
  EXPECT_EQ(kjit::settings::remote_timeout.default_value(), remote.timeout);
}

}  // namespace
}  // namespace testing_kjit
