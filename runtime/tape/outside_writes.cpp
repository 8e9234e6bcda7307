#include "runtime/tape/outside_writes.hpp"

namespace kjit::detail {
namespace {

Digest digest_of(const Elements& array, Bytes bytes) {
  wait_on_host(array, false);
  return hash_bytes({reinterpret_cast<const char*>(bytes.begin), bytes.end - bytes.begin});
}

/// In a capture, nothing has run.
bool can_be_hashed(const Elements& array) {
  return array.is_pageable() && !tape_stream(*array.device).is_capturing();
}

}  // namespace

void OutsideWrites::before(const Step& step) {
  for (const Touch& touch : step.touches) {
    touch.for_each_part([&](const PartView& part, ArrayUse) {
      const auto found = watched_.find(part.memory.get());
      if (found != watched_.end() && found->second.writes != part.memory->count_writes() &&
          !changed_)
        changed_ = found->second.array;
    });
  }
}

void OutsideWrites::after(const Step& step) {
  for (const Touch& touch : step.touches) {
    touch.for_each_part([&](const PartView& part, ArrayUse usage) {
      if (touch.array->is_pageable() && usage.writes) written_.add(part.bytes);
      // An array that is only ever filled may be a gradient.
      if (step.kind == Step::Kind::fill && !watched_.contains(part.memory.get())) return;
      Watched& watched = watched_[part.memory.get()];
      if (!watched.array) watched.array = touch.array;
      watched.writes = part.memory->count_writes();
      if (!touch.array->is_pageable()) return;
      for (const Bytes& bytes : hashed_bytes_.add(part.bytes)) {
        if (can_be_hashed(*touch.array))
          hashed_.push_back({touch.array, bytes,
                             written_.overlaps(bytes) ? Digest() : digest_of(*touch.array, bytes)});
      }
    });
  }
}

void OutsideWrites::finish() {
  for (Hashed& each : hashed_) {
    if (written_.overlaps(each.bytes)) each.digest = digest_of(*each.array, each.bytes);
  }
}

void OutsideWrites::check() {
  for (const auto& [memory, watched] : watched_) {
    if (!changed_ && watched.writes != memory->count_writes()) changed_ = watched.array;
  }
  for (const Hashed& each : hashed_) {
    if (!changed_ && can_be_hashed(*each.array) &&
        digest_of(*each.array, each.bytes) != each.digest)
      changed_ = each.array;
  }
  if (!changed_) return;
  fail<ArgumentError>(
      "backward: an {} on {} was changed outside the tape, or work that could write its memory was "
      "queued there; record again, or change it only after backward",
      changed_->describe(), changed_->device->id());
}

void OutsideWrites::accept() {
  for (auto& [memory, watched] : watched_) watched.writes = memory->count_writes();
}

}  // namespace kjit::detail
