#include "compiler/worker/cuda/canary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/worker/cuda/file_hooks.hpp"
#include "compiler/worker/cuda/nvrtc.hpp"

namespace kjit {
namespace {

constexpr const char* canary_source = R"(
#include "beside.h"
#include <searched.h>
#include "/kjit-canary/absolute.h"
#define NAMED <folder/named.h>
#include NAMED
#if __has_include("probed.h") && __has_include(<folder/probed.h>) && !__has_include(<absent.h>)
static_assert(FORCED + BESIDE + NEXT + ABSOLUTE + NESTED == 5, "");
#else
#error
#endif
)";

}  // namespace

bool reads_only_through_hooks(const ToolkitPaths& toolkit, int architecture) {
  const std::string top = "/kjit-canary/";
  Request request{.roots = {top + "source", top + "first", top + "second"},
                  .known_files = {{top + "forced.h", "#define FORCED 1\n"},
                                  {top + "absolute.h", "#define ABSOLUTE 1\n"},
                                  {top + "source/beside.h", "#pragma once\n#define BESIDE 1\n"},
                                  {top + "source/probed.h", "\n"},
                                  {top + "first/searched.h", "#include_next <searched.h>\n"},
                                  {top + "first/absent.h", std::nullopt},
                                  {top + "first/folder/named.h", std::nullopt},
                                  {top + "second/searched.h", "#define NEXT 1\n"},
                                  {top + "second/folder/named.h", "#include \"nested.h\"\n"},
                                  {top + "second/folder/nested.h", "#define NESTED 1\n"},
                                  {top + "second/folder/probed.h", "\n"}}};
  request.job.source = {.name = "canary.cu", .text = canary_source};
  SourceFiles files(request);
  const Nvrtc& nvrtc = Nvrtc::at(toolkit.nvrtc);
  const FileHooks hooks(files, toolkit.include_dirs);
  const std::vector<std::string> options = {fmt::format("-arch=compute_{}", architecture),
                                            "--minimal", "--pre-include=" + top + "forced.h",
                                            "-I" + request.roots[1], "-I" + request.roots[2]};
  return nvrtc.compile({files.main_path(), files.main_text(), options, {}}).succeeded &&
         std::ranges::all_of(request.known_files,
                             [&](const auto& file) { return files.record().contains(file.first); });
}

}  // namespace kjit
