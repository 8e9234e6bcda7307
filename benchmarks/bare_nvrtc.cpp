#include "benchmarks/bare_nvrtc.hpp"

#include <fmt/format.h>
#include <malloc.h>
#include <nvrtc.h>

#include <filesystem>

#include "benchmarks/measure.hpp"

#define NVRTC_FUNCTION(name) library_.find<decltype(name)>(#name)
#define NVRTC(name, ...) require(NVRTC_FUNCTION(name)(__VA_ARGS__) == NVRTC_SUCCESS, #name)

namespace bench {
namespace {

/// The settings of kjit's worker. Without them malloc returns NVRTC's memory to the system after
/// each compile, and the next one pays for the page faults.
void keep_memory_between_compiles() {
  ::mallopt(M_TOP_PAD, 16 << 20);
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

}  // namespace

std::string distinct(std::string source) {
  static int count = 0;
  return source.replace(source.find(" k("), 2, " k" + std::to_string(++count));
}

BareNvrtc::BareNvrtc(const std::string& path, const std::string& target)
    : library_(path, kjit::SharedLibrary::Binding::lazy), common_flags_{"-arch=" + target} {
  if (!library_) throw std::runtime_error(library_.problem());
  keep_memory_between_compiles();
  auto& [major, minor] = version_;
  NVRTC(nvrtcVersion, &major, &minor);
  const std::filesystem::path folder = std::filesystem::canonical(path).parent_path();
  // NVRTC opens this by name, and has no run path.
  const kjit::SharedLibrary builtins(
      folder / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor),
      kjit::SharedLibrary::Binding::lazy);
  if (version_ >= std::pair(12, 9)) common_flags_.emplace_back("-no-cache");
  for (const char* headers : {"../include", "../include/cccl"})
    common_flags_.push_back("-I" + (folder / headers).lexically_normal().string());
}

BareNvrtc::Compiled BareNvrtc::compile(const std::string& source, const Flags& flags) const {
  const std::string text = distinct(source);
  std::vector<const char*> options;
  for (const Flags* list : {&common_flags_, &flags}) {
    for (const std::string& flag : *list) options.push_back(flag.c_str());
  }
  std::string log;
  std::string cubin;
  const double taken = time_of([&] {
    nvrtcProgram program = nullptr;
    std::size_t size = 0;
    NVRTC(nvrtcCreateProgram, &program, text.c_str(), "k.cu", 0, nullptr, nullptr);
    const nvrtcResult result = NVRTC_FUNCTION(nvrtcCompileProgram)(
        program, static_cast<int>(options.size()), options.data());
    NVRTC(nvrtcGetProgramLogSize, program, &size);
    log.resize(size);
    NVRTC(nvrtcGetProgramLog, program, log.data());
    if (result == NVRTC_SUCCESS) {
      NVRTC(nvrtcGetCUBINSize, program, &size);
      cubin.resize(size);
      NVRTC(nvrtcGetCUBIN, program, cubin.data());
    }
    NVRTC(nvrtcDestroyProgram, &program);
  });
  if (!cubin.starts_with("\177ELF")) throw std::runtime_error("NVRTC made no cubin: " + log);
  return {taken, log};
}

}  // namespace bench
