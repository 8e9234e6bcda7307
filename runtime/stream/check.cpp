#include "runtime/stream/check.hpp"

#include "runtime/stream/device_state.hpp"
#include "runtime/stream/kernel_fault.hpp"

namespace kjit::detail {

FaultRecord* FaultRecords::take() {
  const std::lock_guard lock(mutex_);
  if (spare_.empty()) return nullptr;
  FaultRecord* record = spare_.back();
  spare_.pop_back();
  return record;
}

void FaultRecords::give(FaultRecord* record) {
  const std::lock_guard lock(mutex_);
  spare_.push_back(record);
}

void FaultRecords::add_more(DeviceState& device) {
  const std::size_t count = device.is_cuda() ? 256 : 8;
  auto* records =
      static_cast<FaultRecord*>(device.allocate_for_reports(count * sizeof(FaultRecord)));
  for (std::size_t i = 0; i < count; ++i) give(records + i);
}

void Check::GiveBack::operator()(FaultRecord* record) const {
  device->fault_records().give(record);
}

Check::Check(DeviceState& device, std::span<const Need> needs) : record_(nullptr, {&device}) {
  device.require_usable();  // The records go with the context.
  FaultRecords& records = device.fault_records();
  record_.reset(records.take());
  if (!record_) device.watches().close_finished();
  while (!record_) {
    record_.reset(records.take());
    if (!record_) records.add_more(device);
  }
  record_->of_indices.raised = 0;
  record_->of_kernel.state = abi::Fault::empty;
  for (const Need& need : needs) {
    if (need.writes) written_.emplace_back(*need.resource);
  }
}

bool Check::has_failed() const {
  return std::atomic_ref(record_->of_kernel.state) == abi::Fault::written ||
         std::atomic_ref(record_->of_indices.raised) != 0 || (slot_ && slot_->is_filled());
}

void Check::interrupt(Piece& loop) const {
  for (const void* word :
       std::initializer_list<const void*>{&record_->of_kernel.state, &record_->of_indices.raised})
    loop.faults.push_back({static_cast<const unsigned char*>(word), sizeof(int), false});
  if (slot_) loop.errors.push_back(slot_);
}

std::exception_ptr Check::take_error() const try {
  std::exception_ptr of_scheduler = slot_ ? slot_->take() : nullptr;
  if (const std::atomic_ref state(record_->of_kernel.state); state == abi::Fault::written) {
    const abi::Fault taken = record_->of_kernel;
    state = abi::Fault::empty;
    throw_fault(taken);
  }
  IndexFault& fault = record_->of_indices;
  if (std::atomic_ref(fault.raised).exchange(0) == 0) return of_scheduler;
  fail<BoundsError>(
      "a copy or fill on {} met the index {} in an index array for a dimension of {}; it skipped "
      "such elements",
      record_.get_deleter().device->id(), fault.index, fault.limit);
} catch (const Error&) {
  return std::current_exception();
}

}  // namespace kjit::detail
