// What the code of an adjoint calls; see compiler/worker/adjoint/.

namespace kjit::native {

/// The gradient of what this lane gave to a shuffle, from that of what it got. `kind` is 0 for
/// `kjit_shuffle_down`, 1 for `_up` and 2 for `_from`.
template <class Real>
Real unshuffled(int kind, unsigned mask, Real got, int where, int width) {
  const auto moved = [&](auto native, auto value, int to) {
    auto words = detail::Words<decltype(value)>::of(value);
    for (unsigned& word : words.word) word = native(mask, word, to, width);
    return words.value();
  };
  const int lane = kjit_local_id() & (width - 1);
  const bool has_lower = lane >= where, has_higher = lane + where < width;
  if (kind == 0) {
    const Real lower = moved(kjit_shuffle_up, got, where);
    return (has_lower ? lower : 0) + (has_higher ? 0 : got);
  }
  if (kind == 1) {
    const Real higher = moved(kjit_shuffle_down, got, where);
    return (has_higher && kjit_local_id() + where < kjit_block_size() ? higher : 0) +
           (has_lower ? 0 : got);
  }
  Real total = 0;
  for (int other = 0; other < width; ++other) {
    const Real theirs = moved(kjit_shuffle_from, got, other);
    if (moved(kjit_shuffle_from, where, other) == lane) total += theirs;
  }
  return total;
}

extern "C" {
inline float kjit_unshuffle_float(int kind, unsigned mask, float got, int where, int width) {
  return unshuffled(kind, mask, got, where, width);
}
inline double kjit_unshuffle_double(int kind, unsigned mask, double got, int where, int width) {
  return unshuffled(kind, mask, got, where, width);
}

inline float kjit_widen_short(unsigned short bits, bool is_bfloat) {
  return is_bfloat ? float(__builtin_bit_cast(BFloat16, bits))
                   : float(__builtin_bit_cast(Half, bits));
}
inline unsigned short kjit_narrow_short(float value, bool is_bfloat) {
  return is_bfloat ? BFloat16(value).bits : Half(value).bits;
}

/// Both are atomic, and return the old bits.
inline unsigned short kjit_add_short(void* at, float value, bool is_bfloat) {
  for (unsigned short old = 0;;) {
    const unsigned short sum =
        kjit_narrow_short(kjit_widen_short(old, is_bfloat) + value, is_bfloat);
    const unsigned short seen = exchange_if(at, old, sum);
    if (seen == old) return old;
    old = seen;
  }
}
inline unsigned short kjit_take_short(void* at) {
  for (unsigned short old = 0;;) {
    const unsigned short seen = exchange_if<unsigned short>(at, old, 0);
    if (seen == old) return old;
    old = seen;
  }
}

/// The derivative of lgamma: by reflection, then recurrence up to 10, then Stirling's series.
inline double kjit_digamma(double x) {
  double sum = 0;
  if (x <= 0) sum = -M_PI / ::tan(M_PI * (x - ::rint(x))), x = 1 - x;
  for (; x < 10; x += 1) sum -= 1 / x;
  const double s = 1 / (x * x);
  const double tail = 1.0 / 240 - s * (1.0 / 132 - s * (691.0 / 32760 - s / 12));
  return sum + ::log(x) - 0.5 / x - s * (1.0 / 12 - s * (1.0 / 120 - s * (1.0 / 252 - s * tail)));
}

/// Moves a thread's full stack to a chunk of the pool. The first word of a stack names the chunk
/// before, and the second its bytes in use. `claims[0]` says that the pool ran out, and the others
/// which chunks are taken. A GPU's many threads look for one at random.
inline bool kjit_spill(unsigned long* stack, unsigned long words, unsigned long used,
                       unsigned* claims, unsigned long* pool, unsigned long pool_words,
                       unsigned long thread, bool is_gpu) {
  const unsigned long count = pool_words / words;
  unsigned long place = is_gpu ? thread + (stack[0] << 32) : stack[0];
  for (unsigned long left = is_gpu && count > 512 ? 512 : count; left > 0; --left) {
    if (*static_cast<volatile unsigned*>(claims) != 0) break;
    if (is_gpu) place = (place ^ place >> 29) * 0x9e3779b97f4a7c15 + 1;
    const unsigned long chunk = (is_gpu ? place >> 24 : place++) % count;
    if (__atomic_exchange_n(claims + 1 + chunk, 1U, __ATOMIC_RELAXED) != 0) continue;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    stack[1] = used;
    for (unsigned long i = 0; i < words; ++i) pool[chunk * words + i] = stack[i];
    stack[0] = chunk + 1;
    return true;
  }
  __atomic_exchange_n(claims, 1U, __ATOMIC_RELAXED);
  return false;
}

/// Brings the last chunk back, and returns its bytes in use.
inline unsigned long kjit_refill(unsigned long* stack, unsigned long words, unsigned* claims,
                                 const unsigned long* pool) {
  const unsigned long chunk = stack[0] - 1;
  for (unsigned long i = 0; i < words; ++i) stack[i] = pool[chunk * words + i];
  __atomic_thread_fence(__ATOMIC_RELEASE);
  __atomic_exchange_n(claims + 1 + chunk, 0U, __ATOMIC_RELAXED);
  return stack[1];
}

inline void kjit_fail_for_storage(bool reports) {
  if (reports) fail(abi::Fault::loop_storage, "", 0, {}, {});
  kjit_stop();
}
inline void kjit_fail_for_bits() { fail(abi::Fault::bit_cast, "", 0, {}, {}); }
}

}  // namespace kjit::native
