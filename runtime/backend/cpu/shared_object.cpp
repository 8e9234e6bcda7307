#include "runtime/backend/cpu/shared_object.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>

#include "runtime/backend/cpu/code_needs.hpp"
#include "runtime/backend/cpu/kernel_stack.hpp"
#include "runtime/backend/cpu/scheduled_function.hpp"
#include "runtime/backend/cpu/thread_pool.hpp"
#include "support/encoding.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/float_mode.hpp"
#include "support/log.hpp"
#include "support/settings.hpp"
#include "support/shared_library.hpp"

namespace kjit::detail {
namespace {

struct CpuFunction : Function {
  explicit CpuFunction(CpuKernel code) : kernel(std::move(code)) {}
  GridPlan prepare(const Grid&, const std::string&) override { refuse(); }
  KernelAttributes attributes() override { refuse(); }
  int occupancy(std::int64_t, std::int64_t, const std::string&) override { refuse(); }
  int suggested_block_size(std::int64_t, const std::string&) override { refuse(); }
  int cluster_occupancy(const Grid&, const std::string&) override { refuse(); }
  void set_shared_carveout(std::optional<int>) override { refuse(); }
  void* native_handle() override { return nullptr; }
  [[noreturn]] static void refuse() {
    fail<UnsupportedError>("the CPU has no grids, registers or occupancy to speak of");
  }

  CpuKernel kernel;
};

/// A path to the descriptor that no other load has used. dlopen returns an object that is already
/// loaded when the path matches, and descriptors are reused, so the path spells out a serial number
/// in no-op steps. It holds the process id so that a debugger can open it too.
std::string unique_path(const Descriptor& file) {
  static std::atomic<std::uint64_t> loads = 0;
  std::error_code error;
  const std::filesystem::path self = std::filesystem::canonical("/proc/self", error);
  std::string path = (error ? "/proc/self" : self.string()) + "/fd/";
  for (std::uint64_t serial = loads++; serial != 0; serial /= 2)
    path += serial % 2 != 0 ? "./" : ".//";
  return path + std::to_string(file.get());
}

/// A profiler shows the file's name, and reads symbols only from a file that outlasts the process.
Descriptor file_for(const Artifact& artifact) {
  const std::string name =
      "kjit-kernel:" + (artifact.entries.empty() ? "" : artifact.entries[0].symbol.substr(0, 200));
  if (const std::filesystem::path folder = settings::perf_folder.get(); !folder.empty()) {
    // The loader takes two loads of one file for one, so no file is used twice.
    static std::atomic<std::uint64_t> loads = 0;
    const std::filesystem::path path = folder / fmt::format("kjit-{}-{}.so", ::getpid(), loads++);
    try {
      create_folders(folder, {0777});
      publish_file(path, artifact.binary, {0666});
      return Descriptor(::fcntl(InputFile(path).descriptor(), F_DUPFD_CLOEXEC, 3));
    } catch (const Error& error) {
      warn_once(folder,
                fmt::format("perf will not find the symbols of CPU kernels: {}", error.what()));
    }
  }
  return memory_file(name.c_str(), artifact.binary);
}

class SharedObject : public Library {
 public:
  SharedObject(const Artifact& artifact, const std::string& name) try
      : needs_(read_code_needs(artifact.binary)),
        file_(file_for(artifact)),
        library_(unique_path(file_)) {
    if (!library_) fail<LoadError>("cannot load {} on the CPU: {}", name, library_.problem());
    // Only debuggers need the descriptor now, and a program with many kernels must not run out.
    constexpr int spare_below = 256;
    if (!needs_.has_lines || file_.get() >= spare_below) file_ = Descriptor();
  } catch (const DecodeError&) {
    fail<LoadError>("cannot load {} on the CPU: its code is truncated or damaged", name);
  } catch (const FileError& error) {
    fail<LoadError>("cannot load {} on the CPU: {}", name, error.what());
  }

  ~SharedObject() override { library_.close(); }

  std::unique_ptr<Function> function(const EntryPoint& entry) override {
    if (const auto* facts =
            library_.find<const simt::KernelFacts>((entry.symbol + simt::kernel_suffix).c_str()))
      return std::make_unique<ScheduledFunction>(*facts, entry.signature.name, needs_.stack_bytes);
    const CpuEntry address = library_.find<std::remove_pointer_t<CpuEntry>>(entry.symbol.c_str());
    if (address == nullptr)
      fail<LoadError>("the CPU code of {} lacks {}", entry.signature.name, entry.symbol);
    return std::make_unique<CpuFunction>(
        CpuKernel(address, entry.traits.block_threads(), needs_.stack_bytes));
  }

  std::span<std::byte> variable(const std::string&) override {
    fail<UnsupportedError>("CPU code has no variables");
  }

  void* native_handle() override { return nullptr; }

 private:
  CodeNeeds needs_;
  Descriptor file_;
  SharedLibrary library_;
};

}  // namespace

std::unique_ptr<Library> load_shared_object(const Artifact& artifact, const std::string& name) {
  return std::make_unique<SharedObject>(artifact, name);
}

const CpuKernel& cpu_kernel(Function& function) {
  return static_cast<CpuFunction&>(function).kernel;
}

bool CpuKernel::run_part(const std::byte* arguments, std::int64_t begin, std::int64_t end) const {
  const KernelStack stack(stack_bytes_);
  if (!stack) return false;
  const DefaultFloatMode mode;
  stack.call(entry_, arguments, begin, end);
  return true;
}

void CpuKernel::report_no_stack() const {
  fail<OutOfMemoryError>(
      "the CPU cannot map a stack of {} bytes for a kernel's local variables, so some of its "
      "threads did not run",
      stack_bytes_);
}

void CpuKernel::run(const std::byte* arguments) const {
  std::int64_t count = 0;
  std::memcpy(&count, arguments + offsetof(abi::LaunchContext, count), sizeof count);
  if (block_threads_ != 1) count /= block_threads_;
  if (count == 1) {
    if (!run_part(arguments, 0, 1)) report_no_stack();
    return;
  }

  const DefaultFloatMode mode;  // Or the estimates could trap.
  constexpr double nanoseconds_worth_sharing = 8000;
  constexpr double cheapest = 0.01;
  const double cost = std::max(cost_->load(std::memory_order_relaxed), cheapest);
  std::atomic<std::int64_t> nanoseconds = 0;
  std::atomic<bool> lacks_stack = false;
  parallel_for(count, static_cast<std::int64_t>(nanoseconds_worth_sharing / cost) + 1,
               [&](std::int64_t begin, std::int64_t end) {
                 const auto start = std::chrono::steady_clock::now();
                 if (!run_part(arguments, begin, end)) lacks_stack = true;
                 nanoseconds.fetch_add(
                     std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count(),
                     std::memory_order_relaxed);
               });
  if (lacks_stack) report_no_stack();
  cost_->store(static_cast<double>(nanoseconds) / static_cast<double>(count),
               std::memory_order_relaxed);
}

}  // namespace kjit::detail
