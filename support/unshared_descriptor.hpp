#pragma once

#include <list>

#include "support/file.hpp"
#include "support/mutex.hpp"
#include "support/process_local.hpp"

namespace kjit {

/// Owns a descriptor that a forked child does not keep. A peer sees a socket close only when its
/// last copy does.
class UnsharedDescriptor {
 public:
  UnsharedDescriptor() {
    const std::lock_guard lock(table_->mutex);
    place_ = table_->all.emplace(table_->all.end());
  }
  UnsharedDescriptor(const UnsharedDescriptor&) = delete;
  UnsharedDescriptor& operator=(const UnsharedDescriptor&) = delete;
  ~UnsharedDescriptor() {
    const std::lock_guard lock(table_->mutex);
    table_->all.erase(place_);
  }

  /// `file` must have been opened within the same NoFork.
  void hold(Descriptor file, const NoFork&) { *place_ = std::move(file); }

  /// -1 in a forked child.
  int get() const { return place_->get(); }
  explicit operator bool() const { return get() >= 0; }

 private:
  struct Table {
    Mutex mutex;
    std::list<Descriptor> all;

    void abandon() {
      for (Descriptor& each : all) each = Descriptor();
    }
  };

  Table* table_ = &ProcessLocal<Table>::get();
  std::list<Descriptor>::iterator place_;
};

}  // namespace kjit
