#pragma once

// How a kernel steers its own gradient. Outside an adjoint, these only compute their values.

namespace kjit {

#ifdef __KJIT__
namespace native {
/// A constant: whether the source is compiled for an adjoint.
extern "C" bool kjit_is_adjoint();
/// The same bits, with no gradient.
extern "C" unsigned long kjit_detach(unsigned long bits);
/// The first number, whose gradient also goes to the second.
extern "C" unsigned long kjit_attach(unsigned long bits, unsigned long source);
}  // namespace native
#define KJIT_IN_AN_ADJOINT \
  if (!__builtin_is_constant_evaluated() && ::kjit::native::kjit_is_adjoint())
#endif

namespace detail {

template <class T>
struct RealIn {
  using type = T;
};
template <class T>
  requires requires { typename T::value_type; }
struct RealIn<T> : RealIn<typename T::value_type> {};

/// The real numbers that make up a number, a complex number, a Vec or a Mat.
template <class T>
struct Reals {
  using Real = typename RealIn<T>::type;
  static constexpr int count = sizeof(T) / sizeof(Real);
  static_assert(
      requires(Real real) { real * 0.5F; } && !requires(Real real) { real % 2; },
      "a derivative is for real or complex numbers, a Vec or a Mat; capture other values");

  static Reals of(T whole) { return __builtin_bit_cast(Reals, whole); }
  T whole() const { return __builtin_bit_cast(T, *this); }

  Real at[count];
};

#ifdef __KJIT__
template <unsigned long Bytes>
using WordOf = __type_pack_element<Bytes % 8 == 0 ? 3 : (Bytes % 4 == 0 ? 2 : Bytes % 2 == 0),
                                   unsigned char, unsigned short, unsigned, unsigned long>;

template <class T>
T detached(T value) {
  using Word = WordOf<sizeof(T)>;
  struct Words {
    Word at[sizeof(T) / sizeof(Word)];
  };
  const auto given = __builtin_bit_cast(Words, value);
  Words words;
  for (unsigned i = 0; i < sizeof(T) / sizeof(Word); ++i)
    words.at[i] = static_cast<Word>(native::kjit_detach(given.at[i]));
  return __builtin_bit_cast(T, words);
}

/// `value`, whose gradient also goes to `source`. Both are real numbers.
template <class T, class Source>
T attached(T value, Source source) {
  using Word = WordOf<sizeof(T)>;
  const auto bits = native::kjit_attach(__builtin_bit_cast(Word, value),
                                        __builtin_bit_cast(WordOf<sizeof(Source)>, source));
  return __builtin_bit_cast(T, static_cast<Word>(bits));
}

template <class T>
auto products_of(T slopes, T argument) {
  const auto left = Reals<T>::of(detail::detached(slopes)), right = Reals<T>::of(argument);
  decltype(left.at[0] * 1.0F) total = 0;
  for (int i = 0; i < Reals<T>::count; ++i) total += left.at[i] * right.at[i];
  return total;
}

/// Asks `backward` for the slopes of each real in the result.
template <class Result, class Backward, class... Arguments>
Result attached_by(Result result, Backward backward, Arguments... arguments) {
  auto reals = Reals<Result>::of(result);
  for (int i = 0; i < Reals<Result>::count; ++i) {
    Reals<Result> unit{};
    for (int j = 0; j < Reals<Result>::count; ++j) unit.at[j] = i == j ? 1.0F : 0.0F;
    [&](Arguments... slopes) {
      backward(unit.whole(), detail::detached(arguments)..., slopes...);
      reals.at[i] = detail::attached(reals.at[i], (detail::products_of(slopes, arguments) + ...));
    }(Arguments{}...);
  }
  return reals.whole();
}
#endif

}  // namespace detail

/// The same value, through which no gradient flows.
template <class T>
constexpr T stop_gradient(T value) {
#ifdef __KJIT__
  KJIT_IN_AN_ADJOINT return detail::detached(value);
#endif
  return value;
}

/// `function(arguments...)`, with a derivative of your own. `backward` takes the result's gradient,
/// the arguments, and a reference to each argument's gradient, which starts at zero. It must be
/// linear in the first of those.
template <class Function, class Backward, class... Arguments>
constexpr auto with_derivative(Function function, [[maybe_unused]] Backward backward,
                               Arguments... arguments) {
#ifdef __KJIT__
  KJIT_IN_AN_ADJOINT {
    return detail::attached_by(function(detail::detached(arguments)...), backward, arguments...);
  }
#endif
  return function(arguments...);
}

}  // namespace kjit
