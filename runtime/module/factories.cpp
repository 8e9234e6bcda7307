// The ways to make a Module.

#include "compiler/artifact/bundle/bundle.hpp"
#include "compiler/artifact/image/image.hpp"
#include "compiler/client/programs/make_program.hpp"
#include "compiler/client/workers/limits.hpp"
#include "runtime/module/compile_ahead.hpp"
#include "runtime/module/module_list.hpp"
#include "runtime/module/module_state.hpp"
#include "support/file.hpp"

namespace kjit {
namespace {

Module make_module(std::shared_ptr<Program> program) {
  auto state = std::make_shared<detail::ModuleState>(std::move(program));
  detail::add_to_module_list(state);
  detail::start_compiling_ahead();
  return detail::Access::make<Module>(std::move(state));
}

template <class Work>
auto as_load_error(Work work) {
  try {
    return work();
  } catch (const FileError& error) {
    throw LoadError(error.what());
  }
}

}  // namespace

Module Module::from_dialect(std::string_view source, const CompileOptions& options) {
  return make_module(make_dialect_program(make_input(std::string(source), "kernel.kj", options)));
}

Module Module::from_cuda(std::string_view source, const CompileOptions& options) {
  return make_module(make_cuda_program(make_input(std::string(source), "kernel.cu", options)));
}

Module Module::from_file(const std::filesystem::path& path, const CompileOptions& options) {
  const std::string extension = extension_of(path);
  std::string bytes = as_load_error([&] {
    const InputFile file(path);
    if (extension == ".kj" || extension == ".cu" || extension == ".cuh")
      check_source_size(path, file.size(), compile_limits().source_bytes);
    return file.read_all();
  });
  if (is_bundle(bytes) || extension == ".kjb")
    return make_module(make_bundle_program(bytes, path, options));
  if (format_of(bytes) != ImageFormat::unknown || extension == ".ptx" || extension == ".cubin" ||
      extension == ".fatbin") {
    return make_module(make_prebuilt_program(std::move(bytes), path));
  }
  if (extension == ".kj")
    return make_module(make_dialect_program(make_input(std::move(bytes), anchored(path), options)));
  if (extension == ".cu" || extension == ".cuh")
    return make_module(make_cuda_program(make_input(std::move(bytes), anchored(path), options)));
  fail<LoadError>(
      "{} is not PTX, a cubin, a fatbin or a bundle; if it is source, name the dialect .kj, and "
      "CUDA .cu or .cuh",
      path.string());
}

Module Module::from_binary(std::span<const std::byte> bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return make_module(is_bundle(text)
                         ? make_bundle_program(text, "the bundle in memory")
                         : make_prebuilt_program(std::string(text), "the image in memory"));
}

Module Module::link(const std::vector<Module>& parts) {
  if (parts.empty()) fail<ArgumentError>("Module::link needs at least one module");
  std::vector<std::shared_ptr<Program>> programs;
  programs.reserve(parts.size());
  for (const Module& part : parts) {
    programs.push_back(detail::state_of(part).shared_program());
    detail::state_of(part).is_part = true;
  }
  return make_module(make_linked_program(std::move(programs)));
}

}  // namespace kjit
