// Several programs, each made relocatable and cached alone, then linked into one cubin.

#include <algorithm>

#include "compiler/client/programs/binary_program.hpp"
#include "compiler/client/programs/linking.hpp"
#include "compiler/client/programs/make_program.hpp"
#include "compiler/client/workers/limits.hpp"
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
      : BinaryProgram({joined_name(parts)}), parts_(std::move(parts)), runner_(&runner) {}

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

 private:
  Built build(const Target& target) override {
    std::vector<std::pair<std::string, Built>> built(parts_.size());
    for_each_index(parts_.size(), worker_count(), [&](std::size_t i) {
      built[i] = {parts_[i]->name(), parts_[i]->linkable(target)};
    });
    return link_artifacts(built, target, name(), *runner_);
  }

  std::vector<std::shared_ptr<Program>> parts_;
  JobRunner* runner_;
};

}  // namespace

std::shared_ptr<Program> make_linked_program(std::vector<std::shared_ptr<Program>> parts,
                                             JobRunner& runner) {
  return std::make_shared<LinkedProgram>(std::move(parts), runner);
}

}  // namespace kjit
