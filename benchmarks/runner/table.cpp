#include "benchmarks/runner/table.hpp"

#include <fmt/format.h>

#include <cmath>

namespace bench {
namespace {

std::string figure(double microseconds, double bytes) {
  if (bytes > 0) return fmt::format("{:.0f} GB/s", bytes / microseconds / 1000);
  if (microseconds >= 10'000) return fmt::format("{:.1f} ms", microseconds / 1000);
  return fmt::format("{:.{}f} us", microseconds, microseconds < 100 ? 3 : 0);
}

}  // namespace

void print_heading(const std::string& suite, double microseconds) {
  fmt::print("{:48}{:>11}{:>12}\n", fmt::format("{} ({:.1f} s)", suite, microseconds / 1e6), "kjit",
             "baseline");
}

void print_row(const Result& row) {
  const char* verdict = row.is_met() ? "meets " : "MISSES";
  if (row.is_count)
    return fmt::print("  {:46}{:11.3f}{:44}{} 0\n", row.name, row.kjit, "", verdict);
  fmt::print("  {:46}{:>11}", row.name, figure(row.kjit, row.bytes));
  if (std::isnan(row.baseline)) {
    fmt::print("  no figure from {}", row.baseline_name);
  } else {
    fmt::print("{:>12}  {:20}{:7.3f}x  {} {} {:.2f}x", figure(row.baseline, row.baseline_bytes),
               row.baseline_name, row.ratio(), verdict,
               row.target.is_speed ? "speed >=" : "time <=", row.target.factor);
    if (row.target.slack > 0) fmt::print(" or +{} us", row.target.slack);
  }
  for (const auto& [peer, time] : row.peers) {
    if (peer != row.baseline_name) fmt::print(" | {} {}", peer, figure(time, row.bytes));
  }
  fmt::print("\n");
}

}  // namespace bench
