#include "tests/harness/process.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <memory>
#include <sstream>
#include <thread>

#include "support/spawn.hpp"

namespace testing_kjit {
namespace {

/// A process's state and its parent; {0, 0} if it is gone.
std::pair<char, pid_t> status_of(const std::string& pid) {
  std::string line;
  std::getline(std::ifstream("/proc/" + pid + "/stat"), line);
  std::pair<char, pid_t> status{};
  std::istringstream(line.substr(line.rfind(')') + 1)) >> status.first >> status.second;
  return status;
}

}  // namespace

Process::Process(Words command, const Environment& changes, std::optional<int> input) {
  Words environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!changes.contains(text.substr(0, text.find('=')))) environment.push_back(text);
  }
  for (const auto& [name, value] : changes) {
    if (value) environment.push_back(name + '=' + *value);
  }
  const auto open = [&](const char* name) {
    return std::unique_ptr<FILE, int (*)(FILE*)>(std::fopen((output_ / name).c_str(), "we"),
                                                 [](FILE* file) { return std::fclose(file); });
  };
  const auto out = open("out");
  const auto err = open("err");
  if (!out || !err) throw std::system_error(errno, std::generic_category(), output_.path());
  kjit::Command child{std::move(command),
                      environment,
                      {{STDOUT_FILENO, ::fileno(out.get())}, {STDERR_FILENO, ::fileno(err.get())}}};
  if (input) child.descriptors[STDIN_FILENO] = *input;
  pid_ = kjit::spawn(std::move(child));
}

Process::~Process() {
  if (pid_ <= 0) return;
  ::kill(pid_, SIGKILL);
  kjit::wait_for(pid_);
}

Finished Process::wait() {
  const int status = kjit::wait_for(pid_).value();
  pid_ = -1;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), out_so_far(),
          read_file(output_ / "err")};
}

Words scenario(const std::string& name, const Words& arguments) {
  Words command = {std::filesystem::canonical("/proc/self/exe"), "--scenario", name};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

std::map<std::string, Scenario>& scenarios() {
  static std::map<std::string, Scenario> all;
  return all;
}

std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (std::isdigit(name[0]) != 0 && status_of(name).second == parent)
      children.push_back(std::stoi(name));
  }
  return children;
}

bool is_running(pid_t pid) {
  const char state = status_of(std::to_string(pid)).first;
  return state != 0 && state != 'Z';
}

bool eventually(const std::function<bool()>& condition) {
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > give_up) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

}  // namespace testing_kjit
