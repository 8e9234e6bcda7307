#include "runtime/backend/cpu/cpu_backend.hpp"

#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "compiler/artifact/image/image.hpp"
#include "runtime/backend/cpu/cpu_graph.hpp"
#include "runtime/backend/cpu/cpu_queue.hpp"
#include "runtime/backend/cpu/cpu_texels.hpp"
#include "runtime/backend/cpu/ptx_variables.hpp"
#include "runtime/backend/cpu/shared_object.hpp"
#include "support/cores.hpp"
#include "support/fail.hpp"

namespace kjit::detail {
namespace {

/// What follows `name` and a colon in a file under /proc; empty if there is no such line.
std::string proc_field(const char* path, std::string_view name) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const std::size_t value = line.find_first_not_of(" \t", line.find(':') + 1);
    if (line.starts_with(name) && value != std::string::npos) return line.substr(value);
  }
  return {};
}

std::size_t pages_in_bytes(int name) {
  return static_cast<std::size_t>(::sysconf(name)) *
         static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
}

[[noreturn]] void refuse(const char* what) { fail<UnsupportedError>("the CPU has no {}", what); }

constexpr const char* reserves = "heap, stack or printf buffer for kjit to size";

class CpuBackend : public DeviceBackend {
 public:
  Properties properties() override {
    std::string name = proc_field("/proc/cpuinfo", "model name");
    if (utsname system{}; name.empty() && ::uname(&system) == 0) name = system.machine;
    return {.id = "cpu",
            .name = name,
            .multiprocessors = static_cast<int>(available_cores()),
            .total_memory = pages_in_bytes(_SC_PHYS_PAGES)};
  }

  std::size_t free_memory() override {
    const std::size_t kibibytes =
        std::strtoull(proc_field("/proc/meminfo", "MemAvailable").c_str(), nullptr, 10);
    return kibibytes != 0 ? kibibytes * 1024 : pages_in_bytes(_SC_AVPHYS_PAGES);
  }

  void* native_handle() override { return nullptr; }
  bool is_usable() override { return true; }
  void synchronize() override {}
  void run_in_context(const std::function<void()>& work) override { work(); }

  std::unique_ptr<Queue> create_queue(int) override { return make_cpu_queue(); }
  std::unique_ptr<Queue> wrap_queue(void*) override {
    fail<ArgumentError>("a CUDA stream belongs to a GPU, but the device given is the CPU");
  }
  std::unique_ptr<Marker> create_marker(bool) override { return make_cpu_marker(); }
  std::unique_ptr<Executable> instantiate(const std::vector<Piece>& pieces, Executable*) override {
    return std::make_unique<CpuExecutable>(pieces);
  }
  std::unique_ptr<Library> load(const Artifact& artifact, const std::string& name) override {
    return format_of(artifact.binary) == ImageFormat::ptx ? load_ptx_variables(artifact, name)
                                                          : load_shared_object(artifact, name);
  }

  void* allocate(std::size_t bytes) override {
    // Huge pages spare a large array most of its page faults and TLB misses.
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    const bool is_large = bytes >= 2 * huge_page;
    void* data = nullptr;
    if (::posix_memalign(&data, is_large ? huge_page : allocation_alignment, bytes) != 0)
      return nullptr;
    if (is_large) ::madvise(data, bytes, MADV_HUGEPAGE);
    return data;
  }

  void free(void* data) override { std::free(data); }

  std::unique_ptr<TexelStorage> create_texels(const Texels& texels) override {
    return make_cpu_texels(texels);
  }
  LinearTextureLimits linear_texture_limits() override { return cpu_linear_texture_limits(); }
  std::unique_ptr<LinearTexture> create_texture(const LinearTexturePlan& plan,
                                                const TextureOptions& options) override {
    return make_cpu_texture(plan, options);
  }
  void encode_tensor_map(const TensorMapPlan&,
                         std::span<std::byte, TensorMap::size_bytes>) override {
    refuse("tensor maps");
  }
  std::size_t reserved(Reserve) override { refuse(reserves); }
  bool try_reserve(Reserve, std::size_t) override { refuse(reserves); }
  void* allocate_pinned(std::size_t) override { refuse("driver to pin memory"); }
  void free_pinned(void*) override { refuse("driver to pin memory"); }
  Pool& pool() override { refuse("memory pool"); }
  bool can_reach(DeviceBackend&) override { return false; }
  bool reaches(DeviceBackend&) override { return false; }
  void set_reaches(DeviceBackend&, bool) override { refuse("peer access"); }
};

}  // namespace

std::unique_ptr<DeviceBackend> make_cpu_backend() { return std::make_unique<CpuBackend>(); }

}  // namespace kjit::detail
