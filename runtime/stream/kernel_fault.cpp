#include "runtime/stream/kernel_fault.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit::detail {
namespace {

/// A stray write of the kernel's could have hit the record, so nothing in it is trusted.
template <std::size_t N>
std::string_view text_in(const char (&field)[N]) {
  return {field, ::strnlen(field, N)};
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
  if (fault.kind == abi::Fault::barrier) {
    fail<DeviceError>(
        "{}: only {} of the {} threads of block {} reached a barrier, thread {} among them; the "
        "others "
        "returned or reached another. Every thread of a block must reach the same barriers",
        kernel, fault.index[0], fault.shape[0], fault.index[1], fault.thread);
  }

  const std::string subject = printable(text_in(fault.subject));
  const auto list = [&](const abi::Int64* values) {
    const auto rank =
        static_cast<std::size_t>(std::clamp<abi::Int64>(fault.rank, 0, abi::max_rank));
    return fmt::format("[{}]", fmt::join(std::span(values, rank), ", "));
  };
  std::string what = fmt::format("assert({}) failed", subject);
  if (fault.kind != abi::Fault::assertion) {
    what = fmt::format(
        fmt::runtime(
            fault.kind == abi::Fault::bounds
                ? "the index {} is out of range for {}, of shape {}"
                : "an index array leads to {}, out of range for the array under {}, of shape {}"),
        list(fault.index), subject, list(fault.shape));
  }
  const std::vector<std::string_view> site = split(text_in(fault.site), '\n');
  const std::string line =
      site.size() > 1 ? fmt::format(", at {}\n    {}", printable(site[0]), site[1]) : "";
  fail<BoundsError>("{}: {}, in thread {}{}", kernel, what, fault.thread, line);
}

}  // namespace kjit::detail
