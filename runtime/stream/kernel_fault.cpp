#include "runtime/stream/kernel_fault.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>

#include "runtime/plan/report_words.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit::detail {
namespace {

/// A stray write of the kernel's could have hit the record, so nothing in it is trusted.
template <std::size_t N>
std::string_view text_in(const char (&field)[N]) {
  return {field, ::strnlen(field, N)};
}

std::string describe_fault(const abi::Fault& fault) {
  const std::string subject = printable(text_in(fault.subject));
  const auto rank = static_cast<std::size_t>(std::clamp<abi::Int64>(fault.rank, 0, abi::max_rank));
  const auto list = [&](const abi::Int64* values) {
    return fmt::format("[{}]", fmt::join(std::span(values, rank), ", "));
  };
  const abi::Int64 first = fault.index[0];
  switch (fault.kind) {
    case abi::Fault::bounds:
      return fmt::format("the index {} is out of range for {}, of shape {}", list(fault.index),
                         subject, list(fault.shape));
    case abi::Fault::index_array:
      return fmt::format(
          "an index array leads to {}, out of range for the array under {}, of shape {}",
          list(fault.index), subject, list(fault.shape));
    case abi::Fault::outside:
      return fmt::format("an access to {} bytes at byte {} is out of range for {}, of {} bytes",
                         fault.index[1], first, subject, fault.shape[0]);
    case abi::Fault::division:
      return fmt::format("an integer division of {} by zero",
                         subject == "signed" ? std::to_string(first)
                                             : std::to_string(static_cast<std::uint64_t>(first)));
    case abi::Fault::cast:
      return fmt::format("the value {} is out of range for a cast to {}",
                         describe_real(std::bit_cast<double>(first)), subject);
    case abi::Fault::nan:
      return describe_nan(
          subject,
          std::span(std::bit_cast<std::array<double, abi::max_rank>>(fault.index).data(), rank));
    case abi::Fault::loop_storage:
      return "its loops need more storage than TapeOptions::loop_bytes, which cannot grow in a "
             "graph";
    case abi::Fault::bit_cast:
      return "a gradient has reached arithmetic on bits, and no bit cast has a derivative";
    default:
      return fmt::format("assert({}) failed", subject);
  }
}

}  // namespace

void throw_fault(const abi::Fault& fault) {
  const std::string kernel = printable(text_in(fault.kernel));
  if (fault.kind == abi::Fault::no_memory)
    fail<OutOfMemoryError>("{}: there is no memory for what a block's threads keep across barriers",
                           kernel);
  if (fault.kind == abi::Fault::trap) {
    fail<DeviceError>(
        "{}: thread {} reached a trap, or code that must never be reached, such as "
        "__builtin_unreachable() or the end of a function that has returned no value",
        kernel, fault.thread);
  }
  if (fault.kind == abi::Fault::group) {
    fail<DeviceError>(
        "{}: only {} of the {} threads of a group in block {} reached a group operation, thread {} "
        "among them; the others returned or reached another. Every thread of a group must make the "
        "same calls",
        kernel, fault.index[0], fault.shape[0], fault.index[1], fault.thread);
  }
  if (fault.kind == abi::Fault::barrier) {
    fail<DeviceError>(
        "{}: only {} of the {} threads of block {} reached a barrier, thread {} among them; the "
        "others returned or reached another. Every thread of a block must reach the same barriers",
        kernel, fault.index[0], fault.shape[0], fault.index[1], fault.thread);
  }

  const std::string message = fmt::format("{}: {}, in thread {}{}", kernel, describe_fault(fault),
                                          fault.thread, at_site(text_in(fault.site)));
  if (fault.kind == abi::Fault::loop_storage) throw OutOfMemoryError(message);
  if (fault.kind == abi::Fault::bit_cast) throw UnsupportedError(message);
  if (fault.kind == abi::Fault::nan) throw CheckError(message);
  throw BoundsError(message);
}

}  // namespace kjit::detail
