#include "runtime/backend/cuda/built_in_library.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/artifact/image/fatbin.hpp"
#include "kjit/error.hpp"
#include "support/embedded_file.hpp"
#include "support/log.hpp"

namespace kjit {

std::span<const EmbeddedFile> embedded_kernels();

namespace detail {
namespace {

std::string_view embedded(const std::string& name) {
  return std::ranges::find(embedded_kernels(), name, &EmbeddedFile::name)->bytes;
}

/// The fatbin is from the toolkit whose headers built this file.
bool has_cubin_for(std::string_view fatbin, const Context& context) {
  if (CUDA_VERSION / 1000 > driver().version / 1000) return false;
  CodeUnit outline;
  add_outline(outline, fatbin);
  const std::optional<Target> best = best_held(outline.link_targets, context.capability());
  return best && best->kind() == Target::Kind::cubin;
}

}  // namespace

std::string BuiltInLibrary::load() {
  std::string refusal;
  const std::string_view fatbin = embedded(fmt::format("{}.fatbin", file_));
  try {
    if (has_cubin_for(fatbin, *context_))
      library_ = std::make_unique<CudaLibrary>(*context_, fatbin.data(), title_);
  } catch (const LoadError& error) {
    refusal = error.what();
  }
  if (!library_)
    library_ = std::make_unique<CudaLibrary>(*context_,
                                             embedded(fmt::format("{}.ptx", file_)).data(), title_);
  return refusal;
}

CUfunction BuiltInLibrary::find(std::string_view family, std::string_view kind, std::size_t size) {
  std::unique_lock lock(mutex_);
  const std::string refusal = library_ ? "" : load();
  CUfunction& known = found_[{size, kind, family}];
  if (known == nullptr)
    known = library_->find(
        fmt::format("kjit_{}_{}{}", family, kind, size != 0 ? std::to_string(size) : ""));
  CUfunction function = known;
  lock.unlock();
  if (!refusal.empty()) warn_once(refusal, "falling back to PTX, as " + refusal);
  return function;
}

void launch_built_in(CUfunction function, std::int64_t blocks, int threads, void* argument,
                     CUstream stream) {
  KJIT_CUDA(cuLaunchKernel, function, static_cast<unsigned>(blocks), 1, 1,
            static_cast<unsigned>(threads), 1, 1, 0, stream, &argument, nullptr);
}

}  // namespace detail
}  // namespace kjit
