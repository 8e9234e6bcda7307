// A copy is at most three steps: gather on the source's device, transfer contiguous bytes, scatter
// on the destination's. Staging is an array like any other, so the steps order themselves.

#include "runtime/array/copy.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "kjit/copy.hpp"
#include "runtime/array/repeats.hpp"
#include "runtime/backend/cpu/host_loops.hpp"
#include "runtime/stream/recorder.hpp"
#include "runtime/stream/registry.hpp"
#include "runtime/stream/route.hpp"

namespace kjit {
namespace detail {
namespace {

bool is_contiguous(const Elements& array) { return array.layout == Layout::contiguous; }

bool is_in_pool(const Elements& array) {
  const auto pooled = [](const std::shared_ptr<Allocation>& memory) {
    return memory && memory->kind() == Allocation::Kind::pool;
  };
  return pooled(array.memory) || std::ranges::any_of(array.parts, [&](const Part& part) {
           return !part.is_table && pooled(part.memory);
         });
}

void check_capturable(const Elements& destination, const Elements& source) {
  if (destination.device == source.device || !is_in_pool(destination) || !is_in_pool(source))
    return;
  const Device to = destination.device->handle();
  const Device from = source.device->handle();
  if (!is_pool_access_enabled(to, from) && !is_pool_access_enabled(from, to)) {
    fail<UnsupportedError>(
        "a copy between the pools of {} and {} cannot be captured without pool access; enable it "
        "in either direction, or switch one pool off",
        from.id(), to.id());
  }
}

[[gnu::always_inline]] inline void enqueue_transfer(Queue& queue, const Elements& to,
                                                    const Elements& from, const Capture* capture) {
  const auto gpu_of = [](const Elements& side) {
    return side.device->is_cuda() ? &side.device->backend() : nullptr;
  };
  queue.transfer({to.data(), gpu_of(to), from.data(), gpu_of(from), to.bytes(), capture != nullptr,
                  to.is_pageable() || from.is_pageable()});
}

/// Whether the copy is one transfer that the stream can make itself, as most are.
bool is_single_transfer(const Elements& to, const Elements& from, const StreamState& stream) {
  const DeviceState* device = &stream.device();
  if (!is_contiguous(to) || !is_contiguous(from) || (to.device != device && from.device != device))
    return false;
  if (to.device != from.device)
    return device->is_cuda() && (!to.device->is_cuda() || !from.device->is_cuda());
  const Bytes written = to.extent_in_memory();
  const Bytes read = from.extent_in_memory();
  return written.end <= read.begin || read.end <= written.begin;
}

[[gnu::hot]] void transfer_on(StreamState& stream, const Elements& to, const Elements& from) {
  const auto enqueue = [&](Queue& queue, const Capture* capture) {
    enqueue_transfer(queue, to, from, capture);
  };
  const std::array needs = {from.need(false), to.need(true)};
  if (to.device == from.device || to.is_pageable() == from.is_pageable() || stream.capture())
    return stream.submit(needs, enqueue);
  // The driver may read pageable memory at once, and is done with it on return, so the host waits
  // for that side rather than the stream.
  const Need& pageable = needs[to.is_pageable() ? 1 : 0];
  wait_on_host(*pageable.resource, pageable.writes);
  const std::span on_gpu(&needs[to.is_pageable() ? 0 : 1], 1);
  if (to.is_pageable() &&
      !(stream.has_run_everything() && on_gpu[0].resource->conflicts(false).empty())) {
    // The driver would wait inside the copy, and hold up other threads' calls meanwhile.
    stream.submit(on_gpu, [](Queue&, Capture*) {});
    stream.drain();
  }
  stream.submit(on_gpu, enqueue);
  if (!to.is_pageable()) return;
  stream.drain();
  stream.device().tidy();
}

class Copy {
 public:
  Copy(const Elements& destination, const Elements& source, StreamState& stream, IndexFault* fault)
      : destination_(&destination),
        source_(&source),
        fault_(fault),
        route_(stream),
        defers_(route_.is_capturing() || (!destination.is_pageable() && !source.is_pageable())) {}

  void run() const {
    const Elements& to = *destination_;
    const Elements& from = *source_;
    if (route_.is_capturing()) check_capturable(to, from);
    if (to.device == from.device) {
      if (!overlaps(to, from)) return move(to, from);
      const Elements staged = staging(*to.device);
      move(staged, from);
      return move(to, staged);
    }
    if (is_contiguous(to) && is_contiguous(from)) return transfer(to, from);
    // All staging comes first, so that running out of memory leaves the destination untouched.
    const Elements gathered = is_contiguous(from) ? from : staging(*from.device);
    const Elements landed = is_contiguous(to) ? to : staging(*to.device);
    if (!is_contiguous(from)) move(gathered, from);
    transfer(landed, gathered);
    if (!is_contiguous(to)) move(to, landed);
  }

  /// A contiguous copy of the source, on its own device.
  Elements snapshot() const {
    Elements copy = staging(*source_->device);
    move(copy, *source_);
    return copy;
  }

 private:
  Elements staging(DeviceState& device) const {
    const Elements& model = *destination_;
    if (device.is_cuda() || !route_.stream().device().is_cuda()) {
      const bool for_peer = route_.is_capturing() && model.device != source_->device &&
                            model.device->is_cuda() && source_->device->is_cuda();
      return elements_over(allocate(route_.stream_on(device), model.bytes(),
                                    for_peer ? Purpose::internal_for_peer : Purpose::internal),
                           model.dtype, model.shape, false);
    }
    auto memory = defers_ ? allocate_pinned(model.bytes())
                          : allocate(device.service_stream(), model.bytes(), Purpose::internal);
    return elements_over(std::move(memory), model.dtype, model.shape, defers_);
  }

  CopyPlan plan(const Elements& to, const Elements& from) const {
    CopyPlan plan{to.walk, from.walk, to.size, std::min(word_bytes(to), word_bytes(from)), fault_};
    plan.may_repeat = may_repeat(to);
    collapse(plan.destination, plan.source);
    return plan;
  }

  /// Within one device, with no overlap.
  void move(const Elements& to, const Elements& from) const {
    Needs needs;
    add_needs(needs, from, false);
    add_needs(needs, to, true);
    if (!to.device->is_cuda() && route_.stream().device().is_cuda()) {
      return route_.on_host(needs.items(), defers_,
                            [steps = plan(to, from)] { copy_on_host(steps); });
    }
    route_.on(*to.device, [&](StreamState& stream) {
      if (is_contiguous(to) && is_contiguous(from)) return copy_elements(to, from, stream);
      submit_copy(stream, plan(to, from), needs);
    });
  }

  /// Contiguous bytes, between devices.
  void transfer(const Elements& to, const Elements& from) const {
    const bool runs_at_source = from.device == &route_.stream().device() || !to.device->is_cuda();
    route_.on(runs_at_source ? *from.device : *to.device,
              [&](StreamState& stream) { transfer_on(stream, to, from); });
  }

  const Elements* destination_;
  const Elements* source_;
  IndexFault* fault_;
  Route route_;
  /// Whether the call may return before the host's part has run.
  bool defers_;
};

DeviceState& leading_device(const Elements& destination, const Elements& source) {
  return destination.device->is_cuda() ? *destination.device : *source.device;
}

/// A scalar matches a 1-D array of one element too.
bool have_one_shape(const Elements& to, const Elements& from) {
  return to.walk.rank == 1 ? from.walk.rank == 1 && to.size == from.size : to.shape == from.shape;
}

/// A tape gives the gradients their values later, so they are not copied.
[[gnu::cold]] void record_copy(Recorder& recorder, const AnyArray& destination,
                               const AnyArray& source, const Stream* stream) {
  // A later run goes to the current stream.
  recorder.perform({Operation::Kind::copy,
                    "a copy",
                    {source},
                    {destination},
                    [to = make_array(state_of(destination)), source, given = stream]() mutable {
                      const Stream* first = std::exchange(given, nullptr);
                      first != nullptr ? copy(to, source, *first) : copy(to, source);
                      return AnyArray();
                    }});
}

[[gnu::hot]] void copy_arrays(const AnyArray& destination, const AnyArray& source,
                              const Stream* stream) {
  const ArrayState& to = writable_state_of(destination, "copy");
  const ArrayState& from = state_of(source);
  if (to.dtype != from.dtype || !have_one_shape(to, from)) {
    fail<ArgumentError>("copy needs arrays of one type and shape, got {} from {}", to.describe(),
                        from.describe());
  }
  if (&to == &from) return;
  if (Recorder* recorder = RecorderScope::current()) [[unlikely]]
    return record_copy(*recorder, destination, source, stream);
  DeviceState& device = leading_device(to, from);
  StreamState& given = state_of(stream != nullptr ? *stream : this_stream(device));
  const auto to_gradient = to.gradient();
  const auto from_gradient = to_gradient ? from.gradient() : nullptr;
  if (given.device().is_cuda() && !from_gradient) {
    copy_elements(to, from, given);
  } else {
    on_capable_stream(given, device, [&](StreamState& chosen) {
      if (from_gradient && chosen.capture()) check_capturable(*to_gradient, *from_gradient);
      copy_elements(to, from, chosen);
      if (from_gradient) copy_elements(*to_gradient, *from_gradient, chosen);
    });
  }
  if (ends_in_call(to, given))
    throw_failure_in({&from, &to, from_gradient.get(), to_gradient.get()});
}

void copy_range(const AnyArray& destination, const AnyArray& source, const CopyRange& range,
                const Stream* stream) {
  const ArrayState& to = state_of(destination);
  const ArrayState& from = state_of(source);
  if (to.walk.rank != 1 || from.walk.rank != 1) {
    fail<ArgumentError>("a copy with offsets needs 1-D arrays, got {} from {}; slice them instead",
                        to.describe(), from.describe());
  }
  const std::int64_t count = range.count
                                 ? std::int64_t{*range.count}
                                 : std::max<std::int64_t>(from.size - range.source_offset, 0);
  const auto part = [&](const AnyArray& array, std::int64_t offset, const char* role) {
    if (count > array.size() - offset) {
      fail<ArgumentError>("copy: {} elements at offset {} are out of range for a {} of {}", count,
                          offset, role, array.size());
    }
    return array.reshape(array.size()).slice({offset, offset + count});  // It may be a scalar.
  };
  copy_arrays(part(destination, range.destination_offset, "destination"),
              part(source, range.source_offset, "source"), stream);
}

}  // namespace

int word_bytes(const Elements& array) {
  const std::size_t address =
      array.memory ? reinterpret_cast<std::uintptr_t>(array.data()) : array.dtype.alignment();
  int bytes = 1 << std::countr_zero(address | array.dtype.size() | 16U);
  while (has_byte_strides(array.walk) && !has_steps_of(array.walk, bytes)) bytes /= 2;
  return bytes;
}

void with_index_check(const Elements& destination, const Elements* source, StreamState& stream,
                      FunctionRef<void(IndexFault*)> work) {
  if (destination.layout != Layout::indexed &&
      (source == nullptr || source->layout != Layout::indexed))
    return work(nullptr);
  Needs needs;
  add_needs(needs, destination, true);
  Check check(stream.device(), needs.items());
  // Other streams may do some of the steps, but this one comes after them all.
  const auto watch = [&] {
    stream.submit({}, [&](Queue&, Capture* capture) {
      stream.device().watches().add(std::move(check), stream, capture);
    });
  };
  try {
    work(check.for_indices());
  } catch (...) {
    watch();  // The steps so far have the record.
    throw;
  }
  watch();
}

[[gnu::hot]] void copy_elements(const Elements& destination, const Elements& source,
                                StreamState& stream) {
  if (destination.size == 0) return;
  if (is_single_transfer(destination, source, stream))
    return transfer_on(stream, destination, source);
  with_index_check(destination, &source, stream, [&](IndexFault* fault) {
    if (!holds_its_indices(destination)) return Copy(destination, source, stream, fault).run();
    Copy(with_indices_copied(destination, stream), source, stream, fault).run();
  });
}

std::string bytes_on_host(const Elements& array, StreamState& stream) {
  std::string bytes(array.bytes(), '\0');
  const Elements host = borrow_host(bytes.data(), array.dtype, array.shape);
  copy_elements(host, array, stream);
  wait_on_host(host, true);
  return bytes;
}

bool holds_its_indices(const Elements& array) {
  return array.layout == Layout::indexed && overlaps(array, Elements());
}

Elements with_indices_copied(const Elements& array, StreamState& stream) {
  Elements result = array;
  const auto is_index_array = [&](const Part& part) {
    return part.is_table && (array.memory || part.memory->data() != array.data());
  };
  std::erase_if(result.parts, is_index_array);
  for (Axis& axis : axes(result.walk)) {
    if (!is_indexed(axis)) continue;
    const auto holds_first = [first =
                                  reinterpret_cast<std::uintptr_t>(axis.index)](const Part& part) {
      return part.is_table && part.bytes.begin <= first && first < part.bytes.end;
    };
    Elements indices{
        .dtype = axis.index_bytes == 4 ? dtype_of<std::int32_t>() : dtype_of<std::int64_t>(),
        .device = array.device,
        .is_pinned = array.is_pinned,
        .is_variable = array.is_variable,
        .memory = std::ranges::find_if(array.parts, holds_first)->memory,
        .parts = array.parts};  // Two wraps of one block may both hold it.
    indices.arrange(make_walk(const_cast<void*>(axis.index), indices.dtype.size(), axis.extent,
                              axis.index_stride));
    const Elements copy = Copy(indices, indices, stream, nullptr).snapshot();
    axis.index = copy.data();
    axis.index_stride = 1;
    result.parts.push_back({copy.memory, copy.extent_in_memory(), true});
  }
  return result;
}

void on_capable_stream(StreamState& stream, DeviceState& device,
                       FunctionRef<void(StreamState&)> work) {
  if (stream.device().is_cuda() || !device.is_cuda()) return work(stream);
  if (stream.capture())
    fail<UnsupportedError>(
        "a stream of cpu cannot capture work on {}; capture on a stream of that device",
        device.id());
  StreamState& own = device.helper_stream();
  work(own);
  own.drain();
}

}  // namespace detail

void copy(const AnyArray& destination, const AnyArray& source) {
  detail::copy_arrays(destination, source, nullptr);
}

void copy(const AnyArray& destination, const AnyArray& source, const Stream& stream) {
  detail::copy_arrays(destination, source, &stream);
}

void copy(const AnyArray& destination, const AnyArray& source, const CopyRange& range) {
  detail::copy_range(destination, source, range, nullptr);
}

void copy(const AnyArray& destination, const AnyArray& source, const CopyRange& range,
          const Stream& stream) {
  detail::copy_range(destination, source, range, &stream);
}

void AnyArray::read_bytes(std::span<std::byte> destination) const {
  if (destination.size() != size_bytes())
    fail<ArgumentError>("the array has {} bytes, but the destination {}", size_bytes(),
                        destination.size());
  if (!state_) return;
  detail::StreamState& stream = detail::state_of(detail::this_stream(*state_->device));
  if (stream.capture())
    fail<UnsupportedError>(
        "reading an array on the host is not possible during a capture, whose work has not run; "
        "read it after a replay");
  const detail::Elements host = detail::borrow_host(destination.data(), dtype(), shape());
  const detail::Elements& own = detail::state_of(*this);
  detail::copy_elements(host, own, stream);
  wait_on_host(host, true);
  detail::throw_failure_in({&own, &host});
}

}  // namespace kjit
