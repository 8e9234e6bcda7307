#include "compiler/worker/reading/host_macros.hpp"

#include <clang/Basic/CodeGenOptions.h>
#include <clang/Frontend/FrontendOptions.h>
#include <clang/Frontend/Utils.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Serialization/PCHContainerOperations.h>

#include <algorithm>
#include <array>
#include <map>

#include "support/text.hpp"

namespace kjit::reading {
namespace {

/// Clang's own, and those that promise types or instructions which NVRTC lacks.
constexpr std::array unwanted_macros = {
    "__clang",     "__llvm",   "__CLANG",        "__VERSION__",
    "__OPENCL",    "__OBJC",   "__MEMORY_SCOPE", "__FPCLASS",
    "__BITINT",    "__SSE",    "__MMX",          "__FXSR",
    "__ARM_NEON",  "__FLT16",  "__FLOAT128",     "__SIZEOF_FLOAT128",
    "__NO_INLINE", "__LP64__", "linux",          "unix"};

constexpr const char* nvccs_own_macros =
    "#define __NVCC__ 1\n#define __CUDACC_EXTENDED_LAMBDA__ 1\n"
    "#define __CUDACC_RELAXED_CONSTEXPR__ 1\n#define CUDA_DOUBLE_MATH_FUNCTIONS 1\n#define "
    "_GNU_SOURCE 1\n";

}  // namespace

const HostMacros& host_macros(clang::Preprocessor& preprocessor, int standard) {
  static std::map<int, HostMacros> known;
  const auto [place, is_new] = known.try_emplace(standard);
  HostMacros& macros = place->second;
  if (!is_new) return macros;

  clang::InitializePreprocessor(preprocessor, preprocessor.getPreprocessorOpts(),
                                clang::RawPCHContainerReader(), {}, {});
  const std::string all = preprocessor.getPredefines() + nvccs_own_macros;
  for (const std::string_view line : split(all, '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (!line.starts_with("#define ") ||
        std::ranges::any_of(unwanted_macros,
                            [&](const char* start) { return words[1].starts_with(start); }))
      continue;
    if (words[1].starts_with("__cpp_") || words[1] == "__cplusplus" ||
        words[1].starts_with("__STDC")) {
      // Clang offers features of later standards in earlier ones.
      if (!words[1].starts_with("__cpp_") || std::stoi(std::string(words[2])) / 100 <= standard)
        macros.of_language.append(line).append("\n");
    } else {
      macros.of_nvcc.append(line).append("\n");
      macros.names_of_nvcc.emplace_back(words[1].substr(0, words[1].find('(')));
    }
  }
  return macros;
}

}  // namespace kjit::reading
