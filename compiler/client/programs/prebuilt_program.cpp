// PTX, a cubin or a fatbin. It needs no worker, no NVRTC and no cache.

#include <algorithm>

#include "compiler/artifact/image/image.hpp"
#include "compiler/client/programs/binary_program.hpp"
#include "compiler/client/programs/make_program.hpp"
#include "support/fail.hpp"

namespace kjit {
namespace {

ProgramTraits traits_of(const std::vector<Image>& images, const std::string& name) {
  ProgramTraits traits{.name = name, .is_prebuilt = true};
  for (const Image& image : images) traits.fixed_targets.push_back(image.target);
  return traits;
}

class PrebuiltProgram : public BinaryProgram {
 public:
  PrebuiltProgram(std::string bytes, std::vector<Image> images, const std::string& name)
      : BinaryProgram(traits_of(images, name)),
        bytes_(std::move(bytes)),
        images_(std::move(images)) {}

  std::shared_ptr<Program> with_runner(JobRunner&) const override {
    return std::make_shared<PrebuiltProgram>(bytes_, images_, name());
  }

  Built linkable(const Target& target) override {
    if (!holds_lto(bytes_)) return build(target);
    return {std::make_shared<const Artifact>(Artifact{.target = target.name(), .binary = bytes_})};
  }

 private:
  Built build(const Target& target) override {
    auto image = std::ranges::find(images_, target, &Image::target);
    if (image == images_.end())
      image = std::ranges::find(images_, target_for(target.architecture()), &Image::target);
    return {std::make_shared<const Artifact>(
        Artifact{image->target.name(), image->bytes, entry_points(*image), "", image->variables})};
  }

  std::string bytes_;
  std::vector<Image> images_;
};

}  // namespace

std::shared_ptr<Program> make_prebuilt_program(std::string bytes, const std::string& name) try {
  std::vector<Image> images = read_images(bytes);
  return std::make_shared<PrebuiltProgram>(std::move(bytes), std::move(images), name);
} catch (const LoadError& error) {
  fail<LoadError>("cannot load {}: {}", name, error.what());
}

}  // namespace kjit
