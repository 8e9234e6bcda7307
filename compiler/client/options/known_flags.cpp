#include "compiler/client/options/known_flags.hpp"

#include <algorithm>
#include <array>

namespace kjit {
namespace {

using enum KnownFlag::Value;
using Use = KnownFlag::Use;

constexpr auto known_flags = std::to_array<KnownFlag>({
    {"-D", "--define-macro", macro},
    {"-U", "--undefine-macro", word},
    {"-I", "--include-path", path},
    {"-isystem", "--system-include", path},
    {"-include", "--pre-include", path},
    {"-no-source-include", "--no-source-include", none, Use::nvrtc},

    {"-arch", "--gpu-architecture", word},
    {"-gencode", "--generate-code", word},
    {"-rdc", "--relocatable-device-code", word},
    {"-dc", "--device-c"},
    {"-dw", "--device-w"},
    {"-ewp", "--extensible-whole-program"},
    {"-dlto", "--dlink-time-opt"},
    {"-gen-opt-lto", "--gen-opt-lto", none, Use::nvrtc},

    {"-std", "--std", word},
    {"-restrict", "--restrict"},
    {"-default-device", "--device-as-default-execution-space", none, Use::nvrtc},
    {"-device-int128", "--device-int128", none, Use::nvrtc},
    {"-device-float128", "--device-float128", none, Use::nvrtc},
    {"-builtin-move-forward", "--builtin-move-forward", word, Use::nvrtc},
    {"-builtin-initializer-list", "--builtin-initializer-list", word, Use::nvrtc},
    {"-minimal", "--minimal", none, Use::nvrtc},
    {"-expt-relaxed-constexpr", "--expt-relaxed-constexpr", none, Use::nvcc},
    {"-extended-lambda", "--extended-lambda", none, Use::nvcc},
    {"-expt-extended-lambda", "--expt-extended-lambda", none, Use::nvcc},

    {"-use_fast_math", "--use_fast_math"},
    {"-fmad", "--fmad", word},
    {"-ftz", "--ftz", word},
    {"-prec-div", "--prec-div", word},
    {"-prec-sqrt", "--prec-sqrt", word},
    {"-maxrregcount", "--maxrregcount", word},
    {"-lineinfo", "--generate-line-info"},
    {"-G", "--device-debug"},
    {"-dopt", "--dopt", word},
    {"-Ofc", "--Ofast-compile", word},
    {"-extra-device-vectorization", "--extra-device-vectorization"},
    {"-jtd", "--jump-table-density", word},
    {"-device-stack-protector", "--device-stack-protector", word},
    {"-frandom-seed", "--frandom-seed", word},
    {"-split-compile", "--split-compile", word},
    {"-modify-stack-limit", "--modify-stack-limit", word, Use::nvrtc},
    {"-Xptxas", "--ptxas-options", options},

    {"-w", "--disable-warnings"},
    {"-Werror", "--warning-as-error", level},
    {"-diag-suppress", "--diag-suppress", word},
    {"-diag-error", "--diag-error", word},
    {"-diag-warn", "--diag-warn", word},
    {"-brief-diag", "--brief-diagnostics", word},
    {"-err-no", "--display-error-number"},
    {"-no-err-no", "--no-display-error-number"},
    {"-opt-info", "--optimization-info", word},
    {"-time", "--time", path, Use::nvrtc},
    {"-fdevice-time-trace", "--fdevice-time-trace", path, Use::nvrtc},

    {"-Xcompiler", "--compiler-options", options, Use::host},
    {"-O", "--optimize", level, Use::host},
    {"-g", "--debug", none, Use::host},
    {"-m64", "--machine=64", none, Use::host},
    {"-Wall", "-Wextra", none, Use::host},
    {"-Wno-deprecated-gpu-targets", "--Wno-deprecated-gpu-targets", none, Use::host},

    {"-optix-ir", "--optix-ir", none, Use::no_code},
    {"-fdevice-syntax-only", "--fdevice-syntax-only", none, Use::no_code},

    {"-pch", "--pch", none, Use::stale_cache},
    {"-use-pch", "--use-pch", path, Use::stale_cache},
    {"-create-pch", "--create-pch", path, Use::stale_cache},
});

/// A name of several letters may have one dash or two.
std::optional<std::size_t> end_of_name(std::string_view text, std::string_view name) {
  const std::size_t dashes = text.starts_with("--") && name.size() > 2 ? 2 : 1;
  name.remove_prefix(name.find_first_not_of('-'));
  if (!text.starts_with('-') || !text.substr(dashes).starts_with(name)) return std::nullopt;
  return dashes + name.size();
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes,
                             [&](std::string_view prefix) { return text.starts_with(prefix); });
}

/// Whether `rest` may follow the name with nothing between them, as in `-DX` or `-O3`.
bool may_be_attached(const KnownFlag& flag, std::string_view rest) {
  if (flag.name == "-O") return rest.size() == 1 || rest == "fast";
  return flag.name.size() == 2 || flag.name == "-isystem";
}

}  // namespace

std::optional<FlagMatch> find_flag(std::string_view word) {
  for (const KnownFlag& flag : known_flags) {
    for (const std::string_view name : {flag.long_name, flag.name}) {
      const std::optional<std::size_t> end = end_of_name(word, name);
      if (!end) continue;
      if (*end == word.size()) return FlagMatch{&flag, *end};
      if (flag.value == none) continue;
      if (word[*end] == '=') return FlagMatch{&flag, *end + 1};
      if (name == flag.name && may_be_attached(flag, word.substr(*end)))
        return FlagMatch{&flag, *end};
    }
  }
  return std::nullopt;
}

bool is_harmless_host_option(std::string_view option) {
  if (starts_with_any(option, {"-Wp,", "-Ofast", "-m32", "-mx32", "-mlong-double", "-mms-"}))
    return false;
  return option == "-w" || starts_with_any(option, {"-W",
                                                    "-O",
                                                    "-g",
                                                    "-m",
                                                    "-l",
                                                    "-L",
                                                    "-pedantic",
                                                    "-pipe",
                                                    "-pthread",
                                                    "-rdynamic",
                                                    "-shared",
                                                    "-fPIC",
                                                    "-fpic",
                                                    "-fPIE",
                                                    "-fpie",
                                                    "-fopenmp",
                                                    "-fvisibility",
                                                    "-fdiagnostics-",
                                                    "-fexceptions",
                                                    "-fstack-protector",
                                                    "-fno-stack-protector",
                                                    "-fomit-frame-pointer",
                                                    "-fno-omit-frame-pointer",
                                                    "-fno-strict-aliasing",
                                                    "-funroll-loops",
                                                    "-fsanitize",
                                                    "-ffunction-sections",
                                                    "-fdata-sections"});
}

bool diverts_ptxas(std::string_view option) {
  constexpr std::array diverting = {"-o",    "--output-file",  "-arch", "--gpu-name",
                                    "-optf", "--options-file", "-h",    "--help",
                                    "-V",    "--version"};
  return std::ranges::count(diverting, option.substr(0, option.find('='))) > 0;
}

}  // namespace kjit
