#include "compiler/worker/cuda/nvrtc.hpp"

#include <nvrtc.h>

#include <filesystem>
#include <memory>

#include "support/build_id.hpp"
#include "support/fail.hpp"

#define NVRTC(name) find<decltype(name)>(#name)

namespace kjit {

template <class Function>
Function* Nvrtc::find(const char* name) const {
  if (Function* function = library_.find<Function>(name)) return function;
  fail<CompileError>("{} has no {}: kjit needs NVRTC 12.4 or later", path_, name);
}

const Nvrtc& Nvrtc::at(const std::string& path) {
  static std::map<std::string, Nvrtc> loaded;
  const auto found = loaded.find(path);
  return (found != loaded.end() ? found : loaded.emplace(path, Nvrtc(path)).first)->second;
}

Nvrtc::Nvrtc(std::string path)
    : path_(std::move(path)), id_(build_id(path_)), library_(path_, SharedLibrary::Binding::lazy) {
  if (!library_) fail<CompileError>("cannot load NVRTC: {}", library_.problem());
  NVRTC(nvrtcVersion)(&major_, &minor_);
  // NVRTC opens this by name and has no run path; a library already loaded satisfies it.
  const auto builtins = std::filesystem::path(path_).replace_filename(
      fmt::format("libnvrtc-builtins.so.{}.{}", major_, minor_));
  const SharedLibrary loaded(builtins, SharedLibrary::Binding::lazy);
}

NvrtcDescription Nvrtc::describe() const {
  int count = 0;
  NVRTC(nvrtcGetNumSupportedArchs)(&count);
  NvrtcDescription description{fmt::format("{}.{}", major_, minor_),
                               std::vector<int>(static_cast<std::size_t>(count))};
  NVRTC(nvrtcGetSupportedArchs)(description.architectures.data());
  return description;
}

void Nvrtc::reserve_for_precompiling(std::size_t bytes) const {
  find<nvrtcResult(std::size_t)>("nvrtcSetPCHHeapSize")(bytes);
}

Nvrtc::Output Nvrtc::compile(const Input& input) const {
  const auto describe_failure = [&](nvrtcResult result) {
    return fmt::format("NVRTC {}.{} ({}) failed with {}", major_, minor_, path_,
                       NVRTC(nvrtcGetErrorString)(result));
  };
  const auto check = [&](nvrtcResult result) {
    if (result != NVRTC_SUCCESS) throw CompileError(describe_failure(result));
  };
  nvrtcProgram program = nullptr;
  check(NVRTC(nvrtcCreateProgram)(&program, input.text.c_str(), input.name.c_str(), 0, nullptr,
                                  nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(
      &program, NVRTC(nvrtcDestroyProgram));
  for (const std::string& expression : input.name_expressions)
    check(NVRTC(nvrtcAddNameExpression)(program, expression.c_str()));

  std::vector<const char*> options;
  // Otherwise NVRTC initialises the driver, and keeps a cache of its own.
  if (std::pair(major_, minor_) >= std::pair(12, 9)) options.push_back("-no-cache");
  for (const std::string& option : input.options) options.push_back(option.c_str());
  const nvrtcResult result =
      NVRTC(nvrtcCompileProgram)(program, static_cast<int>(options.size()), options.data());

  const auto fetch = [&](auto get_size, auto get, bool is_text) {
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    if (size > 0) check(get(program, bytes.data()));
    if (is_text && size > 0) bytes.pop_back();
    return bytes;
  };
  Output output{.succeeded = result == NVRTC_SUCCESS,
                .log = fetch(NVRTC(nvrtcGetProgramLogSize), NVRTC(nvrtcGetProgramLog), true)};
  std::erase(output.log, '\0');  // ptxas ends its part with one.
  if (!output.succeeded) {
    if (result != NVRTC_ERROR_COMPILATION) output.log += describe_failure(result);
    return output;
  }
  output.binary = fetch(NVRTC(nvrtcGetLTOIRSize), NVRTC(nvrtcGetLTOIR), false);
  if (output.binary.empty()) {
    output.ptx = fetch(NVRTC(nvrtcGetPTXSize), NVRTC(nvrtcGetPTX), true);
    output.binary = fetch(NVRTC(nvrtcGetCUBINSize), NVRTC(nvrtcGetCUBIN), false);
  }
  if (output.binary.empty()) output.binary = output.ptx;
  if (has_tiles()) {  // The header that kjit is built with may not declare these.
    output.tile_ir = fetch(find<nvrtcResult(nvrtcProgram, std::size_t*)>("nvrtcGetTileIRSize"),
                           find<nvrtcResult(nvrtcProgram, char*)>("nvrtcGetTileIR"), false);
  }
  for (const std::string& expression : input.name_expressions) {
    const char* symbol = nullptr;
    check(NVRTC(nvrtcGetLoweredName)(program, expression.c_str(), &symbol));
    output.lowered_names[expression] = symbol;
  }
  return output;
}

}  // namespace kjit
