#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <atomic>
#include <deque>
#include <future>
#include <thread>

#include "tests/cache/project.hpp"
#include "tests/cache/redis_server.hpp"

namespace testing_kjit {
namespace {

using testing::StartsWith;

constexpr const char* secret = "the-shared-secret";

/// Stays in the middle of compiling `k` for ever.
SCENARIO(hold_the_lease) {
  build("other");
  kjit::set_log_level(kjit::LogLevel::info);
  kjit::set_log_sink([](kjit::LogLevel, std::string_view) {
    std::cout << "holding" << std::flush;
    for (;;) ::pause();
  });
  return build("k");
}

std::size_t warnings_in(const std::string& text) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find("warning", at)) != std::string::npos; ++at) ++count;
  return count;
}

class Remote : public testing::Test {
 protected:
  ~Remote() override { kjit::Cache::set_remote(std::nullopt); }

  /// That of a machine with an empty cache of its own. The tests' own load is no slow server.
  Environment machine(Environment changes = {}) {
    changes.insert({{"KJIT_CACHE_DIR", caches / std::to_string(machines++)},
                    {"KJIT_REMOTE", server.url()},
                    {"KJIT_REMOTE_SECRET", secret},
                    {"KJIT_REMOTE_TIMEOUT", "60"}});
    return changes;
  }

  std::string on_new_machine(const Environment& changes = {}) {
    return project.output(machine(changes));
  }

  void expect_one_warning(const std::string& text, const Environment& changes = {}) {
    const std::string output = on_new_machine(changes);
    EXPECT_THAT(output, AllOf(StartsWith("1 miss"), HasSubstr(text), Not(HasSubstr(secret)),
                              Not(HasSubstr("hunter"))));
    EXPECT_EQ(warnings_in(output), 1U) << output;
  }

  void start_cluster() {
    for (int i = 0; i < 32; ++i) cluster.emplace_back(scenario("count_builds", {"k"}), machine());
  }

  /// Returns once each of the cluster's machines has found the lease taken.
  void start_cluster_behind(Process& holder) {
    ASSERT_TRUE(eventually([&] { return holder.out_so_far() == "holding"; }));
    start_cluster();
    ASSERT_TRUE(eventually(
        [&] { return server.ask({"INFO"}).find("connected_clients:34") != std::string::npos; }));
  }

  int builds_in_cluster(std::size_t warnings_each) {
    int builds = 0;
    for (Process& process : cluster) {
      const Finished finished = process.wait();
      EXPECT_EQ(warnings_in(finished.err), warnings_each) << finished.err;
      builds += std::stoi(finished.out);
    }
    return builds;
  }

  RedisServer server;
  Project project;
  Scratch caches;
  int machines = 0;
  std::deque<Process> cluster;
};

TEST_F(Remote, ACompileFillsBothTiersAndAHitFillsTheLocalOne) {
  Environment first = machine();
  Environment second = machine();
  EXPECT_EQ(project.output(first), "1 miss");
  EXPECT_EQ(project.output(second), "1 hit");
  EXPECT_EQ(server.ask({"KEYS", "*lease*"}), "\n");
  server.kill();
  EXPECT_EQ(project.output(first), "1 hit");
  EXPECT_EQ(project.output(second), "1 hit");
}

TEST_F(Remote, HeadersAreExactAcrossFolders) {
  EXPECT_EQ(on_new_machine(), "1 miss");
  EXPECT_EQ(Project(1).output(machine()), "1 hit");
  EXPECT_EQ(Project(2).output(machine()), "2 miss");
  const Project shadowed;
  shadowed.write("first/value.h", "#define VALUE 3");
  EXPECT_EQ(shadowed.output(machine()), "3 miss");
  EXPECT_EQ(Project(2).output(machine()), "2 hit");
  EXPECT_EQ(on_new_machine(), "1 hit");
}

TEST_F(Remote, KeysHaveThePrefixAndTheExpiry) {
  EXPECT_EQ(on_new_machine({{"KJIT_REMOTE_PREFIX", "team a/"}, {"KJIT_REMOTE_EXPIRY", "5000"}}),
            "1 miss");
  server.for_each_key(
      "assert(k:find('^team a/') and redis.call('TTL', k) > 4000 and redis.call('TTL', k) <= "
      "5000)");
  EXPECT_EQ(on_new_machine({{"KJIT_REMOTE_PREFIX", "team a/"}, {"KJIT_REMOTE_EXPIRY", "9000"}}),
            "1 hit");
  server.for_each_key("assert(redis.call('TTL', k) > 8000)");
  EXPECT_EQ(on_new_machine({{"KJIT_REMOTE_EXPIRY", "0"}}), "1 miss");
  server.for_each_key("assert(k:find('^team a/') or redis.call('TTL', k) == -1)");
  EXPECT_EQ(on_new_machine({{"KJIT_REMOTE", server.url() + "/2"}}), "1 miss");
}

TEST_F(Remote, ReadOnlyWritesNothingAndSuitsAUserWhoCannot) {
  const Environment reader = {{"KJIT_REMOTE_READONLY", "1"},
                              {"KJIT_REMOTE", server.url("reader:hunter%402@")}};
  ASSERT_EQ(server.ask({"ACL", "SETUSER", "reader", "on", ">hunter@2", "~kjit:*", "+get", "+pttl"}),
            "OK\n");
  EXPECT_EQ(on_new_machine(reader), "1 miss");
  EXPECT_EQ(server.ask({"DBSIZE"}), "0\n");
  EXPECT_EQ(on_new_machine(), "1 miss");
  EXPECT_EQ(on_new_machine(reader), "1 hit");
}

TEST_F(Remote, APasswordWorksAndIsNeverShown) {
  ASSERT_EQ(server.ask({"CONFIG", "SET", "requirepass", "hunter/2"}), "OK\n");
  expect_one_warning("needs a password");
  expect_one_warning("refused the user or the password",
                     {{"KJIT_REMOTE", server.url(":hunter3@")}});
  for (const char* url : {"redis://:hunter2", "http://u:hunter2@127.0.0.1", "redis://u:hunter2@",
                          "redis://:hunter2@127.0.0.1:0", "rediss://:hunter2@127.0.0.1",
                          "redis://127.0.0.1:1/hunter2", "redis://hunter2?"})
    expect_one_warning("the remote cache's URL", {{"KJIT_REMOTE", url}});
  const Environment right = {{"KJIT_REMOTE", server.url(":hunter/2@")}};
  EXPECT_EQ(on_new_machine(right), "1 miss");
  Environment talkative = machine(right);
  talkative["KJIT_LOG"] = "debug";
  EXPECT_THAT(project.output(talkative),
              AllOf(StartsWith("1 hit"), HasSubstr("from the remote cache"),
                    Not(HasSubstr("hunter")), Not(HasSubstr(secret))));
  EXPECT_THAT(run({built("bin/kjit"), "info"}, talkative).out,
              HasSubstr("remote  " + server.url() + " (signed)"));
}

TEST_F(Remote, RunningWithoutASecretMustBeChosen) {
  expect_one_warning("needs a secret", {{"KJIT_REMOTE_SECRET", std::nullopt}});
  EXPECT_EQ(server.ask({"DBSIZE"}), "0\n");
  EXPECT_REFUSED(ArgumentError, "needs a secret", kjit::Cache::set_remote({{.url = server.url()}}));
  const Environment trusting = {{"KJIT_REMOTE_SECRET", std::nullopt},
                                {"KJIT_REMOTE_UNSIGNED", "1"}};
  EXPECT_EQ(on_new_machine(trusting), "1 miss");
  EXPECT_EQ(on_new_machine(trusting), "1 hit");
  expect_one_warning("not signed with this secret");
  expect_one_warning("not signed with this secret", {{"KJIT_REMOTE_SECRET", "another"}});
}

TEST_F(Remote, ADamagedOrMisplacedEntryIsNotRunAndIsReplaced) {
  EXPECT_EQ(on_new_machine(), "1 miss");
  const char* rotate =
      "local v = redis.call('GET', k) redis.call('SET', k, redis.call('GET', 'last') or 'x') "
      "redis.call('SET', 'last', v)";
  for (const char* damage :
       {"redis.call('SETRANGE', k, 150, 'flipped')", "redis.call('SET', k, '')",
        "redis.call('SET', k, redis.call('GET', k):sub(1, -2))",
        "redis.call('DEL', k) redis.call('LPUSH', k, 'list')", rotate}) {
    server.for_each_key(damage);
    expect_one_warning("compiling locally");
    EXPECT_EQ(on_new_machine(), "1 hit") << damage;
  }
}

TEST_F(Remote, AFullServerStillServesHits) {
  EXPECT_EQ(Project(2).output(machine()), "2 miss");
  ASSERT_EQ(server.ask({"CONFIG", "SET", "maxmemory", "1"}), "OK\n");
  expect_one_warning("is full");
  EXPECT_THAT(Project(2).output(machine()), StartsWith("2 hit"));
}

TEST_F(Remote, AServerThatIsStoppedOrDownIsTriedOnce) {
  server.signal(SIGSTOP);
  expect_one_warning("did not answer in time", {{"KJIT_REMOTE_TIMEOUT", "1"}});
  server.signal(SIGCONT);
  server.kill();
  expect_one_warning("Connection refused");

  const Listener silent;
  expect_one_warning(
      "did not answer in time",
      {{"KJIT_REMOTE_TIMEOUT", "1"}, {"KJIT_REMOTE", "redis://127.0.0.1:" + silent.port()}});
  ::fcntl(silent.socket(), F_SETFL, O_NONBLOCK);
  EXPECT_EQ(::close(::accept(silent.socket(), nullptr, nullptr)), 0);
  EXPECT_LT(::accept(silent.socket(), nullptr, nullptr), 0);
}

TEST_F(Remote, AServerThatTricklesOrTalksNonsenseCostsOneWarning) {
  for (const std::string_view opening :
       {"$100000\r\n", "HTTP/1.1 400\r\n", "*2000000000\r\n", ""}) {
    const Listener listener;
    const std::jthread mock([&] {
      const int client = ::accept(listener.socket(), nullptr, nullptr);
      for (std::string_view bytes = opening;
           ::send(client, bytes.data(), bytes.size(), MSG_NOSIGNAL) > 0; bytes = "x")
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
      ::close(client);
    });
    expect_one_warning("cannot be used", {{"KJIT_REMOTE_TIMEOUT", "0.5"},
                                          {"KJIT_REMOTE", "redis://127.0.0.1:" + listener.port()}});
  }
}

TEST_F(Remote, DelaysThatAreEachInTimeAddUp) {
  const Listener listener;
  int replies = 0;
  std::jthread mock([&] {
    const int client = ::accept(listener.socket(), nullptr, nullptr);
    for (std::array<char, 4096> request{}; ::recv(client, request.data(), request.size(), 0) > 0;
         ++replies) {
      std::this_thread::sleep_for(std::chrono::milliseconds(45));
      ::send(client, "$-1\r\n", 5, MSG_NOSIGNAL);
    }
    ::close(client);
  });
  expect_one_warning(
      "did not answer in time",
      {{"KJIT_REMOTE_TIMEOUT", "1"}, {"KJIT_REMOTE", "redis://127.0.0.1:" + listener.port()}});
  mock.join();
  EXPECT_LE(replies, 30);
}

TEST_F(Remote, NobodyQueuesBehindACompileThatHasFailed) {
  project.write("second/value.h", "#error wrong");
  EXPECT_THAT(on_new_machine(), HasSubstr("wrong"));
  server.for_each_key(
      "assert(redis.call('GET', k) == 'no result') redis.call('EXPIRE', k, 100000)");
  ASSERT_EQ(server.ask({"DBSIZE"}), "1\n");
  EXPECT_THAT(on_new_machine({{"KJIT_LOG", "info"}}),
              AllOf(HasSubstr("wrong"), Not(HasSubstr("gave up"))));
}

TEST_F(Remote, AProgramFindsTheServerAgainOnceItIsBack) {
  const FreshCache cache;
  kjit::Cache::set_remote(
      {{.url = server.url(), .secret = secret, .timeout = std::chrono::milliseconds(200)}});
  server.kill();
  EXPECT_EQ(build("while_away"), 1);
  EXPECT_FALSE(kjit::installation().remote.found);
  server.start();
  int serial = 0;
  EXPECT_TRUE(eventually([&] {
    build("k" + std::to_string(serial++));
    return server.ask({"DBSIZE"}) != "0\n";
  }));
}

TEST_F(Remote, ThirtyTwoMachinesCompileOnce) {
  start_cluster();
  EXPECT_EQ(builds_in_cluster(0), 1);
}

TEST_F(Remote, ThirtyTwoMachinesCompileOnceWhenTheFirstIsKilled) {
  {
    Process holder(scenario("hold_the_lease"), machine());
    start_cluster_behind(holder);
    // Its lease is renewed for as long as it lives.
    server.ask({"CONFIG", "RESETSTAT"});
    ASSERT_TRUE(eventually([&] {
      return server.ask({"INFO", "commandstats"}).find("cmdstat_pexpire") != std::string::npos;
    }));
    for (Process& process : cluster) EXPECT_EQ(process.out_so_far(), "");
  }
  EXPECT_EQ(builds_in_cluster(0), 1);
}

TEST_F(Remote, ThirtyTwoMachinesAllFinishWhenTheServerDiesMidway) {
  Process holder(scenario("hold_the_lease"), machine());
  start_cluster_behind(holder);
  server.kill();
  EXPECT_EQ(builds_in_cluster(1), 32);  // Nothing else links them.
}

TEST_F(Remote, ThirtyTwoMachinesCompileOnceWhenTheServerPausesMidway) {
  {
    Process holder(scenario("hold_the_lease"), machine());
    start_cluster_behind(holder);
    server.signal(SIGSTOP);
  }
  server.signal(SIGCONT);
  EXPECT_EQ(builds_in_cluster(0), 1);
}

TEST_F(Remote, TheWaitForALeaseIsBounded) {
  const Process holder(scenario("hold_the_lease"), machine());
  ASSERT_TRUE(eventually([&] { return holder.out_so_far() == "holding"; }));
  EXPECT_EQ(run(scenario("count_builds", {"k"}), machine({{"KJIT_CACHE_WAIT", "0.2"}})).out, "1");
}

TEST_F(Remote, TheCommandsThatTheManualListsAreEnough) {
  ASSERT_EQ(server.ask({"ACL", "SETUSER", "kjit", "on", ">hunter", "~kjit:*", "+get", "+pttl",
                        "+set", "+del", "+expire", "+pexpire"}),
            "OK\n");
  const Environment login = {{"KJIT_REMOTE", server.url("kjit:hunter@") + "/2"}};
  expect_one_warning("refused SELECT 2 with NOPERM", login);
  ASSERT_EQ(server.ask({"ACL", "SETUSER", "kjit", "+select"}), "OK\n");
  EXPECT_EQ(on_new_machine(login), "1 miss");
  EXPECT_EQ(on_new_machine(login), "1 hit");
  EXPECT_EQ(server.ask({"-n", "2", "KEYS", "*lease*"}), "\n");
}

TEST_F(Remote, AServerAtItsLimitOfClientsIsNotTakenForAWrongPassword) {
  const Process holder(scenario("hold_the_lease"), machine());
  ASSERT_TRUE(eventually([&] { return holder.out_so_far() == "holding"; }));
  ASSERT_EQ(server.ask({"CONFIG", "SET", "maxclients", "1"}), "OK\n");
  expect_one_warning("limit of clients");
  expect_one_warning("limit of clients", {{"KJIT_REMOTE", server.url(":hunter@")}});
}

SCENARIO(build_large_then_small) {
  kjit::Module::from_cuda("__global__ void large() {} //" + std::string(2 << 20, 'x'))
      .compile(kjit::Target("sm_80"));
  return build("k");
}

TEST_F(Remote, AnEntryThatIsTooLargeCostsOnlyItself) {
  ASSERT_EQ(server.ask({"CONFIG", "SET", "proto-max-bulk-len", "1mb"}), "OK\n");
  EXPECT_THAT(run(scenario("build_large_then_small"), machine()).err,
              HasSubstr("proto-max-bulk-len"));
  EXPECT_EQ(run(scenario("count_builds", {"k"}), machine()).out, "0");
}

TEST_F(Remote, ALeaseThatHasPassedToAnotherIsNotRenewed) {
  const Process holder(scenario("hold_the_lease"), machine());
  ASSERT_TRUE(eventually([&] { return holder.out_so_far() == "holding"; }));
  const std::string lines = server.ask({"KEYS", "*lease*"});
  const std::string lease = lines.substr(0, lines.find('\n'));
  ASSERT_EQ(server.ask({"SET", lease, "another", "XX"}), "OK\n");
  server.ask({"CONFIG", "RESETSTAT"});
  ASSERT_TRUE(eventually([&] {
    return server.ask({"INFO", "commandstats"}).find("cmdstat_eval") != std::string::npos;
  }));
  EXPECT_EQ(server.ask({"PTTL", lease}), "-1\n");
}

int sockets_above_the_standard_streams() {
  int count = 0;
  for (int number = 3; number < 100; ++number) {
    struct stat status{};
    count += ::fstat(number, &status) == 0 && S_ISSOCK(status.st_mode) ? 1 : 0;
  }
  return count;
}

/// Forks while another thread holds a module's lock, its job's locks and its lease.
SCENARIO(fork_beside_a_holder) {
  build("other");
  static const pid_t parent = ::getpid();
  static std::atomic<bool> is_holding = false;
  static std::atomic<bool> may_go_on = false;
  kjit::set_log_level(kjit::LogLevel::info);
  kjit::set_log_sink([](kjit::LogLevel, std::string_view) {
    is_holding = true;
    if (::getpid() == parent) eventually([] { return may_go_on.load(); });
  });
  const auto module = kjit::Module::from_dialect("[[kjit::kernel]] void k(int* y) { *y = 7; }");
  auto compile = module.compile_async(kjit::Target("cpu"));
  eventually([] { return is_holding.load(); });
  std::cout << sockets_above_the_standard_streams() << std::flush;
  const pid_t child = ::fork();
  if (child == 0) {
    std::cout << sockets_above_the_standard_streams() << std::flush;
    kjit::set_device(kjit::device("cpu"));
    std::cout << result_of(module) << std::flush;
    ::_exit(0);
  }
  ::waitpid(child, nullptr, 0);
  may_go_on = true;
  compile.get();
  std::cout << build("later");
  return 0;
}

TEST_F(Remote, AForkedChildHasNoneOfItsParentsSocketsAndFinishesItsModule) {
  const Finished finished =
      run(scenario("fork_beside_a_holder"), machine({{"KJIT_CACHE_WAIT", "0.1"}}));
  EXPECT_EQ(finished.out + finished.err, "2071");
}

SCENARIO(compile_with_no_standard_streams) {
  for (int number = 0; number < 3; ++number) ::close(number);
  std::atomic<bool> was_taken = false;
  {
    const std::jthread printer([&](const std::stop_token& stop) {
      for (int number = 0; !stop.stop_requested(); number = (number + 1) % 3) {
        // A system call, so that ThreadSanitizer allows it on a descriptor that is being opened.
        if (::syscall(SYS_write, number, "x", 1) >= 0 || errno != EBADF) was_taken = true;
      }
    });
    for (int i = 0; i < 10; ++i) build("k" + std::to_string(i));
  }
  for (int number = 0; number < 3; ++number) was_taken = was_taken || ::fcntl(number, F_GETFD) >= 0;
  ::_exit(was_taken ? 3 : 0);
}

TEST_F(Remote, NothingThatIsPrintedToAClosedStreamReachesAFileOrASocket) {
  EXPECT_EQ(run(scenario("compile_with_no_standard_streams"), machine()).status, 0);
  EXPECT_EQ(run(scenario("count_builds", {"k9"}), machine()).out, "0");
}

}  // namespace
}  // namespace testing_kjit
