#include "compiler/worker/cuda/link.hpp"

#include <nvJitLink.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "compiler/artifact/image/image.hpp"
#include "compiler/worker/cuda/reflection.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/shared_library.hpp"
#include "support/text.hpp"

#define JITLINK(name) find<decltype(name)>(library, #name)

namespace kjit {
namespace {

template <class Function>
Function* find(const SharedLibrary& library, const char* name) {
  if (Function* function = library.find<Function>(name)) return function;
  fail<CompileError>("nvJitLink has no {}: kjit needs 12.4 or later", name);
}

nvJitLinkInputType type_of(ImageFormat format) {
  switch (format) {
    case ImageFormat::cubin:
      return NVJITLINK_INPUT_CUBIN;
    case ImageFormat::fatbin:
      return NVJITLINK_INPUT_FATBIN;
    case ImageFormat::lto:
      return NVJITLINK_INPUT_LTOIR;
    case ImageFormat::archive:
      return NVJITLINK_INPUT_LIBRARY;
    default:
      return NVJITLINK_INPUT_PTX;
  }
}

/// Holds what goes to stderr while it lives. Up to 12.6 at least, undefined symbols are named only
/// there.
class CapturedErrors {
 public:
  CapturedErrors() { ::dup2(file_.get(), STDERR_FILENO); }
  CapturedErrors(const CapturedErrors&) = delete;
  CapturedErrors& operator=(const CapturedErrors&) = delete;
  ~CapturedErrors() { ::dup2(usual_.get(), STDERR_FILENO); }

  std::string text() const {
    return InputFile("/proc/self/fd/" + std::to_string(file_.get())).read_all();
  }

 private:
  Descriptor usual_{::dup(STDERR_FILENO)};
  Descriptor file_ = memory_file("kjit-link-errors", {});
};

}  // namespace

Artifact link_cuda(const Request& request) {
  const Job& job = request.job;
  if (request.toolkit.jit_link.empty())
    fail<CompileError>("there is no libnvJitLink beside {}", request.toolkit.nvrtc);
  const SharedLibrary library(request.toolkit.jit_link, SharedLibrary::Binding::lazy);
  if (!library) fail<CompileError>("cannot load nvJitLink: {}", library.problem());

  const std::string architecture = "-arch=" + job.target;
  std::vector<const char*> options = {architecture.c_str()};
  unsigned major = 0;
  unsigned minor = 0;
  JITLINK(nvJitLinkVersion)(&major, &minor);
  if (std::pair(major, minor) >= std::pair(12U, 6U)) options.push_back("-no-cache");
  if (std::ranges::any_of(job.inputs,
                          [](const LinkInput& input) { return holds_lto(input.bytes); }))
    options.push_back("-lto");
  const bool makes_ptx = Target(job.target).kind() == Target::Kind::ptx;
  if (makes_ptx) options.push_back("-ptx");
  for (const std::string& flag : job.source.flags) options.push_back(flag.c_str());

  const CapturedErrors printed;
  nvJitLinkHandle linker = nullptr;
  const auto fetch = [&](auto get_size, auto get) {
    std::size_t size = 0;
    if (linker == nullptr || get_size(linker, &size) != NVJITLINK_SUCCESS) size = 0;
    std::string bytes(size, '\0');
    if (size > 0) get(linker, bytes.data());
    return bytes;
  };
  const auto check = [&](nvJitLinkResult result, std::string_view step) {
    if (result == NVJITLINK_SUCCESS) return;
    fail<CompileError>(
        "nvJitLink failed to {} for {} (code {})\n{}{}", step, job.target, static_cast<int>(result),
        printed.text(),
        fetch(JITLINK(nvJitLinkGetErrorLogSize), JITLINK(nvJitLinkGetErrorLog)).c_str());
  };
  const std::unique_ptr<nvJitLinkHandle, decltype(&nvJitLinkDestroy)> owner(
      &linker, JITLINK(nvJitLinkDestroy));
  check(
      JITLINK(nvJitLinkCreate)(&linker, static_cast<std::uint32_t>(options.size()), options.data()),
      job.source.flags.empty() ? "start" : "start with " + join(job.source.flags, " "));
  for (const LinkInput& input : job.inputs) {
    const nvJitLinkInputType type = type_of(format_of(input.bytes));
    const std::size_t size = input.bytes.size() + (type == NVJITLINK_INPUT_PTX ? 1 : 0);
    check(JITLINK(nvJitLinkAddData)(linker, type, input.bytes.c_str(), size, input.name.c_str()),
          "read " + input.name);
  }
  if (!makes_ptx && !request.toolkit.device_runtime.empty()) {
    check(JITLINK(nvJitLinkAddFile)(linker, NVJITLINK_INPUT_LIBRARY,
                                    request.toolkit.device_runtime.c_str()),
          "read the device runtime");
  }
  check(JITLINK(nvJitLinkComplete)(linker), "link");

  const Image image =
      read_images(
          makes_ptx ? fetch(JITLINK(nvJitLinkGetLinkedPtxSize), JITLINK(nvJitLinkGetLinkedPtx))
                    : fetch(JITLINK(nvJitLinkGetLinkedCubinSize), JITLINK(nvJitLinkGetLinkedCubin)))
          .at(0);
  Artifact artifact{.target = job.target, .binary = image.bytes, .entries = job.entries};
  artifact.log = fetch(JITLINK(nvJitLinkGetInfoLogSize), JITLINK(nvJitLinkGetInfoLog));
  std::erase(artifact.log, '\0');
  artifact.variables = image.variables;
  for (EntryPoint& kernel : entry_points(image)) {  // Sources describe their own kernels better.
    const bool is_internal = is_probe(kernel.symbol) || kernel.symbol.starts_with("__nv_static_") ||
                             kernel.signature.name.find("_3d_device<") != std::string::npos;
    if (!is_internal && std::ranges::count(job.entries, kernel.symbol, &EntryPoint::symbol) == 0)
      artifact.entries.push_back(std::move(kernel));
  }
  return artifact;
}

}  // namespace kjit
