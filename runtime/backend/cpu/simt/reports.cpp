// The words of the checks on memory.

#include <cstring>

#include "kjit/error.hpp"
#include "runtime/backend/cpu/simt/block_checks.hpp"
#include "runtime/plan/numbers.hpp"
#include "runtime/plan/report_words.hpp"

namespace kjit::detail {
namespace {

const char* kind_of_access(bool writes, bool is_atomic) {
  return is_atomic ? (writes ? "an atomic write" : "an atomic read")
         : writes  ? "a write"
                   : "a read";
}

const char* kind_of_access(const BlockChecks::Touch& touch) {
  return kind_of_access(touch.has(simt::MemoryAccess::writes),
                        touch.has(simt::MemoryAccess::atomic));
}

std::string made_by(const LaunchState& launch, std::uint64_t block, unsigned local, unsigned site) {
  return fmt::format(", in {}{}", launch.describe_thread(block, local),
                     at_site(site != Trace::unknown_site ? launch.kernel->facts.sites[site] : ""));
}

/// Such as `element 3 of x`, or `byte 12 of x`.
std::string place_in(const NamedArray& array, std::int64_t offset) {
  const auto size = static_cast<std::int64_t>(array.type.size());
  return size != 0 && offset % size == 0
             ? fmt::format("element {} of {}", offset / size, array.name)
             : fmt::format("byte {} of {}", offset, array.name);
}

}  // namespace

std::string BlockChecks::describe_place(const Touch& touch) const {
  const auto array = std::ranges::find_if(arrays_, [&](const NamedArray& each) {
    return touch.address - start_of(each) < each.end - each.begin;
  });
  if (array != arrays_.end())
    return place_in(*array, static_cast<std::int64_t>(touch.address - start_of(*array)));
  return fmt::format("the address {:#x}", touch.address);
}

bool BlockChecks::report_outside(const Touch& touch, const NamedArray& array) {
  const std::size_t bytes = array.end - array.begin;
  const std::size_t size = array.type.size();
  launch_->report<BoundsError>(fmt::format(
      "{} of {} bytes at {} is out of range, as that has {}{}", kind_of_access(touch), touch.bytes,
      place_in(array, static_cast<std::int64_t>(touch.address - start_of(array))),
      size != 0 ? fmt::format("{} elements", bytes / size) : fmt::format("{} bytes", bytes),
      made_by(*launch_, block_, touch.local, touch.access->site)));
  return false;
}

bool BlockChecks::report_bad_access(const Touch& touch, const std::string& problem) {
  launch_->report<BoundsError>(fmt::format(
      "{} of {} bytes at {} {}{}", kind_of_access(touch), touch.bytes, describe_place(touch),
      problem, made_by(*launch_, block_, touch.local, touch.access->site)));
  return false;
}

bool BlockChecks::report_unwritten(const Touch& touch) {
  return report_bad_access(
      touch, checks_races_
                 ? "finds unwritten shared memory; if another thread is to write it, this is a race"
                 : "finds unwritten shared memory");
}

bool BlockChecks::report_race(const Touch& touch, Trace other, bool other_writes) {
  const auto array = std::ranges::find_if(arrays_, [&](const NamedArray& each) {
    return touch.address - each.begin < each.end - each.begin && is_number(each.type) &&
           each.type.size() == touch.bytes;
  });
  std::array<std::uint64_t, 2> bits{};
  std::memcpy(bits.data(), reinterpret_cast<const void*>(touch.address),
              std::min<std::size_t>(touch.bytes, sizeof bits));
  launch_->report<CheckError>(fmt::format(
      "a race on {}, which holds {}. Nothing orders these two:\n  {}{}\n  {}{}",
      describe_place(touch),
      array != arrays_.end() ? describe_number(array->type, bits.data())
                             : fmt::format("{:#x}", bits[0]),
      kind_of_access(other_writes, other.is_atomic()),
      made_by(*launch_, launch_->order.value().block_of(other.moment()), other.local(),
              other.site()),
      kind_of_access(touch), made_by(*launch_, block_, touch.local, touch.access->site)));
  return false;
}

}  // namespace kjit::detail
