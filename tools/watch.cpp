// It polls, as the system's notifications miss edits on network and container mounts.

#include "watch.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <set>
#include <thread>

#include "output.hpp"
#include "run_inputs.hpp"

namespace tools {
namespace {

namespace fs = std::filesystem;
using Times = std::map<fs::path, fs::file_time_type>;

fs::file_time_type time_of(const fs::path& path) {
  std::error_code gone;
  return fs::last_write_time(path, gone);
}

Times now_of(Times times) {
  for (auto& [path, time] : times) time = time_of(path);
  return times;
}

/// Until they have changed, and then stayed the same for a moment: a save takes several steps.
void await_change(const Times& seen) {
  for (Times before = seen;;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    const Times now = now_of(seen);
    if (now != seen && now == before) return;
    before = now;
  }
}

/// A compile that fails does not say what it read, or looked for.
std::set<fs::path> headers_and_folders_under(const std::vector<fs::path>& folders) {
  constexpr int most_visited = 5000;
  const std::set<fs::path> extensions = {".h",  ".hh", ".hpp", ".hxx", ".cuh",
                                         ".cu", ".kj", ".inc", ".inl"};
  std::set<fs::path> found(folders.begin(), folders.end());
  for (const fs::path& folder : folders) {
    std::error_code ignored;
    fs::recursive_directory_iterator each(folder, fs::directory_options::skip_permission_denied,
                                          ignored);
    for (int visited = 0; each != fs::end(each) && visited < most_visited;
         ++visited, each.increment(ignored)) {
      if (each->path().filename().string().starts_with('.')) each.disable_recursion_pending();
      if (extensions.contains(each->path().extension())) found.insert(each->path());
    }
  }
  return found;
}

/// The files that the run has shown to matter.
std::set<fs::path> run_and_report(const RunArguments& arguments) {
  kjit::Module module;
  std::set<fs::path> files;
  try {
    run(arguments, module);
  } catch (const UsageError&) {
    throw;
  } catch (const kjit::CompileError& error) {
    print_error("kjit", error);
    std::vector<fs::path> folders(arguments.source.include_dirs.begin(),
                                  arguments.source.include_dirs.end());
    folders.push_back(fs::absolute(arguments.source.file).parent_path());
    files = headers_and_folders_under(folders);
    files.insert(error.location().file);
  } catch (const std::exception& error) {
    const auto* of_device = dynamic_cast<const kjit::DeviceError*>(&error);
    if (of_device != nullptr && of_device->is_context_lost()) throw;
    print_error("kjit", error);
  }
  std::fflush(stdout);
  if (module) std::ranges::copy(module.headers(), std::inserter(files, files.end()));
  return files;
}

}  // namespace

void watch(const RunArguments& arguments) {
  const fs::path source = arguments.source.file;
  if (!fs::is_regular_file(source))
    throw UsageError("--watch needs a source that is an ordinary file, got '" +
                     escaped(source.string()) + "'");
  Times seen = {{source, {}}};
  for (;;) {
    const Times before = now_of(seen);
    seen = {{source, before.at(source)}};
    const fs::file_time_type started = fs::file_time_type::clock::now();
    for (const fs::path& file : run_and_report(arguments)) {
      const fs::file_time_type time = time_of(file);
      const bool was_edited_meanwhile =
          started < time && time <= fs::file_time_type::clock::now() && !fs::is_directory(file);
      const bool is_known = before.contains(file) && !fs::is_directory(file);
      seen.emplace(file, is_known ? before.at(file) : (was_edited_meanwhile ? started : time));
    }
    // After the run, which may have saved to one of them.
    for (const std::string& word : arguments.words) {
      if (word.ends_with(".npy")) seen[word] = time_of(word);
    }
    std::fputs("kjit: waiting for a change; Ctrl-C stops\n", stderr);
    await_change(seen);
  }
}

}  // namespace tools
