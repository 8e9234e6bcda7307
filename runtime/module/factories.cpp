// The ways to make a Module.

#include <algorithm>

#include "compiler/artifact/bundle/bundle.hpp"
#include "compiler/artifact/image/image.hpp"
#include "compiler/client/programs/make_program.hpp"
#include "runtime/module/compile_ahead.hpp"
#include "runtime/module/module_file.hpp"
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

/// `automatic` if neither the options nor the name say.
Language language_of(const std::string& extension, const CompileOptions& options) {
  if (options.language != Language::automatic) return options.language;
  if (extension == ".kj") return Language::dialect;
  return extension == ".cu" || extension == ".cuh" ? Language::cuda : Language::automatic;
}

}  // namespace

Module Module::from_dialect(std::string_view source, const CompileOptions& options) {
  return make_module(make_dialect_program(make_input(std::string(source), "kernel.kj", options)));
}

Module Module::from_cuda(std::string_view source, const CompileOptions& options) {
  return make_module(make_cuda_program(make_input(std::string(source), "kernel.cu", options)));
}

Module Module::from_file(const std::filesystem::path& path, const CompileOptions& options) {
  const Language language = language_of(extension_of(path), options);
  const bool is_source = language != Language::automatic;
  std::string bytes = detail::read_module_file(path, is_source);
  const std::filesystem::path name = detail::module_file_name(path);
  const auto is_named = [&](std::initializer_list<std::string_view> extensions) {
    return !is_source && std::ranges::count(extensions, extension_of(path)) > 0;
  };
  if (is_bundle(bytes) || is_named({".kjb"}))
    return make_module(make_bundle_program(bytes, name, options));
  if (format_of(bytes) != ImageFormat::unknown ||
      is_named({".ptx", ".cubin", ".fatbin", ".ltoir", ".o", ".a"}))
    return make_module(make_prebuilt_program(bytes, name, options));
  if (!is_source) {
    fail<LoadError>(
        "{} is not PTX, a cubin, a fatbin or a bundle; if it is source, name the dialect .kj, and "
        "CUDA .cu or .cuh, or give its language (--language, or CompileOptions::language)",
        name.string());
  }
  Input input = make_input(std::move(bytes), anchored(name), options);
  return make_module(language == Language::dialect ? make_dialect_program(std::move(input))
                                                   : make_cuda_program(std::move(input)));
}

Module Module::from_binary(std::span<const std::byte> bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return make_module(is_bundle(text) ? make_bundle_program(text, "the bundle in memory")
                                     : make_prebuilt_program(text, "the image in memory"));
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
