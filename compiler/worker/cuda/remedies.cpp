#include "compiler/worker/cuda/remedies.hpp"

#include <algorithm>

#include "compiler/worker/source_files.hpp"

namespace kjit {
namespace {

struct Remedy {
  const char* header;
  /// How the names that it supplies begin.
  std::vector<std::string_view> names;
};

const std::vector<Remedy> remedies = {
    {"cmath", {"M_", "INFINITY", "NAN", "HUGE_VAL"}},
    {"climits",
     {"CHAR_", "SCHAR_", "UCHAR_", "SHRT_", "USHRT_", "INT_", "UINT_", "LONG_", "ULONG_", "LLONG_",
      "ULLONG_"}},
    {"cfloat", {"FLT_", "DBL_"}},
    {"cstdint",
     {"int8_t", "int16_t", "int32_t", "int64_t", "uint8_t", "uint16_t", "uint32_t", "uint64_t",
      "intptr_t", "uintptr_t", "INT32_", "INT64_", "UINT32_", "UINT64_", "SIZE_MAX"}},
    {"cstdlib", {"NULL", "offsetof", "RAND_MAX"}},
    {"sys/types.h", {"uint\"", "ushort\"", "ulong\"", "ssize_t", "u_"}},
    {"cuda_runtime.h", {"cuda"}},
};

bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool holds_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return holds(text, part); });
}

bool is_program(std::string_view source) { return holds_any(source, {"int main(", "int main ("}); }

}  // namespace

bool add_remedies(std::string_view log, std::string_view source,
                  std::vector<std::string>& options) {
  const std::size_t before = options.size();
  const auto add = [&](const std::string& option) {
    if (std::ranges::count(options, option) == 0) options.push_back(option);
  };
  const auto include = [&](const char* header) {
    add("--pre-include=" + std::string(SourceFiles::builtin_folder) + "/cuda/" + header);
    add("-diag-suppress=47");  // The source may go on to define some of its macros.
  };

  for (const Remedy& remedy : remedies) {
    if (std::ranges::any_of(remedy.names, [&](std::string_view name) {
          return holds(log, "identifier \"" + std::string(name));
        }))
      include(remedy.header);
  }
  if (holds(log, "more than one instance of overloaded function")) include("cmath");
  // A small host helper beside the kernels is harmless as device code. A whole program is not.
  if (!is_program(source)) {
    if (holds(log, "marked as a __host__ function")) include("kjit_no_host.h");
    if (holds_any(log, {"considered a host function", "considered host"})) add("-default-device");
  }

  // The toolkit's headers refuse the older standards.
  const auto old_standard = std::ranges::find_if(options, [](const std::string& option) {
    return option == "-std=c++03" || option == "-std=c++11" || option == "-std=c++14";
  });
  if (old_standard != options.end() &&
      holds_any(log,
                {"/cccl/", "/cuda/std/", "/cooperative_groups", SourceFiles::builtin_folder})) {
    *old_standard = "-std=c++17";
    return true;
  }
  if (holds_any(log, {"namespace \"std\" has no member", "name followed by \"::\" must be"}) &&
      holds(log, "std")) {
    for (const char* header : {"cmath", "cstdlib", "cstring", "cstdio"}) include(header);
    if (options.size() == before) {  // These take a second.
      for (const char* header : {"limits", "algorithm"}) include(header);
    }
  }
  return options.size() > before;
}

std::string advice_for(std::string_view log, std::string_view source) {
  if (holds_any(log, {"texture is not a template", "surface is not a template",
                      "identifier \"texture\"", "identifier \"surface\""})) {
    return "note: CUDA 12 removed texture and surface references; take a cudaTextureObject_t as a "
           "parameter, and pass a kjit::Texture (texture objects)\n";
  }
  if (is_program(source) || holds_any(source, {"<<<", "cudaMalloc"}) ||
      holds_any(log, {"host function", "__host__ function", "\"cout\"", "\"vector\""})) {
    return "note: this source seems to hold host code or a <<<>>> launch, and NVRTC compiles only "
           "device code; remove that, or set CompileOptions::backend to nvcc (--backend nvcc)\n";
  }
  return {};
}

}  // namespace kjit
