#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/artifact/artifact.hpp"
#include "compiler/artifact/bundle/bundle.hpp"
#include "compiler/artifact/names/deduction.hpp"
#include "compiler/client/jobs/job_runner.hpp"
#include "compiler/client/options/flag_summary.hpp"
#include "kjit/compile_report.hpp"
#include "kjit/target.hpp"

namespace kjit {

/// What is known of a program without compiling it.
struct ProgramTraits {
  /// What errors call it.
  std::string name;
  /// Else by a Grid.
  bool is_launched_by_extent = false;
  /// A kernel's parameters are the same on every target.
  bool has_one_signature = false;
  /// Its variables lie in a buffer that the runtime makes, and not in its binaries.
  bool has_variable_buffer = false;
  bool runs_on_cpu = false;
  bool runs_on_gpu = true;
  /// It has code for `fixed_targets` alone, and needs no compiler.
  bool is_prebuilt = false;
  /// Those of an image or a bundle, or that of an `-arch` flag.
  std::vector<Target> fixed_targets{};
  /// Those that it is built with, where a device can make them.
  Checks checks{};
  /// How many sets of constants a kernel may be built with.
  int most_specialisations = 0;
  FlagSummary flags{};

  /// Those of every program in the dialect, from source or from a bundle.
  static ProgramTraits of_dialect(std::string name) {
    return {.name = std::move(name),
            .is_launched_by_extent = true,
            .has_one_signature = true,
            .has_variable_buffer = true,
            .runs_on_cpu = true};
  }
};

/// What a program declares, whatever the target. It lives as long as the program.
struct Declarations {
  /// Those in the variable buffer.
  std::span<const ModuleVariable> variables{};
  std::span<const KernelTemplate> templates{};
  /// How many binaries it takes to run every plain or declared kernel on one target.
  std::size_t binary_count = 1;
};

/// How to call a kernel.
struct KernelInterface {
  Signature signature;
  /// The `abi` of its entry points.
  int convention = 0;
  /// Those to build ahead, the general one first. The large one comes with the contiguous, but is
  /// rare, and waits until a launch needs it.
  std::vector<Variant> variants = {Variant::general};
  /// Those of the reducing variant, which is then the last.
  std::vector<Reduction> reductions{};
  bool uses_variables = false;
  std::vector<MemberMap> members{};
  std::vector<ArrayUse> usage{};
};

/// One entry point of an artifact.
struct Code {
  std::shared_ptr<const Artifact> artifact;
  const EntryPoint* entry = nullptr;
};

struct Built {
  /// Null if the job runner declined to make it.
  std::shared_ptr<const Artifact> artifact;
  /// False if it came from the cache.
  bool ran = false;
};

struct Binaries {
  std::vector<Built> all;
  /// The compilers' warnings.
  std::string log;
  std::vector<std::string> notes{};

  static Binaries of(const Built& built) {
    return {{built}, built.artifact ? built.artifact->log : ""};
  }
  CompileReport report() const;
};

/// Lines for a log, each with the program's name.
std::string as_log(const std::string& name, const std::vector<std::string>& warnings);

/// Who will run some binaries.
enum class Audience : std::uint8_t {
  this_process,
  /// The same, but only what holds the variables is wanted.
  variables,
  /// Other machines, with no compiler: CPU code is for portable instruction sets, and no variant
  /// waits for a launch.
  bundle,
};

/// Where a module's artifacts come from. It knows no device, keeps what it has built, and is safe
/// to share between threads. Kernel names are normalised. Members throw CompileError, and
/// ArgumentError for a kernel that is not there.
class Program {
 public:
  explicit Program(ProgramTraits traits) : traits_(std::move(traits)) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  virtual ~Program() = default;

  const ProgramTraits& traits() const { return traits_; }
  const std::string& name() const { return traits_.name; }

  /// What to ask for on a GPU of this capability (90 for 9.0). Throws LoadError if none of the
  /// fixed targets runs there.
  Target target_for(int capability) const;

  /// The same, but nothing if no flag and no prebuilt code has a say there.
  virtual std::optional<Target> chosen_for(int capability) const;

  /// The PTX targets to try on such a GPU, best first, once it has refused the code for `refused`.
  virtual std::vector<Target> fallbacks(const Target& refused, int capability) const;

  /// The best of the targets that flags or prebuilt code name, as a part of a link on such a GPU.
  std::optional<Target> part_for(int capability) const;

  /// What to build as a part of a link for `target`.
  Target part_target(const Target& target) const;

  /// A file is for the architecture that was asked for, but flags may choose its `a` or `f` form.
  virtual Target target_to_save(const Target& asked) const;

  /// Lines for the log, about the flags that a build for `target` does not follow.
  virtual std::string flag_warnings(const Target& target) const;
  /// The same, as a part of a link.
  std::string link_warnings(const Target& target) const;

  /// Null unless the name is a template's, and leaves arguments to deduce.
  const KernelTemplate* open_template(const std::string& kernel);

  virtual Declarations declarations() { return {}; }

  /// On `target`; with none given, on any that will do.
  virtual KernelInterface interface(const std::string& kernel,
                                    const std::optional<Target>& target) = 0;

  /// Throws if the kernel is known not to be there.
  virtual void check_kernel(const std::string& kernel, const std::optional<Target>& target) {
    interface(kernel, target);
  }

  virtual Code code(const std::string& kernel, Variant variant, const Target& target,
                    const Constants& constants) = 0;

  /// Where `code` gives the CPU PTX, which holds the variables, this gives the shared object for
  /// that kernel. Any other code stays as it is. Throws UnsupportedError.
  virtual Code translated(const Code& code) { return code; }

  /// Told the name of each binary that is ready, perhaps on several threads at once.
  using OnBuilt = std::function<void(const std::string&)>;

  /// The code of every plain or declared kernel.
  virtual Binaries binaries(const Target& target, Audience audience, const OnBuilt& on_built) = 0;

  /// The same in one binary.
  virtual Built whole(const Target& target) = 0;

  /// The program's inputs to a link for `target`.
  virtual std::vector<Built> link_inputs(const Target& target);

  /// The name under which a kernel is declared, by each other spelling that deduction may give.
  virtual std::map<std::string, std::string> aliases() { return {}; }

  /// The files on disk that its compiles have included so far.
  virtual std::vector<std::string> headers() { return {}; }

  /// Those files, and the ones that were looked for in vain, as they were seen.
  virtual Snapshot snapshot() { return Snapshot(); }
  /// From now on it sees these files as another program has, unless it has seen one otherwise.
  virtual void adopt(const Snapshot& /*seen*/) {}

  /// Null unless it is one source.
  virtual const Input* input() const { return nullptr; }
  /// Empty unless it is linked.
  virtual std::span<const std::shared_ptr<Program>> linked_parts() const { return {}; }
  /// Of the code, if it is prebuilt.
  virtual Digest prebuilt_digest() const { return {}; }
  /// Null unless it is a bundle.
  virtual const Bundle* bundle_held() const { return nullptr; }

  /// The CUDA source of one kernel, or of all when `kernel` is empty.
  virtual std::string emit(const std::string& kernel);
  virtual std::string emit_ir(const std::string& pass, const std::string& kernel);

  /// A new program from the same inputs, whose jobs go to `runner`. If that may decline jobs, ask
  /// the new program only for `declarations` and `binaries`, which then go as far as they can.
  virtual std::shared_ptr<Program> with_runner(JobRunner& runner) const = 0;

 protected:
  /// Null if there is none.
  const KernelTemplate* template_named(std::string_view name);

  /// Throws a LoadError that lists the fixed targets.
  [[noreturn]] void refuse_device(const std::string& device) const;

  [[noreturn]] void refuse_unknown(const std::string& kernel,
                                   const std::vector<std::string>& known) const;

 private:
  std::string check_warnings(const Target& target) const;

  /// The fixed targets, and the offered ones that can be built.
  std::vector<Target> named_targets() const;

  /// Whether it is a source whose code is linked, if only with the device runtime.
  bool is_linked() const { return !traits_.is_prebuilt && traits_.flags.is_relocatable(); }

  const ProgramTraits traits_;
};

}  // namespace kjit
