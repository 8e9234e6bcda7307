#pragma once

#include <unordered_map>

#include "runtime/tape/byte_set.hpp"
#include "runtime/tape/step.hpp"
#include "support/hash.hpp"

namespace kjit::detail {

/// Notices a write to a tape's arrays that the tape did not make. kjit's own work is counted by
/// each block of memory. The host can write the CPU's memory unseen, so that is also hashed.
class OutsideWrites {
 public:
  void before(const Step& step);
  void after(const Step& step);
  /// The recording has ended.
  void finish();

  /// Throws ArgumentError if there has been one.
  void check();
  /// Accepts all of kjit's writes so far.
  void accept();

 private:
  struct Watched {
    std::shared_ptr<ArrayState> array;
    std::uint64_t writes = 0;
  };
  struct Hashed {
    std::shared_ptr<ArrayState> array;
    Bytes bytes;
    Digest digest;
  };

  std::unordered_map<Allocation*, Watched> watched_;
  std::vector<Hashed> hashed_;
  ByteSet hashed_bytes_;
  ByteSet written_;
  std::shared_ptr<ArrayState> changed_;
};

}  // namespace kjit::detail
