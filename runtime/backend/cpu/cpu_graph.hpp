#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "runtime/backend/backend.hpp"

namespace kjit::detail {

struct CpuRecording : Recording {
  void run() const {
    for (const auto& step : steps) step();
  }

  std::vector<std::function<void()>> steps;
};

class CpuExecutable : public Executable {
 public:
  explicit CpuExecutable(std::vector<Piece> pieces) : pieces_(std::move(pieces)) {}

  void run() const { run(pieces_); }

 private:
  static void run(const std::vector<Piece>& pieces) {
    for (const Piece& piece : pieces) {
      if (piece.recording) {
        static_cast<const CpuRecording&>(*piece.recording).run();
      } else if (piece.repeats) {
        for (bool has_failed = false; !has_failed && is_raised(piece.flag);) {
          run(piece.body);
          has_failed = std::ranges::any_of(piece.faults, is_raised) ||
                       std::ranges::any_of(piece.errors, &ErrorSlot::is_filled);
        }
      } else if (is_raised(piece.flag)) {
        run(piece.body);
      }
    }
  }

  std::vector<Piece> pieces_;
};

}  // namespace kjit::detail
