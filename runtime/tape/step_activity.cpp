#include "runtime/tape/step_activity.hpp"

namespace kjit::detail {
namespace {

class ActivityFinder {
 public:
  explicit ActivityFinder(Regions& regions) : regions_(&regions) {}

  void go_forward(const Step& step, std::size_t index) {
    const bool casts = std::ranges::any_of(
        step.touches, [&](const Touch& touch) { return is_cast(touch, index); });
    const bool depends = casts || std::ranges::any_of(step.touches, [&](const Touch& touch) {
                           return (touch.usage.reads && touch.is_real && varies(touch, index)) ||
                                  revives_bits(touch, index);
                         });
    if (depends && step.kind == Step::Kind::escape) {
      fail<UnsupportedError>(
          "cannot differentiate {}: it reads an array that has a gradient, and writes to a raw "
          "address or a CudaArray, where a tape cannot follow; use with_backward",
          step.describe());
    }
    for (const Touch& touch : step.touches) {
      if (!touch.usage.writes) continue;
      for (Region* region : regions_->of(*touch.array)) {
        region->is_written = true;
        if ((depends && touch.usage.casts) ||
            (step.kind == Step::Kind::copy && has_bits(step.touches.front(), index)))
          region->has_bits_from = std::min(region->has_bits_from, index);
        if (depends && (touch.is_real || casts))
          region->varies_from = std::min(region->varies_from, index);
      }
    }
  }

  StepActivity go_back(const Step& step, std::size_t index) {
    StepActivity activity;
    for (const Touch& touch : step.touches) {
      activity.is_result.push_back(touch.usage.writes && (touch.is_real || is_cast(touch, index)) &&
                                   matters(touch, index));
      activity.is_needed |= activity.is_result.back();
    }
    if (!activity.is_needed) return {};
    for (const Touch& touch : step.touches) {
      for (Region* region : regions_->of(*touch.array))
        region->is_useful |= touch.usage.reads && region->varies_from <= index &&
                             (touch.is_real || is_cast(touch, index));
    }
    for (const Touch& touch : step.touches) {
      activity.is_active.push_back(touch.is_real && matters(touch, index));
      refuse_if_lost(step, touch, index);
    }
    return activity;
  }

 private:
  bool varies(const Touch& touch, std::size_t index) const {
    return std::ranges::any_of(regions_->of(*touch.array),
                               [&](const Region* each) { return each->varies_from <= index; });
  }
  bool matters(const Touch& touch, std::size_t index) const {
    return std::ranges::any_of(regions_->of(*touch.array), [&](const Region* each) {
      return each->varies_from <= index && each->is_useful;
    });
  }

  bool has_bits(const Touch& touch, std::size_t index) const {
    return std::ranges::any_of(regions_->of(*touch.array),
                               [&](const Region* each) { return each->has_bits_from < index; });
  }
  /// Whether it makes numbers again of what an earlier kernel wrote as integers.
  bool revives_bits(const Touch& touch, std::size_t index) const {
    return touch.usage.reads && (touch.usage.casts || touch.is_real) && has_bits(touch, index);
  }

  /// A strided view, or a variable, only lies between numbers that have a gradient.
  bool is_cast(const Touch& touch, std::size_t index) const {
    return !touch.is_real && touch.array->layout == Layout::contiguous && !touch.array->place &&
           varies(touch, index);
  }

  void refuse_if_lost(const Step& step, const Touch& touch, std::size_t index) const {
    if (step.kind == Step::Kind::custom) return;
    if (revives_bits(touch, index)) {
      fail<UnsupportedError>(
          "cannot differentiate {}: it reads an {} to which an earlier kernel wrote the bits of "
          "numbers that have a gradient, and no bit cast has a derivative",
          step.describe(), touch.array->describe());
    }
    if (!matters(touch, index)) return;
    if (is_cast(touch, index)) {
      fail<UnsupportedError>(
          "cannot differentiate {}: it takes numbers that have a gradient as an {}, and no bit "
          "cast has a derivative",
          step.describe(), touch.array->describe());
    }
    if (!touch.is_real) return;
    if (step.kind == Step::Kind::opaque || step.kind == Step::Kind::escape) {
      fail<UnsupportedError>(
          "cannot differentiate {}: it uses an {} that has a gradient, and {}; give it a backward "
          "pass with kjit::with_backward",
          step.describe(), touch.array->describe(),
          step.launch ? "only dialect kernels on arrays have adjoints" : "it has no derivative");
    }
    if (step.kind == Step::Kind::launch && touch.leaf == Touch::no_leaf) {
      fail<UnsupportedError>(
          "cannot differentiate {}: it reaches an {} that has a gradient through a raw address; "
          "pass the array itself",
          step.describe(), touch.array->describe());
    }
  }

  Regions* regions_;
};

}  // namespace

std::vector<StepActivity> find_activity(const std::deque<Step>& steps, Regions& regions,
                                        const Elements* loss) {
  ActivityFinder finder(regions);
  for (std::size_t i = 0; i < steps.size(); ++i) finder.go_forward(steps[i], i);
  if (loss != nullptr) {
    for (Region* region : regions.of(*loss)) region->is_useful = true;
  } else {
    for (Region& region : regions.all()) region.is_useful = !region.wanted.empty();
  }
  std::vector<StepActivity> all(steps.size());
  for (std::size_t i = steps.size(); i-- > 0;) all[i] = finder.go_back(steps[i], i);
  return all;
}

}  // namespace kjit::detail
