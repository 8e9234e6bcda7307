#pragma once

#include <map>

#include "runtime/module/relocation.hpp"
#include "runtime/module/variable_pairs.hpp"
#include "runtime/tuning/kernel_reach.hpp"

namespace kjit::detail {

/// What trials run on in place of the caller's memory. Arrays that overlap are copied as one block,
/// so they still do. Memory that a kernel finds by a fixed address cannot be replaced: that is
/// saved, and restored when this goes.
///
/// All work is on the current stream, which is the one that it was made with.
class TrialMemory {
 public:
  TrialMemory(KernelReach reach, StreamState& stream);
  TrialMemory(const TrialMemory&) = delete;
  TrialMemory& operator=(const TrialMemory&) = delete;
  ~TrialMemory();

  /// For a candidate that has these variables of its own.
  std::vector<Move> moves(std::span<const VariablePair> variables) const;

  /// Gives all that a trial may write the values that the caller's have.
  void reset(std::span<const VariablePair> variables);

  /// Fills the memory around the copies with a pattern, which `read` then gives too.
  void mark_margins();

  struct Output {
    DType type;
    MemberMap members;
    std::string bytes;

    friend bool operator==(const Output&, const Output&) = default;
  };
  /// By a number that orders them, and a name.
  using Outputs = std::map<std::pair<std::size_t, std::string>, Output>;

  /// Waits, and reads all that a trial may write.
  Outputs read(std::span<const VariablePair> variables);

 private:
  struct Block {
    std::string name;
    Bytes bytes;
    Elements saved;
    Elements working;
    /// Around `working`, so that a write just outside it does no harm, and is seen.
    std::vector<Elements> margins{};
  };
  struct Texels {
    std::string name;
    CudaArray array;
    AnyArray saved;
  };

  void add_block(std::span<const KernelReach::Array> parts, Bytes bytes);
  void restore_fixed();
  Elements allocate_like(const Elements& model, std::size_t bytes) const;

  KernelReach reach_;
  StreamState* stream_;
  std::vector<Block> blocks_;
  /// For fixed addresses: the caller's memory, and where it is saved.
  std::vector<std::pair<Elements, Elements>> fixed_;
  std::vector<Texels> texels_;
  std::map<std::string, Elements> saved_variables_;
};

}  // namespace kjit::detail
