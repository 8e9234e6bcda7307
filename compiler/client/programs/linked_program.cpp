// Several programs, each made relocatable and cached alone, then linked into one cubin.

#include <algorithm>

#include "compiler/artifact/target.hpp"
#include "compiler/client/jobs/supported_targets.hpp"
#include "compiler/client/programs/binary_program.hpp"
#include "compiler/client/programs/linking.hpp"
#include "compiler/client/programs/make_program.hpp"
#include "compiler/client/workers/limits.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

namespace kjit {
namespace {

std::string joined_name(const std::vector<std::shared_ptr<Program>>& parts) {
  std::vector<std::string> names;
  names.reserve(parts.size());
  for (const auto& part : parts) names.push_back(part->name());
  return join(names, " + ");
}

class LinkedProgram : public BinaryProgram {
 public:
  LinkedProgram(std::vector<std::shared_ptr<Program>> parts, JobRunner& runner)
      : BinaryProgram({joined_name(parts)}, runner), parts_(std::move(parts)) {}

  std::shared_ptr<Program> with_runner(JobRunner& runner) const override {
    std::vector<std::shared_ptr<Program>> parts = parts_;
    for (auto& part : parts) part = part->with_runner(runner);
    return make_linked_program(std::move(parts), runner);
  }

  std::vector<std::string> headers() override {
    std::vector<std::string> all;
    for (const auto& part : parts_) std::ranges::move(part->headers(), std::back_inserter(all));
    return all;
  }

  Snapshot snapshot() override {
    Snapshot all;
    for (const auto& part : parts_) all.merge(part->snapshot());
    return all;
  }

  void adopt(const Snapshot& seen) override {
    for (const auto& part : parts_) part->adopt(seen);
  }

  std::span<const std::shared_ptr<Program>> linked_parts() const override { return parts_; }

  std::optional<Target> chosen_for(int capability) const override {
    for (const auto& part : parts_) {
      // This throws for an -arch that cannot run there.
      if (!part->traits().is_prebuilt && !part->part_for(capability)) part->chosen_for(capability);
    }
    const std::vector<Target> chosen = choices_of_parts(capability);
    if (chosen.empty()) return std::nullopt;
    return link_target(target_for_capability(capability), chosen);
  }

  std::vector<Target> fallbacks(const Target&, int) const override { return {}; }

  Target target_to_save(const Target& asked) const override {
    if (asked.kind() != Target::Kind::cubin || asked.suffix() != 0) return asked;
    return link_target(asked, choices_of_parts(asked.architecture()));
  }

  std::string flag_warnings(const Target& target) const override {
    std::string lines;
    for (const auto& part : parts_) lines += part->link_warnings(target);
    return lines;
  }

 private:
  /// Only `a` and `f` targets have a bearing on the link's.
  std::vector<Target> choices_of_parts(int capability) const {
    std::vector<Target> chosen;
    for (const auto& part : parts_) {
      const std::optional<Target> target = part->part_for(capability);
      if (target && target->suffix() != 0) chosen.push_back(*target);
    }
    return chosen;
  }

  Built build(const Target& target) override {
    if (!target.is_cuda())
      fail<UnsupportedError>(
          "{} is linked, so it runs only on a GPU; for the CPU, make it one source", name());
    std::vector<std::vector<Built>> inputs(parts_.size());
    for_each_index(parts_.size(), worker_count(),
                   [&](std::size_t i) { inputs[i] = parts_[i]->link_inputs(target); });
    std::vector<LinkPart> all;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      for (const Built& built : inputs[i]) all.push_back({parts_[i].get(), built});
    }
    return link_parts(all, target, name(), runner());
  }

  std::vector<std::shared_ptr<Program>> parts_;
};

}  // namespace

std::shared_ptr<Program> make_linked_program(std::vector<std::shared_ptr<Program>> parts,
                                             JobRunner& runner) {
  return std::make_shared<LinkedProgram>(std::move(parts), runner);
}

}  // namespace kjit
