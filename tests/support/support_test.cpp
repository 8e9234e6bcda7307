#include <sys/stat.h>

#include "support/build_id.hpp"
#include "support/file.hpp"
#include "support/log.hpp"
#include "support/rooted_path.hpp"
#include "support/source_text.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"
#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

using namespace std::string_literals;

TEST(Hash, IsXxh3With128Bits) {
  EXPECT_EQ(kjit::hash_bytes("").hex(), "99aa06d3014798d86001c324468d497f");
}

TEST(Hash, FramesEachField) {
  EXPECT_NE(kjit::hash_fields("ab"s, "c"s), kjit::hash_fields("a"s, "bc"s));
  EXPECT_NE(kjit::hash_fields(Words{"a"}, Words{}), kjit::hash_fields(Words{}, Words{"a"}));
}

TEST(Encoding, RoundTripsAndRefusesEveryTruncation) {
  using Value = std::map<std::string, std::optional<std::vector<int>>>;
  const Value value = {{"a", std::nullopt}, {"b", {{1, -2}}}};
  const std::string bytes = kjit::encode(value);
  EXPECT_EQ(kjit::decode<Value>(bytes), value);
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(kjit::decode<Value>(bytes.substr(0, size)), kjit::DecodeError);
  EXPECT_THROW(kjit::decode<Value>(bytes + "x"), kjit::DecodeError);
}

TEST(Text, SourceLosesItsMarkAndGetsLineFeeds) {
  EXPECT_EQ(kjit::normalise_source("\xef\xbb\xbfx\r\ny\rz\n"), "x\ny\nz\n");
  EXPECT_EQ(kjit::normalise_source("\xff\xfex\0\xe9\0\r\0\n\0"s), "xé\n");
  EXPECT_EQ(kjit::normalise_source("\xfe\xff\0x"s), "x");
}

TEST(File, APipeIsRefusedWithoutBlocking) {
  const Scratch folder;
  ASSERT_EQ(::mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_REFUSED(FileError, "not a regular file", kjit::read_if_present(folder / "pipe"));
  EXPECT_EQ(kjit::read_if_present(folder / "missing"), std::nullopt);
  EXPECT_EQ(kjit::read_if_present(folder.path()), std::nullopt);
}

TEST(File, AFailedPublishLeavesNothingBehind) {
  const Scratch folder;
  folder.write("taken/file", "");
  EXPECT_THROW(kjit::publish_file(folder / "taken", "bytes", {0600}), kjit::FileError);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(BuildId, ComesFromTheNoteOrElseTheContent) {
  const Scratch folder;
  const std::string self = read_file("/proc/self/exe");
  EXPECT_EQ(kjit::build_id(folder.write("padded", self + "more")),
            kjit::build_id("/proc/self/exe"));
  EXPECT_NE(kjit::build_id(folder.write("a", "a")), kjit::build_id(folder.write("b", "b")));
}

TEST(RootedPath, MatchesWholeFolderNames) {
  const kjit::Roots roots = {"", "/p/inc", "/p"};
  EXPECT_EQ(kjit::to_rooted(roots, "/p/inc/a.h"), (kjit::RootedPath{1, "a.h"}));
  EXPECT_EQ(kjit::to_rooted(roots, "/p/include/a.h"), (kjit::RootedPath{2, "include/a.h"}));
  EXPECT_EQ(kjit::to_rooted(roots, "/q/a.h"), (kjit::RootedPath{-1, "/q/a.h"}));
}

TEST(Threads, TheFirstFailureIsRethrownAfterAllHaveRun) {
  std::vector<int> ran(20);
  EXPECT_REFUSED(Error, "task 3", kjit::for_each_index(ran.size(), 4, [&](std::size_t i) {
                   ran[i] = 1;
                   if (i % 4 == 3) throw kjit::Error("task " + std::to_string(i));
                 }));
  EXPECT_THAT(ran, Each(1));
}

TEST(Log, TheSinkGetsWhatReachesTheLevel) {
  Words messages;
  kjit::set_log_sink(
      [&](kjit::LogLevel, std::string_view message) { messages.emplace_back(message); });
  kjit::set_log_level(kjit::LogLevel::warning);
  kjit::log(kjit::LogLevel::info, "quiet");
  kjit::log(kjit::LogLevel::warning, "{} {}", "{loud}", 1);
  kjit::set_log_sink({});
  EXPECT_THAT(messages, ElementsAre("{loud} 1"));
}

}  // namespace
}  // namespace testing_kjit
