#pragma once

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
        while (is_raised(piece.flag)) run(piece.body);
      } else if (is_raised(piece.flag)) {
        run(piece.body);
      }
    }
  }

  std::vector<Piece> pieces_;
};

}  // namespace kjit::detail
