#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/artifact/artifact.hpp"
#include "compiler/artifact/names/adjoint_name.hpp"
#include "compiler/artifact/protocol/diagnostic.hpp"
#include "kjit/checks.hpp"
#include "support/hash.hpp"
#include "support/rooted_path.hpp"

// What the library and kjit-worker say to each other.
namespace kjit {

template <>
struct Codec<Checks> : FieldsCodec<Checks, Codec<Checks>> {
  static auto fields(auto& self) { return std::tie(self.bounds, self.races, self.nan); }
};

/// A source with all that decides its meaning, but for the files on disk.
struct Source {
  std::string name;  ///< A file name with no folder, or the name of a text.
  std::string text;
  std::map<std::string, std::string> defines;
  std::map<std::string, std::string> headers;
  std::vector<std::string> flags;
  std::vector<std::string> name_expressions;
  /// For the dialect, and for PTX on the CPU.
  Checks checks{};
  /// For the dialect.
  bool keeps_lines = false;
  bool is_for_debugger = false;
  /// For plain CUDA.
  Reading reading = Reading::automatic;
  /// Macros of the compiler's own to take away, before `defines` are defined.
  std::vector<std::string> undefines{};

  bool has_adjoints() const {
    return std::ranges::any_of(name_expressions, [](const std::string& name) {
      return AdjointName::of(name).has_value();
    });
  }

  /// The bytes of the text, the macros and the headers.
  std::uint64_t size() const {
    std::uint64_t bytes = text.size();
    for (const auto* named : {&defines, &headers}) {
      for (const auto& each : *named) bytes += each.second.size();
    }
    return bytes;
  }

  static auto fields(auto& self) {
    return std::tie(self.name, self.text, self.defines, self.headers, self.flags,
                    self.name_expressions, self.checks, self.keeps_lines, self.is_for_debugger,
                    self.reading, self.undefines);
  }
};

struct LinkInput {
  std::string name;
  std::string bytes;

  static auto fields(auto& self) { return std::tie(self.name, self.bytes); }
};

/// One build of one dialect kernel.
struct KernelBuild {
  Signature signature;
  KernelTraits traits;
  /// From LoweredKernel.
  std::string ir;
  Variant variant = Variant::general;
  Constants constants{};
  bool has_strict_math = false;
  bool may_widen = false;
  /// With either, the CPU's scheduler runs it.
  bool checks_races = false;
  bool is_for_debugger = false;

  static auto fields(auto& self) {
    return std::tie(self.signature, self.traits, self.ir, self.variant, self.constants,
                    self.has_strict_math, self.may_widen, self.checks_races, self.is_for_debugger);
  }
};

/// A pure function of itself, the compilers and the files that it reads.
struct Job {
  enum class Kind : std::uint8_t {
    lower,           ///< Dialect to Lowered.
    build_cuda,      ///< CUDA, or `kernels`, to an Artifact.
    build_cpu,       ///< One of `kernels`, or of the `entries` in PTX, to an Artifact for this CPU.
    describe_nvrtc,  ///< To an NvrtcDescription.
    preprocess_nvcc,  ///< CUDA to a Preprocessed. Never cached.
    build_nvcc,       ///< CUDA to an Artifact.
    link,             ///< `inputs` to an Artifact.
    emit,             ///< `kernels` to CUDA source, or to their IR after `last_pass`.
  };

  Kind kind = Kind::lower;
  Source source;
  std::string target;
  std::vector<KernelBuild> kernels;
  std::string last_pass;

  /// What is linked or translated, and its entry points.
  std::vector<EntryPoint> entries;
  std::vector<LinkInput> inputs;
  /// For nvcc, this keys the build in place of the source's text, defines and headers.
  Digest preprocessed;

  bool needs_nvrtc() const { return kind == Kind::build_cuda || kind == Kind::describe_nvrtc; }
  bool needs_toolkit() const {
    return kind != Kind::lower && kind != Kind::build_cpu && kind != Kind::emit;
  }
  /// What nvcc's children read is not seen, so its preprocessing is what keys its build.
  bool is_cached() const { return kind != Kind::preprocess_nvcc; }
  bool is_build() const {
    return kind != Kind::lower && kind != Kind::describe_nvrtc && kind != Kind::preprocess_nvcc &&
           kind != Kind::emit;
  }

  static auto fields(auto& self) {
    return std::tie(self.kind, self.source, self.target, self.kernels, self.last_pass, self.entries,
                    self.inputs, self.preprocessed);
  }
};

struct Preprocessed {
  Digest digest;
  /// Those that were included from the user's folders.
  std::vector<std::string> headers;

  static auto fields(auto& self) { return std::tie(self.digest, self.headers); }
};

struct NvrtcDescription {
  std::string version;
  std::vector<int> architectures;
  /// Whether the worker sees each file that it reads or looks for.
  bool is_watched = true;

  static auto fields(auto& self) {
    return std::tie(self.version, self.architectures, self.is_watched);
  }
};

/// Files by absolute path. One that was looked for in vain has no bytes.
using FileSet = std::map<std::string, std::optional<std::string>>;

/// Where NVRTC and its headers are.
struct ToolkitPaths {
  std::string nvrtc;
  std::vector<std::string> include_dirs;
  /// Each is empty where the toolkit lacks it.
  std::string nvcc;
  std::string jit_link;
  std::string device_runtime;
  std::string tile_assembler;

  static auto fields(auto& self) {
    return std::tie(self.nvrtc, self.include_dirs, self.nvcc, self.jit_link, self.device_runtime,
                    self.tile_assembler);
  }
};

/// A job, and where things are on this machine.
struct Request {
  Job job;
  Roots roots;
  /// Files that the compiler must see as given here, whatever is on disk now.
  FileSet known_files;
  ToolkitPaths toolkit;
  std::uint64_t max_source_bytes = 0;
  /// Rather than run the job again, precompile the preamble that its response offered.
  bool precompiles = false;

  static auto fields(auto& self) {
    return std::tie(self.job, self.roots, self.known_files, self.toolkit, self.max_source_bytes,
                    self.precompiles);
  }
};

struct Response {
  /// Why the job failed; nothing if it did not.
  std::optional<Diagnostics> failure;
  /// The job failed, and the worker cannot go on.
  bool is_last = false;
  /// The encoded result.
  std::string payload;
  /// For a build of `kernels`: the CUDA source or the IR that the device's compiler was given.
  std::string generated;
  /// Each of the user's files that the job looked for, with the very bytes that it saw.
  FileSet files;
  /// Why the result must not be cached; empty if it may be.
  std::string obstacle;
  /// The build IDs of what ran: either file may have been replaced since the key was made.
  Digest worker_id;
  Digest nvrtc_id;
  /// The source's opening directives, if the worker would gain by precompiling them; or, in answer
  /// to `precompiles`, if it has done so.
  std::vector<std::string> preamble;

  static auto fields(auto& self) {
    return std::tie(self.failure, self.is_last, self.payload, self.generated, self.files,
                    self.obstacle, self.worker_id, self.nvrtc_id, self.preamble);
  }
};

}  // namespace kjit
