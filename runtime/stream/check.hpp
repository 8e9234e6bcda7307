#pragma once

#include <exception>
#include <memory>
#include <span>
#include <vector>

#include "runtime/backend/backend.hpp"
#include "runtime/stream/failures.hpp"
#include "support/mutex.hpp"

namespace kjit::detail {

/// Host memory in which a device reports a failed check.
struct FaultRecord {
  IndexFault of_indices;
  abi::Fault of_kernel;
};

/// A device's spare records. Pinning is slow, so they are made many at a time, and kept.
class FaultRecords {
 public:
  /// Null if none is spare.
  FaultRecord* take();
  void give(FaultRecord* record);
  /// Throws OutOfMemoryError.
  void add_more(DeviceState& device);

 private:
  Mutex mutex_;
  std::vector<FaultRecord*> spare_;
};

/// One launch, copy or fill that can fail a check. It has a record to itself, so a failure cannot
/// be mistaken for another's. It must outlive the work.
class Check {
 public:
  Check(DeviceState& device, std::span<const Need> needs);

  abi::Fault* for_kernel() const { return &record_->of_kernel; }
  IndexFault* for_indices() const { return &record_->of_indices; }
  /// The same for the CPU's scheduler, which makes its errors itself.
  const std::shared_ptr<ErrorSlot>& for_scheduler() {
    return slot_ = std::make_shared<ErrorSlot>();
  }
  const Written& written() const { return written_; }

  bool has_failed() const;
  /// Makes a failure end the loop.
  void interrupt(Piece& loop) const;
  /// The error on record, or null. Afterwards the record is empty.
  std::exception_ptr take_error() const;

 private:
  struct GiveBack {
    DeviceState* device;
    void operator()(FaultRecord* record) const;
  };

  std::unique_ptr<FaultRecord, GiveBack> record_;
  std::shared_ptr<ErrorSlot> slot_;
  Written written_;
};

}  // namespace kjit::detail
