#include "compiler/artifact/bundle/compression.hpp"

#include <zstd.h>

#include <algorithm>
#include <memory>
#include <new>

#include "support/encoding.hpp"
#include "support/fail.hpp"

namespace kjit {
namespace {

/// A repeat is found up to 128 MiB back. That is also the most that a frame can make a reader
/// allocate before it has produced anything.
constexpr int window_log = 27;
/// Higher levels take several times as long, for a few percent.
constexpr int compression_level = 9;

class Compressor {
 public:
  explicit Compressor(std::uint64_t total) {
    if (!context_) throw std::bad_alloc();
    check(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, compression_level));
    check(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_enableLongDistanceMatching, 1));
    check(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_windowLog, window_log));
    // With the total known, a small bundle gets a small window.
    check(ZSTD_CCtx_setPledgedSrcSize(context_.get(), total));
  }

  void add(std::string_view part) {
    for (ZSTD_inBuffer in{part.data(), part.size(), 0}; in.pos < in.size;)
      step(in, ZSTD_e_continue);
  }

  std::string finish() {
    for (ZSTD_inBuffer none{}; step(none, ZSTD_e_end) != 0;) {
    }
    return std::move(frame_);
  }

 private:
  static std::size_t check(std::size_t result) {
    if (ZSTD_isError(result) != 0)
      fail<Error>("cannot compress a bundle: {}", ZSTD_getErrorName(result));
    return result;
  }

  /// Returns 0 if nothing is left to flush.
  std::size_t step(ZSTD_inBuffer& in, ZSTD_EndDirective directive) {
    ZSTD_outBuffer out{chunk_.data(), chunk_.size(), 0};
    const std::size_t left = check(ZSTD_compressStream2(context_.get(), &out, &in, directive));
    frame_.append(chunk_, 0, out.pos);
    return left;
  }

  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string chunk_ = std::string(ZSTD_CStreamOutSize(), '\0');
  std::string frame_;
};

class Decompressor {
 public:
  explicit Decompressor(std::string_view frame) : in_{frame.data(), frame.size(), 0} {
    if (!context_) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, window_log);
  }

  std::string take(std::uint64_t size) {
    constexpr std::uint64_t first_step = std::uint64_t{4} << 20;
    std::string part;
    while (part.size() < size) {
      const std::size_t had = part.size();
      part.resize(std::min(size, std::max<std::uint64_t>(first_step, 2 * had)));
      for (ZSTD_outBuffer out{part.data(), part.size(), had}; out.pos < out.size;) step(out);
    }
    return part;
  }

  void expect_end() {
    char extra = 0;
    ZSTD_outBuffer out{&extra, 1, 0};
    while (!has_ended_) step(out);
    if (out.pos != 0 || in_.pos != in_.size) throw DecodeError();
  }

 private:
  void step(ZSTD_outBuffer& out) {
    if (has_ended_) throw DecodeError();
    const std::size_t before = in_.pos + out.pos;
    const std::size_t result = ZSTD_decompressStream(context_.get(), &out, &in_);
    has_ended_ = result == 0;
    if (ZSTD_isError(result) != 0 || (!has_ended_ && in_.pos + out.pos == before))
      throw DecodeError();
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  ZSTD_inBuffer in_;
  bool has_ended_ = false;
};

}  // namespace

std::string compress_together(const std::vector<std::string_view>& parts) {
  std::uint64_t total = 0;
  for (const std::string_view part : parts) total += part.size();
  Compressor compressor(total);
  for (const std::string_view part : parts) compressor.add(part);
  return compressor.finish();
}

std::vector<std::string> decompress_together(std::string_view frame,
                                             const std::vector<std::uint64_t>& sizes) {
  Decompressor decompressor(frame);
  std::vector<std::string> parts;
  parts.reserve(sizes.size());
  for (const std::uint64_t size : sizes) parts.push_back(decompressor.take(size));
  decompressor.expect_end();
  return parts;
}

}  // namespace kjit
