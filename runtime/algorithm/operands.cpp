#include "runtime/algorithm/operands.hpp"

#include "runtime/array/copy.hpp"
#include "runtime/stream/profiler.hpp"
#include "runtime/stream/registry.hpp"

namespace kjit::detail {

Operands::Operands(const char* algorithm, std::initializer_list<const AnyArray*> arrays)
    : name_(algorithm) {
  DeviceState& device = *state_of(**arrays.begin()).device;
  for (const AnyArray* each : arrays) {
    if (const DeviceState& other = *state_of(*each).device; &other != &device) {
      fail<ArgumentError>(
          "{} needs its arrays on one device, got {} and {}; move one with .to(device)", algorithm,
          device.id(), other.id());
    }
  }
  stream_ = &state_of(this_stream(device));
}

AnyArray Operands::temporary(DType type, const Shape& shape) const {
  const auto bytes = static_cast<std::size_t>(element_count(shape, type.size())) * type.size();
  return make_array(
      elements_over(allocate(*stream_, bytes, Purpose::internal), type, shape, false));
}

void* Operands::use(const AnyArray& array, bool writes) {
  add_needs(needs_, state_of(array), writes);
  return state_of(array).data();
}

void* Operands::read(const AnyArray& array, bool must_copy) {
  const Elements& elements = state_of(array);
  if (elements.layout == Layout::contiguous && !must_copy) return use(array, false);
  const AnyArray& copy = held_.emplace_back(temporary(elements.dtype, elements.shape));
  copy_elements(state_of(copy), elements, *stream_);
  return use(copy, false);
}

void* Operands::write(const AnyArray& array, bool keeps) {
  const Elements& elements = state_of(array);
  if (elements.layout == Layout::contiguous) return use(array, true);
  const AnyArray& stand_in =
      written_.emplace_back(array, temporary(elements.dtype, elements.shape)).second;
  if (keeps) copy_elements(state_of(stand_in), elements, *stream_);
  return use(stand_in, true);
}

AnyArray Operands::result(DType type, AlgorithmPlan& plan) {
  constexpr std::size_t most_shared_bytes = 12288;
  const std::size_t wanted = plan.count > 0 ? stream_->queue().workspace_bytes(plan) : 0;
  const bool shares = wanted != 0 && wanted <= most_shared_bytes;
  std::shared_ptr<Allocation> memory =
      allocate(*stream_, shares ? workspace_alignment + wanted : type.size(), Purpose::internal);
  if (shares) plan.workspace = static_cast<std::byte*>(memory->data()) + workspace_alignment;
  AnyArray array = Access::make<AnyArray>(
      std::make_shared<ArrayState>(std::move(memory), type, Shape{1}, false), false);
  use(array, true);
  return array;
}

void Operands::run(AlgorithmPlan plan) {
  std::shared_ptr<Allocation> workspace;
  if (plan.workspace == nullptr) {
    workspace = allocate(*stream_, stream_->queue().workspace_bytes(plan), Purpose::internal);
    plan.workspace = static_cast<std::byte*>(workspace->data());
    needs_.push_back({workspace.get(), true});
  }
  std::shared_ptr<const WorkLabel> label;
  if (is_profiling.load(std::memory_order_relaxed))
    label = std::make_shared<WorkLabel>(WorkLabel{std::string("kjit::") + name_});
  stream_->submit(needs_.items(), [&](Queue& queue, Capture* capture) {
    enqueue_timed(label, *stream_, capture, [&] { queue.compute(plan); });
  });
  for (const auto& [array, stand_in] : written_)
    copy_elements(state_of(array), state_of(stand_in), *stream_);
}

}  // namespace kjit::detail
