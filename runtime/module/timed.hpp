#pragma once

#include <chrono>

#include "kjit/compile_report.hpp"

namespace kjit::detail {

/// The report that `work` gives, with the time that it took.
template <class Work>
CompileReport timed(Work work) {
  const auto start = std::chrono::steady_clock::now();
  CompileReport report = work();
  report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return report;
}

}  // namespace kjit::detail
