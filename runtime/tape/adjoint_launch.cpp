#include "runtime/tape/adjoint_launch.hpp"

#include "compiler/artifact/names/adjoint_name.hpp"
#include "runtime/array/repeats.hpp"
#include "runtime/tape/accumulate.hpp"

namespace kjit::detail {
namespace {

/// How many of an adjoint's parameters follow `loop_claims`, with the usage of the variables.
constexpr std::size_t usages_after_claims = 4;

Leaves leaves_in(const RecordedLaunch& launch) {
  Leaves leaves;
  flatten(launch.kernel->signature(*launch.device), fields_in(launch.arguments.reference()),
          leaves);
  return leaves;
}

/// The program may give two arrays one gradient.
bool share_a_gradient(const Elements& first, const Elements& second, Regions& regions) {
  for (const Region* one : regions.of(first)) {
    for (const Region* other : regions.of(second)) {
      if (one != other && one->wanted.size() == 1 && other->wanted.size() == 1 &&
          overlaps(one->wanted[0].gradient, other->wanted[0].gradient))
        return true;
    }
  }
  return false;
}

}  // namespace

void LoopStorage::add_arguments(std::vector<Argument>& arguments, DeviceState* device) {
  const std::uint64_t words = bytes_ / sizeof(std::uint64_t);
  if (device == nullptr) {
    arguments.insert(arguments.end(), 2, nullptr);
  } else {
    Pool& pool = pools_[device];
    const auto make = [&](DType type, std::size_t count) {
      return make_array(tape_array(*device, false, type, count));
    };
    if (!pool.claims) {
      pool = {make(dtype_of<unsigned>(), 1 + (words / AdjointName::least_chunk_words)),
              make(dtype_of<std::uint64_t>(), words + 1)};
      pool.claims.zero();
    }
    arguments.insert(arguments.end(), {raw(pool.claims), raw(pool.chunks)});
  }
  arguments.insert(arguments.end(), {words, !can_grow_});
}

DeviceState* LoopStorage::find_exhausted() const {
  for (const auto& [device, pool] : pools_) {
    unsigned has_run_out = 0;
    pool.claims.slice({0, 1}).read_bytes(std::as_writable_bytes(std::span(&has_run_out, 1)));
    if (has_run_out != 0) return device;
  }
  return nullptr;
}

AdjointLaunch::AdjointLaunch(const Step& step, const StepActivity& activity, Regions& regions)
    : step_(&step) {
  const RecordedLaunch& launch = *step.launch;
  ModuleState& module = *launch.module;
  const KernelInterface& kernel = launch.kernel->interface(*launch.device);
  AdjointName name{kernel.signature.name};
  const DeviceScope scope(launch.device->handle());
  if (module.program().traits().is_prebuilt) {
    try {
      adjoint_ = &module.kernel(name.text());
    } catch (const ArgumentError&) {
      fail<UnsupportedError>(
          "cannot differentiate {}: {} lacks its adjoint; make the bundle with '{}' among its "
          "kernels",
          step.describe(), module.program().name(), name.text());
    }
    const std::vector<Parameter> leaves = leaves_of(kernel.signature.parameters);
    for (std::size_t i = 0; i < leaves.size(); ++i)
      active_ += may_have_gradient(leaves[i], kernel.members.at(i)) ? '1' : '0';
    active_ += '1';
  } else {
    active_.assign(kernel.usage.size(), '0');
    for (std::size_t i = 0; i < step.touches.size(); ++i) {
      if (activity.is_active[i]) active_[static_cast<std::size_t>(step.touches[i].leaf)] = '1';
    }
    name.active = active_;
    name.is_exclusive = is_exclusive(regions);
    adjoint_ = &module.kernel(name.text());
  }

  std::size_t parameter = active_.size() - 1;
  for (std::size_t leaf = 0; leaf + 1 < active_.size(); ++leaf) {
    if (active_[leaf] == '0') continue;
    const Touch* touch = touch_of(leaf);
    if (touch != nullptr && !touch->array->memory && interface().usage[parameter + 1].reads) {
      fail<UnsupportedError>(
          "cannot differentiate {}: it chooses among arrays or addresses at run time, and one is "
          "bucketed; clone that first",
          step.describe());
    }
    parameter += AdjointName::parameters_per_gradient;
  }
}

const Touch* AdjointLaunch::touch_of(std::size_t leaf) const {
  const auto found = std::ranges::find(step_->touches, static_cast<int>(leaf), &Touch::leaf);
  return found != step_->touches.end() ? &*found : nullptr;
}

bool AdjointLaunch::is_exclusive(Regions& regions) const {
  const auto is_active = [&](const Touch& touch) {
    return touch.leaf != Touch::no_leaf && active_[static_cast<std::size_t>(touch.leaf)] == '1';
  };
  for (const Touch& one : step_->touches) {
    if ((is_active(one) || one.usage.writes) && may_repeat(*one.array)) return false;
    for (const Touch& other : step_->touches) {
      if (&one == &other) continue;
      const bool are_active = is_active(one) && is_active(other);
      if ((one.usage.writes || are_active) && overlaps(*one.array, *other.array)) return false;
      if (are_active && share_a_gradient(*one.array, *other.array, regions)) return false;
    }
  }
  return element_count(std::get<Extent>(step_->launch->shape), 1) <= most_narrow_elements;
}

bool AdjointLaunch::needs_storage() const {
  return interface().usage.rbegin()[usages_after_claims].any();
}

std::vector<const Touch*> AdjointLaunch::rewritten() const {
  const std::vector<ArrayUse>& usage = interface().usage;
  std::vector<const Touch*> found;
  for (const Touch& touch : step_->touches) {
    const auto leaf = static_cast<std::size_t>(touch.leaf);
    if (touch.usage.writes && (touch.leaf == Touch::no_leaf ||
                               (leaf + 1 == active_.size() ? usage.back() : usage[leaf]).writes))
      found.push_back(&touch);
  }
  return found;
}

void AdjointLaunch::run(Mirrors& mirrors, LoopStorage& storage) const {
  const RecordedLaunch& launch = *step_->launch;
  Leaves all = leaves_in(launch);
  std::vector<Argument> rest;
  for (std::size_t leaf = 0; leaf + 1 < active_.size(); ++leaf) {
    if (active_[leaf] == '0') continue;
    const ArgumentRef& given = all.items()[leaf];
    const Touch* touch = touch_of(leaf);
    if (touch != nullptr) {
      const Bytes bytes = touch->array->memory && touch->array->size > 0
                              ? touch->array->extent_in_memory()
                              : Bytes{};
      rest.insert(rest.end(), {make_array(mirrors.of(*touch->array)), bytes.begin, bytes.end});
      continue;
    }
    // A bundle's adjoint also has a gradient for an array that the kernel never uses, or is null.
    if (given.kind == ArgumentRef::Kind::raw)
      fail<UnsupportedError>("cannot differentiate {}: a bundle's adjoint takes no raw address",
                             step_->describe());
    const Elements* unused = elements_in(given);
    rest.insert(rest.end(), {unused != nullptr ? Argument(make_array(*unused)) : nullptr,
                             std::uint64_t{0}, std::uint64_t{0}});
  }
  const Touch* variables = active_.back() == '1' ? touch_of(active_.size() - 1) : nullptr;
  rest.push_back(variables != nullptr ? Argument(raw(make_array(mirrors.of(*variables->array))))
                                      : nullptr);
  storage.add_arguments(rest, needs_storage() ? launch.device : nullptr);

  // The arrays that the kernel reached through addresses go along with the last argument.
  ArrayUses hidden;
  for (const Touch& touch : step_->touches) {
    if (touch.leaf != Touch::no_leaf) continue;
    if (touch.usage.writes) {
      hidden.writes.emplace_back(raw(make_array(*touch.array)));
    } else if (is_within_reach(*touch.array, *launch.device)) {
      hidden.reads.emplace_back(make_array(*touch.array));
    }
  }
  if (!hidden.reads.empty() || !hidden.writes.empty())
    rest.back() = with_arrays(rest.back(), std::move(hidden));
  for (const Argument& each : rest) all.push_back(each.reference());
  launch.launch(*adjoint_, all.items());
}

}  // namespace kjit::detail
