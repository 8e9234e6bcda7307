#include "benchmarks/measure.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <numeric>
#include <span>
#include <stdexcept>

#include "support/embedded_file.hpp"
#include "tests/harness/process.hpp"

namespace kjit {
std::span<const EmbeddedFile> baseline_files();
}

namespace {

thread_local long allocations = 0;
bool failed = false;

void* counted(void* block) {
  if (block == nullptr) throw std::bad_alloc();
  ++allocations;
  return block;
}

}  // namespace

// The array and nothrow forms call these. Inlined, they look to g++ like mismatched pairs.
[[gnu::noinline]] void* operator new(std::size_t bytes) { return counted(std::malloc(bytes)); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  const auto step = static_cast<std::size_t>(alignment);
  return counted(std::aligned_alloc(step, (bytes + step - 1) / step * step));
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t) noexcept { std::free(block); }
void operator delete(void* block, std::align_val_t) noexcept { std::free(block); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept { std::free(block); }

namespace bench {

long allocations_so_far() { return allocations; }

void attempt(const std::string& what, const std::function<void()>& work) try {
  work();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", what.c_str(), error.what());
  failed = true;
}

bool has_failed() { return failed; }

double in_new_process(const std::string& name, const std::vector<std::string>& arguments) {
  const testing_kjit::Scratch cache;
  const auto finished = testing_kjit::run(testing_kjit::scenario(name, arguments),
                                          {{"KJIT_CACHE_DIR", cache.path()}});
  if (finished.status != 0) throw std::runtime_error(name + " failed: " + finished.err);
  return std::stod(finished.out);
}

double middle_mean(std::vector<double> samples) {
  std::ranges::sort(samples);
  const auto middle =
      std::span(samples).subspan(samples.size() / 4, samples.size() - (samples.size() / 4 * 2));
  return std::reduce(middle.begin(), middle.end()) / static_cast<double>(middle.size());
}

std::pair<double, double> compare(int runs, int batch, const Sample& kjit, const Sample& baseline) {
  std::vector<double> ours;
  std::vector<double> theirs;
  const auto take = [&](const Sample& sample, std::vector<double>& samples) {
    sample();
    for (int i = 0; i < batch; ++i) samples.push_back(sample());
  };
  for (int done = 0; done < runs; done += batch) {
    take(kjit, ours);
    take(baseline, theirs);
  }
  return {middle_mean(ours), middle_mean(theirs)};
}

void require(bool is_right, const char* what) {
  if (!is_right) throw std::runtime_error(std::string("wrong result: ") + what);
}

std::string_view baseline_file(std::string_view name) {
  return std::ranges::find(kjit::baseline_files(), name, &kjit::EmbeddedFile::name)->bytes;
}

kjit::SharedLibrary compile_baseline(std::vector<std::string> command,
                                     const std::vector<std::string>& files) {
  const testing_kjit::Scratch folder;
  for (const std::string& file : files) folder.write(file, baseline_file(file));
  command.insert(command.end(), {folder / files.at(0), "-o", folder / "baseline.so"});
  const auto finished = testing_kjit::run(command);
  if (finished.status != 0) throw std::runtime_error(command[0] + " failed: " + finished.err);
  kjit::SharedLibrary library(folder / "baseline.so");
  if (!library) throw std::runtime_error(library.problem());
  return library;
}

}  // namespace bench
