// The ways to make a Module.

#include "compiler/artifact/bundle/bundle.hpp"
#include "compiler/client/programs/make_program.hpp"
#include "runtime/module/live_module.hpp"

namespace kjit {
using detail::make_module;

Module Module::from_dialect(std::string_view source, const CompileOptions& options) {
  return make_module(make_dialect_program(make_input(std::string(source), "kernel.kj", options)));
}

Module Module::from_cuda(std::string_view source, const CompileOptions& options) {
  return make_module(make_cuda_program(make_input(std::string(source), "kernel.cu", options)));
}

Module Module::from_file(const std::filesystem::path& path, const CompileOptions& options) {
  return make_module(detail::ModuleSource(path, options));
}

Module Module::from_binary(std::span<const std::byte> bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return make_module(is_bundle(text) ? make_bundle_program(text, "the bundle in memory")
                                     : make_prebuilt_program(text, "the image in memory"));
}

Module Module::link(const std::vector<Module>& parts) {
  if (parts.empty()) fail<ArgumentError>("Module::link needs at least one module");
  std::vector<detail::ModuleSource> sources;
  sources.reserve(parts.size());
  for (const Module& part : parts) {
    sources.push_back(detail::state_of(part).source());
    detail::state_of(part).is_part = true;
  }
  return make_module(detail::ModuleSource(std::move(sources)));
}

}  // namespace kjit
