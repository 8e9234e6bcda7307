#pragma once

// The Thrust algorithms that kernels call, run by the calling thread. Thrust's own headers hold
// host code, which NVRTC refuses. None of these allocates or recurses.
#include <algorithm>
#include <cuda/std/iterator>
#include <cuda/std/tuple>
#include <functional>
#include <numeric>

// What Thrust's algorithm headers bring along. Where the source includes Thrust's own declarations
// of these, `thrust::name` finds those, as it follows a using-directive only for want of another.
namespace __kjit_thrust_names {
using ::cuda::std::advance;
using ::cuda::std::distance;
using ::cuda::std::divides;
using ::cuda::std::equal_to;
using ::cuda::std::get;
using ::cuda::std::greater;
using ::cuda::std::greater_equal;
using ::cuda::std::less;
using ::cuda::std::less_equal;
using ::cuda::std::logical_and;
using ::cuda::std::logical_not;
using ::cuda::std::logical_or;
using ::cuda::std::make_pair;
using ::cuda::std::make_tuple;
using ::cuda::std::minus;
using ::cuda::std::modulus;
using ::cuda::std::multiplies;
using ::cuda::std::negate;
using ::cuda::std::not_equal_to;
using ::cuda::std::pair;
using ::cuda::std::plus;
using ::cuda::std::tie;
using ::cuda::std::tuple;

template <class __T = void>
struct maximum {
  template <class __A, class __B>
  __device__ constexpr auto operator()(const __A& __a, const __B& __b) const {
    using __R = ::cuda::std::conditional_t<::cuda::std::is_void<__T>::value,
                                           ::cuda::std::common_type_t<__A, __B>, __T>;
    return __R(__a) < __R(__b) ? __R(__b) : __R(__a);
  }
};
template <class __T = void>
struct minimum {
  template <class __A, class __B>
  __device__ constexpr auto operator()(const __A& __a, const __B& __b) const {
    using __R = ::cuda::std::conditional_t<::cuda::std::is_void<__T>::value,
                                           ::cuda::std::common_type_t<__A, __B>, __T>;
    return __R(__a) < __R(__b) ? __R(__a) : __R(__b);
  }
};
}  // namespace __kjit_thrust_names

// Some hold lambdas, which C++14 does not allow in a constexpr function.
#if __cplusplus >= 201703L
#define __KJIT_FUNCTION __device__ constexpr
#else
#define __KJIT_FUNCTION __device__
#endif
#define __KJIT_LESS class __Less = ::cuda::std::less<>
#define __KJIT_SAME class __Same = ::cuda::std::equal_to<>
#define __KJIT_ADD class __Add = ::cuda::std::plus<>

namespace __kjit_thrust {

template <class __I>
using __value_t = typename ::cuda::std::iterator_traits<__I>::value_type;

struct __is_true {
  template <class __T>
  __KJIT_FUNCTION bool operator()(const __T& __x) const {
    return static_cast<bool>(__x);
  }
};

template <class __I>
__KJIT_FUNCTION void __swap(__I __a, __I __b, ::cuda::std::true_type) {
  ::cuda::std::swap(*__a, *__b);
}
// For iterators such as zip_iterator, which give a proxy in place of a reference.
template <class __I>
__KJIT_FUNCTION void __swap(__I __a, __I __b, ::cuda::std::false_type) {
  const __value_t<__I> __first = *__a, __second = *__b;
  *__a = __second;
  *__b = __first;
}
template <class __I>
__KJIT_FUNCTION void __swap(__I __a, __I __b) {
  __kjit_thrust::__swap(__a, __b, ::cuda::std::is_reference<decltype(*__a)>());
}

// A stable sort of the positions from 0 to `count`, in n log² n steps. Runs of doubling length are
// merged in place: a rotation splits each merge into two smaller ones.
template <class __Less, class __Swap>
__KJIT_FUNCTION void __merge_sort(long __count, __Less __less, __Swap __swap) {
  struct __merge {
    long __first, __middle, __last;
  };
  const auto __reverse = [&](long __first, long __last) {
    while (__first < --__last) __swap(__first++, __last);
  };
  const auto __first_where = [](long __first, long __last, auto __is) {
    while (__first != __last) {
      const long __middle = __first + (__last - __first) / 2;
      if (__is(__middle))
        __last = __middle;
      else
        __first = __middle + 1;
    }
    return __first;
  };
  // The smaller merge is done first, so no more than log2(count) wait.
  __merge __waiting[40] = {};
  for (long __run = 1; __run < __count; __run *= 2) {
    for (long __start = 0; __start + __run < __count; __start += 2 * __run) {
      const long __end = __start + 2 * __run;
      __waiting[0] = {__start, __start + __run, __end < __count ? __end : __count};
      for (int __depth = 1; __depth > 0;) {
        const __merge __m = __waiting[--__depth];
        if (__m.__first == __m.__middle || __m.__middle == __m.__last ||
            !__less(__m.__middle, __m.__middle - 1))
          continue;
        long __left = (__m.__first + __m.__middle) / 2, __right = (__m.__middle + __m.__last) / 2;
        if (__m.__middle - __m.__first >= __m.__last - __m.__middle)
          __right = __first_where(__m.__middle, __m.__last,
                                  [&](long __at) { return !__less(__at, __left); });
        else
          __left = __first_where(__m.__first, __m.__middle,
                                 [&](long __at) { return __less(__right, __at); });
        __reverse(__left, __m.__middle);
        __reverse(__m.__middle, __right);
        __reverse(__left, __right);
        const long __split = __left + (__right - __m.__middle);
        const bool __low_is_smaller = __split - __m.__first < __m.__last - __split;
        __waiting[__depth + __low_is_smaller] = {__m.__first, __left, __split};
        __waiting[__depth + !__low_is_smaller] = {__split, __right, __m.__last};
        __depth += 2;
      }
    }
  }
}

// Walks two sorted ranges, and copies what is in the first alone, in the second alone, or in both.
template <bool __of_first, bool __of_second, bool __of_both, class __I, class __J, class __O,
          class __Less>
__KJIT_FUNCTION __O __combine_sets(__I __a, __I __a_end, __J __b, __J __b_end, __O __out,
                                   __Less __less) {
  while (__a != __a_end || __b != __b_end) {
    if (__b == __b_end || (__a != __a_end && __less(*__a, *__b))) {
      if (__of_first) *__out++ = *__a;
      ++__a;
    } else if (__a == __a_end || __less(*__b, *__a)) {
      if (__of_second) *__out++ = *__b;
      ++__b;
    } else {
      if (__of_both) *__out++ = *__a;
      ++__a, ++__b;
    }
  }
  return __out;
}

}  // namespace __kjit_thrust

namespace thrust {

using namespace ::__kjit_thrust_names;

struct __kjit_policy {};
constexpr __kjit_policy seq, device;

using ::__kjit_std::max;
using ::__kjit_std::min;
using ::cuda::std::swap;

// Those that the standard library has in every toolkit.
#define __KJIT_AS(name, standard)                        \
  template <class... __A>                                \
  __KJIT_FUNCTION auto name(__kjit_policy, __A... __a) { \
    return ::__kjit_std::standard(__a...);               \
  }
__KJIT_AS(all_of, all_of)
__KJIT_AS(any_of, any_of)
__KJIT_AS(copy, copy)
__KJIT_AS(copy_n, copy_n)
__KJIT_AS(count, count)
__KJIT_AS(count_if, count_if)
__KJIT_AS(equal, equal)
__KJIT_AS(fill, fill)
__KJIT_AS(fill_n, fill_n)
__KJIT_AS(find, find)
__KJIT_AS(find_if, find_if)
__KJIT_AS(inclusive_scan, partial_sum)
__KJIT_AS(inner_product, inner_product)
__KJIT_AS(lower_bound, lower_bound)
__KJIT_AS(max_element, max_element)
__KJIT_AS(min_element, min_element)
__KJIT_AS(none_of, none_of)
__KJIT_AS(reduce, reduce)
__KJIT_AS(reverse, reverse)
__KJIT_AS(transform, transform)
__KJIT_AS(upper_bound, upper_bound)
#undef __KJIT_AS

// Visiting and filling

template <class __I, class __F>
__KJIT_FUNCTION __I for_each(__kjit_policy, __I __at, __I __end, __F __visit) {
  for (; __at != __end; ++__at) __visit(*__at);
  return __at;
}
template <class __I, class __N, class __F>
__KJIT_FUNCTION __I for_each_n(__kjit_policy, __I __at, __N __count, __F __visit) {
  for (; __count > 0; --__count, ++__at) __visit(*__at);
  return __at;
}
template <class __O, class __F>
__KJIT_FUNCTION void generate(__kjit_policy, __O __at, __O __end, __F __make) {
  for (; __at != __end; ++__at) *__at = __make();
}
template <class __O, class __N, class __F>
__KJIT_FUNCTION __O generate_n(__kjit_policy, __O __at, __N __count, __F __make) {
  for (; __count > 0; --__count) *__at++ = __make();
  return __at;
}
template <class __O, class __F>
__KJIT_FUNCTION void tabulate(__kjit_policy, __O __at, __O __end, __F __make) {
  for (ptrdiff_t __index = 0; __at != __end; ++__at) *__at = __make(__index++);
}
template <class __O, class __T = __kjit_thrust::__value_t<__O>>
__KJIT_FUNCTION void sequence(__kjit_policy, __O __at, __O __end, __T __start = 0, __T __step = 1) {
  for (ptrdiff_t __index = 0; __at != __end; ++__at) *__at = __start + __step * __T(__index++);
}
template <class __I, class __S, class __O, class __F, class __P>
__KJIT_FUNCTION __O transform_if(__kjit_policy, __I __at, __I __end, __S __stencil, __O __out,
                                 __F __change, __P __is) {
  for (; __at != __end; ++__at, ++__out)
    if (__is(*__stencil++)) *__out = __change(*__at);
  return __out;
}
template <class __I, class __O, class __F, class __P>
__KJIT_FUNCTION __O transform_if(__kjit_policy, __I __at, __I __end, __O __out, __F __change,
                                 __P __is) {
  return thrust::transform_if(__kjit_policy(), __at, __end, __at, __out, __change, __is);
}
template <class __I, class __J, class __S, class __O, class __F, class __P>
__KJIT_FUNCTION __O transform_if(__kjit_policy, __I __at, __I __end, __J __other, __S __stencil,
                                 __O __out, __F __combine, __P __is) {
  for (; __at != __end; ++__at, ++__other, ++__out)
    if (__is(*__stencil++)) *__out = __combine(*__at, *__other);
  return __out;
}
template <class __I, class __S, class __P, class __T>
__KJIT_FUNCTION void replace_if(__kjit_policy, __I __at, __I __end, __S __stencil, __P __is,
                                const __T& __new) {
  for (; __at != __end; ++__at)
    if (__is(*__stencil++)) *__at = __new;
}
template <class __I, class __P, class __T>
__KJIT_FUNCTION void replace_if(__kjit_policy, __I __at, __I __end, __P __is, const __T& __new) {
  thrust::replace_if(__kjit_policy(), __at, __end, __at, __is, __new);
}
template <class __I, class __T>
__KJIT_FUNCTION void replace(__kjit_policy, __I __at, __I __end, __T __old, __T __new) {
  for (; __at != __end; ++__at)
    if (*__at == __old) *__at = __new;
}
template <class __I, class __O, class __P, class __T>
__KJIT_FUNCTION __O replace_copy_if(__kjit_policy, __I __at, __I __end, __O __out, __P __is,
                                    const __T& __new) {
  for (; __at != __end; ++__at, ++__out) {
    if (__is(*__at))
      *__out = __new;
    else
      *__out = *__at;
  }
  return __out;
}
template <class __I, class __O, class __T>
__KJIT_FUNCTION __O replace_copy(__kjit_policy, __I __at, __I __end, __O __out, __T __old,
                                 __T __new) {
  return thrust::replace_copy_if(
      __kjit_policy(), __at, __end, __out, [&](const auto& __x) { return __x == __old; }, __new);
}

// Moving elements

template <class __M, class __I, class __O>
__KJIT_FUNCTION __O gather(__kjit_policy, __M __map, __M __end, __I __from, __O __out) {
  for (; __map != __end; ++__map) *__out++ = __from[*__map];
  return __out;
}
template <class __M, class __S, class __I, class __O, class __P = __kjit_thrust::__is_true>
__KJIT_FUNCTION __O gather_if(__kjit_policy, __M __map, __M __end, __S __stencil, __I __from,
                              __O __out, __P __is = {}) {
  for (; __map != __end; ++__map, ++__out)
    if (__is(*__stencil++)) *__out = __from[*__map];
  return __out;
}
template <class __I, class __M, class __O>
__KJIT_FUNCTION void scatter(__kjit_policy, __I __at, __I __end, __M __map, __O __out) {
  for (; __at != __end; ++__at) __out[*__map++] = *__at;
}
template <class __I, class __M, class __S, class __O, class __P = __kjit_thrust::__is_true>
__KJIT_FUNCTION void scatter_if(__kjit_policy, __I __at, __I __end, __M __map, __S __stencil,
                                __O __out, __P __is = {}) {
  for (; __at != __end; ++__at, ++__map)
    if (__is(*__stencil++)) __out[*__map] = *__at;
}
template <class __I, class __O>
__KJIT_FUNCTION __O reverse_copy(__kjit_policy, __I __first, __I __at, __O __out) {
  while (__at != __first) *__out++ = *--__at;
  return __out;
}
template <class __I, class __J>
__KJIT_FUNCTION __J swap_ranges(__kjit_policy, __I __at, __I __end, __J __other) {
  for (; __at != __end; ++__at, ++__other) {
    const __kjit_thrust::__value_t<__I> __kept = *__at;
    *__at = *__other;
    *__other = __kept;
  }
  return __other;
}

// Searching

template <class __I, class __P>
__KJIT_FUNCTION __I find_if_not(__kjit_policy, __I __at, __I __end, __P __is) {
  while (__at != __end && __is(*__at)) ++__at;
  return __at;
}
template <class __I, class __J, __KJIT_SAME>
__KJIT_FUNCTION ::cuda::std::pair<__I, __J> mismatch(__kjit_policy, __I __at, __I __end,
                                                     __J __other, __Same __same = {}) {
  for (; __at != __end && __same(*__at, *__other); ++__at) ++__other;
  return {__at, __other};
}
// Unlike the standard's, it finds the first of the greatest.
template <class __I, __KJIT_LESS>
__KJIT_FUNCTION ::cuda::std::pair<__I, __I> minmax_element(__kjit_policy, __I __at, __I __end,
                                                           __Less __less = {}) {
  return {::__kjit_std::min_element(__at, __end, __less),
          ::__kjit_std::max_element(__at, __end, __less)};
}
template <class __I, class __T, __KJIT_LESS>
__KJIT_FUNCTION bool binary_search(__kjit_policy, __I __first, __I __last, const __T& __value,
                                   __Less __less = {}) {
  __first = ::__kjit_std::lower_bound(__first, __last, __value, __less);
  return __first != __last && !__less(__value, *__first);
}
template <class __I, class __T, __KJIT_LESS>
__KJIT_FUNCTION ::cuda::std::pair<__I, __I> equal_range(__kjit_policy, __I __first, __I __last,
                                                        const __T& __value, __Less __less = {}) {
  return {::__kjit_std::lower_bound(__first, __last, __value, __less),
          ::__kjit_std::upper_bound(__first, __last, __value, __less)};
}
// The searches for many values at once.
#define __KJIT_FOR_MANY(name, less_origin)                                                         \
  template <class __I, class __J, class __O, __KJIT_LESS>                                          \
  __KJIT_FUNCTION __O name(__kjit_policy, __I __first, __I __last, __J __at, __J __end, __O __out, \
                           __Less __less = {}) {                                                   \
    for (; __at != __end; ++__at)                                                                  \
      *__out++ = thrust::name(__kjit_policy(), __first, __last, *__at, __less) less_origin;        \
    return __out;                                                                                  \
  }
__KJIT_FOR_MANY(binary_search, )
__KJIT_FOR_MANY(lower_bound, -__first)
__KJIT_FOR_MANY(upper_bound, -__first)
#undef __KJIT_FOR_MANY

// Selecting

template <class __I, class __S, class __O, class __P>
__KJIT_FUNCTION __O copy_if(__kjit_policy, __I __at, __I __end, __S __stencil, __O __out,
                            __P __is) {
  for (; __at != __end; ++__at)
    if (__is(*__stencil++)) *__out++ = *__at;
  return __out;
}
template <class __I, class __O, class __P>
__KJIT_FUNCTION __O copy_if(__kjit_policy, __I __at, __I __end, __O __out, __P __is) {
  return thrust::copy_if(__kjit_policy(), __at, __end, __at, __out, __is);
}
template <class __I, class __S, class __O, class __P>
__KJIT_FUNCTION __O remove_copy_if(__kjit_policy, __I __at, __I __end, __S __stencil, __O __out,
                                   __P __is) {
  for (; __at != __end; ++__at)
    if (!__is(*__stencil++)) *__out++ = *__at;
  return __out;
}
template <class __I, class __O, class __P>
__KJIT_FUNCTION __O remove_copy_if(__kjit_policy, __I __at, __I __end, __O __out, __P __is) {
  return thrust::remove_copy_if(__kjit_policy(), __at, __end, __at, __out, __is);
}
template <class __I, class __O, class __T>
__KJIT_FUNCTION __O remove_copy(__kjit_policy, __I __at, __I __end, __O __out, __T __value) {
  return thrust::remove_copy_if(__kjit_policy(), __at, __end, __out,
                                [&](const auto& __x) { return __x == __value; });
}
template <class __I, class __S, class __P>
__KJIT_FUNCTION __I remove_if(__kjit_policy, __I __at, __I __end, __S __stencil, __P __is) {
  return thrust::remove_copy_if(__kjit_policy(), __at, __end, __stencil, __at, __is);
}
template <class __I, class __P>
__KJIT_FUNCTION __I remove_if(__kjit_policy, __I __at, __I __end, __P __is) {
  return thrust::remove_copy_if(__kjit_policy(), __at, __end, __at, __is);
}
template <class __I, class __T>
__KJIT_FUNCTION __I remove(__kjit_policy, __I __at, __I __end, __T __value) {
  return thrust::remove_copy(__kjit_policy(), __at, __end, __at, __value);
}

// Runs of equal keys. Each reads an element before it writes one, so the output may be the input.

template <class __K, class __V, class __KO, class __VO, __KJIT_SAME, __KJIT_ADD>
__KJIT_FUNCTION ::cuda::std::pair<__KO, __VO> reduce_by_key(__kjit_policy, __K __at, __K __end,
                                                            __V __value, __KO __keys, __VO __out,
                                                            __Same __same = {}, __Add __add = {}) {
  while (__at != __end) {
    const __kjit_thrust::__value_t<__K> __key = *__at;
    __kjit_thrust::__value_t<__V> __sum = *__value++;
    while (++__at != __end && __same(__key, *__at)) __sum = __add(__sum, *__value++);
    *__keys++ = __key;
    *__out++ = __sum;
  }
  return {__keys, __out};
}
template <class __K, class __V, class __KO, class __VO, __KJIT_SAME>
__KJIT_FUNCTION ::cuda::std::pair<__KO, __VO> unique_by_key_copy(__kjit_policy, __K __at, __K __end,
                                                                 __V __value, __KO __keys,
                                                                 __VO __out, __Same __same = {}) {
  return thrust::reduce_by_key(__kjit_policy(), __at, __end, __value, __keys, __out, __same,
                               [](const auto& __first, const auto&) { return __first; });
}
template <class __K, class __V, __KJIT_SAME>
__KJIT_FUNCTION ::cuda::std::pair<__K, __V> unique_by_key(__kjit_policy, __K __at, __K __end,
                                                          __V __value, __Same __same = {}) {
  return thrust::unique_by_key_copy(__kjit_policy(), __at, __end, __value, __at, __value, __same);
}
template <class __I, class __O, __KJIT_SAME>
__KJIT_FUNCTION __O unique_copy(__kjit_policy, __I __at, __I __end, __O __out, __Same __same = {}) {
  while (__at != __end) {
    const __kjit_thrust::__value_t<__I> __first = *__at;
    do ++__at;
    while (__at != __end && __same(__first, *__at));
    *__out++ = __first;
  }
  return __out;
}
template <class __I, __KJIT_SAME>
__KJIT_FUNCTION __I unique(__kjit_policy, __I __at, __I __end, __Same __same = {}) {
  return thrust::unique_copy(__kjit_policy(), __at, __end, __at, __same);
}
template <class __I, __KJIT_SAME>
__KJIT_FUNCTION ptrdiff_t unique_count(__kjit_policy, __I __at, __I __end, __Same __same = {}) {
  if (__at == __end) return 0;
  ptrdiff_t __count = 1;
  for (__I __before = __at; ++__at != __end; ++__before) __count += !__same(*__before, *__at);
  return __count;
}
template <class __K, class __V, class __O, __KJIT_SAME, __KJIT_ADD>
__KJIT_FUNCTION __O inclusive_scan_by_key(__kjit_policy, __K __at, __K __end, __V __value,
                                          __O __out, __Same __same = {}, __Add __add = {}) {
  while (__at != __end) {
    __kjit_thrust::__value_t<__K> __key = *__at;
    __kjit_thrust::__value_t<__V> __sum = *__value++;
    for (*__out++ = __sum; ++__at != __end && __same(__key, *__at); *__out++ = __sum) {
      __key = *__at;
      __sum = __add(__sum, *__value++);
    }
  }
  return __out;
}
template <class __K, class __V, class __O, class __T = __kjit_thrust::__value_t<__V>, __KJIT_SAME,
          __KJIT_ADD>
__KJIT_FUNCTION __O exclusive_scan_by_key(__kjit_policy, __K __at, __K __end, __V __value,
                                          __O __out, __T __start = {}, __Same __same = {},
                                          __Add __add = {}) {
  for (__T __sum = __start; __at != __end;) {
    const __kjit_thrust::__value_t<__K> __key = *__at++;
    const __T __next = __add(__sum, *__value++);
    *__out++ = __sum;
    __sum = __at != __end && __same(__key, *__at) ? __next : __start;
  }
  return __out;
}

// Sums and scans

template <class __I, class __F, class __T, class __Add>
__KJIT_FUNCTION __T transform_reduce(__kjit_policy, __I __at, __I __end, __F __change, __T __sum,
                                     __Add __add) {
  for (; __at != __end; ++__at) __sum = __add(__sum, __change(*__at));
  return __sum;
}
template <class __I, class __O, class __F, class __T, class __Add>
__KJIT_FUNCTION __O transform_inclusive_scan(__kjit_policy, __I __at, __I __end, __O __out,
                                             __F __change, __T __sum, __Add __add) {
  for (; __at != __end; ++__at) *__out++ = __sum = __add(__sum, __change(*__at));
  return __out;
}
template <class __I, class __O, class __F, class __Add>
__KJIT_FUNCTION __O transform_inclusive_scan(__kjit_policy, __I __at, __I __end, __O __out,
                                             __F __change, __Add __add) {
  if (__at == __end) return __out;
  const auto __first = __change(*__at);
  *__out = __first;
  return thrust::transform_inclusive_scan(__kjit_policy(), ++__at, __end, ++__out, __change,
                                          __first, __add);
}
template <class __I, class __O, class __F, class __T, class __Add>
__KJIT_FUNCTION __O transform_exclusive_scan(__kjit_policy, __I __at, __I __end, __O __out,
                                             __F __change, __T __sum, __Add __add) {
  for (; __at != __end; ++__at) {
    const __T __next = __add(__sum, __change(*__at));  // First, as the output may be the input.
    *__out++ = __sum;
    __sum = __next;
  }
  return __out;
}
template <class __I, class __O, class __T, class __Add>
__KJIT_FUNCTION __O inclusive_scan(__kjit_policy, __I __at, __I __end, __O __out, __T __sum,
                                   __Add __add) {
  for (; __at != __end; ++__at) *__out++ = __sum = __add(__sum, *__at);
  return __out;
}
template <class __I, class __O, class __T = __kjit_thrust::__value_t<__I>, __KJIT_ADD>
__KJIT_FUNCTION __O exclusive_scan(__kjit_policy, __I __at, __I __end, __O __out, __T __sum = {},
                                   __Add __add = {}) {
  return thrust::transform_exclusive_scan(
      __kjit_policy(), __at, __end, __out, [](const auto& __x) { return __x; }, __sum, __add);
}
template <class __I, class __O, class __Minus = ::cuda::std::minus<>>
__KJIT_FUNCTION __O adjacent_difference(__kjit_policy, __I __at, __I __end, __O __out,
                                        __Minus __minus = {}) {
  if (__at == __end) return __out;
  __kjit_thrust::__value_t<__I> __before = *__at;
  for (*__out++ = __before; ++__at != __end;) {
    const __kjit_thrust::__value_t<__I> __here = *__at;
    *__out++ = __minus(__here, __before);
    __before = __here;
  }
  return __out;
}

// Sorting

// Heapsort, which takes fewer steps than a stable sort in place.
template <class __I, __KJIT_LESS>
__KJIT_FUNCTION void sort(__kjit_policy, __I __items, __I __last, __Less __less = {}) {
  const auto __sink = [&](long __at, long __size) {
    for (long __child = 0; (__child = 2 * __at + 1) < __size; __at = __child) {
      if (__child + 1 < __size && __less(__items[__child], __items[__child + 1])) ++__child;
      if (!__less(__items[__at], __items[__child])) return;
      __kjit_thrust::__swap(__items + __at, __items + __child);
    }
  };
  const long __count = __last - __items;
  for (long __at = __count / 2; __at-- > 0;) __sink(__at, __count);
  for (long __size = __count; __size-- > 1;) {
    __kjit_thrust::__swap(__items, __items + __size);
    __sink(0, __size);
  }
}
template <class __I, __KJIT_LESS>
__KJIT_FUNCTION void stable_sort(__kjit_policy, __I __items, __I __last, __Less __less = {}) {
  __kjit_thrust::__merge_sort(
      __last - __items, [&](long __a, long __b) { return __less(__items[__a], __items[__b]); },
      [&](long __a, long __b) { __kjit_thrust::__swap(__items + __a, __items + __b); });
}
template <class __K, class __V, __KJIT_LESS>
__KJIT_FUNCTION void stable_sort_by_key(__kjit_policy, __K __keys, __K __last, __V __values,
                                        __Less __less = {}) {
  __kjit_thrust::__merge_sort(
      __last - __keys, [&](long __a, long __b) { return __less(__keys[__a], __keys[__b]); },
      [&](long __a, long __b) {
        __kjit_thrust::__swap(__keys + __a, __keys + __b);
        __kjit_thrust::__swap(__values + __a, __values + __b);
      });
}
template <class __K, class __V, __KJIT_LESS>
__KJIT_FUNCTION void sort_by_key(__kjit_policy, __K __keys, __K __last, __V __values,
                                 __Less __less = {}) {
  thrust::stable_sort_by_key(__kjit_policy(), __keys, __last, __values, __less);
}
template <class __I, __KJIT_LESS>
__KJIT_FUNCTION __I is_sorted_until(__kjit_policy, __I __at, __I __end, __Less __less = {}) {
  if (__at == __end) return __at;
  for (__I __before = __at; ++__at != __end && !__less(*__at, *__before);) ++__before;
  return __at;
}
template <class __I, __KJIT_LESS>
__KJIT_FUNCTION bool is_sorted(__kjit_policy, __I __at, __I __end, __Less __less = {}) {
  return thrust::is_sorted_until(__kjit_policy(), __at, __end, __less) == __end;
}

// Partitions

template <class __I, class __P>
__KJIT_FUNCTION __I partition_point(__kjit_policy, __I __at, __I __end, __P __is) {
  return thrust::find_if_not(__kjit_policy(), __at, __end, __is);
}
template <class __I, class __P>
__KJIT_FUNCTION bool is_partitioned(__kjit_policy, __I __at, __I __end, __P __is) {
  return ::__kjit_std::none_of(thrust::find_if_not(__kjit_policy(), __at, __end, __is), __end,
                               __is);
}
template <class __I, class __S, class __P>
__KJIT_FUNCTION __I partition(__kjit_policy, __I __at, __I __end, __S __stencil, __P __is) {
  __I __split = __at;
  for (; __at != __end; ++__at)
    if (__is(*__stencil++)) __kjit_thrust::__swap(__split++, __at);
  return __split;
}
template <class __I, class __P>
__KJIT_FUNCTION __I partition(__kjit_policy, __I __at, __I __end, __P __is) {
  return thrust::partition(__kjit_policy(), __at, __end, __at, __is);
}
template <class __I, class __P>
__KJIT_FUNCTION __I stable_partition(__kjit_policy, __I __at, __I __end, __P __is) {
  thrust::stable_sort(__kjit_policy(), __at, __end,
                      [&](const auto& __a, const auto& __b) { return __is(__a) && !__is(__b); });
  return thrust::find_if_not(__kjit_policy(), __at, __end, __is);
}
template <class __I, class __S, class __Yes, class __No, class __P>
__KJIT_FUNCTION ::cuda::std::pair<__Yes, __No> partition_copy(__kjit_policy, __I __at, __I __end,
                                                              __S __stencil, __Yes __yes, __No __no,
                                                              __P __is) {
  for (; __at != __end; ++__at) {
    if (__is(*__stencil++))
      *__yes++ = *__at;
    else
      *__no++ = *__at;
  }
  return {__yes, __no};
}
template <class __I, class __Yes, class __No, class __P>
__KJIT_FUNCTION ::cuda::std::pair<__Yes, __No> partition_copy(__kjit_policy, __I __at, __I __end,
                                                              __Yes __yes, __No __no, __P __is) {
  return thrust::partition_copy(__kjit_policy(), __at, __end, __at, __yes, __no, __is);
}
template <class... __A>
__KJIT_FUNCTION auto stable_partition_copy(__kjit_policy, __A... __a) {
  return thrust::partition_copy(__kjit_policy(), __a...);
}

// Sorted ranges

template <class __I, class __J, class __O, __KJIT_LESS>
__KJIT_FUNCTION __O merge(__kjit_policy, __I __a, __I __a_end, __J __b, __J __b_end, __O __out,
                          __Less __less = {}) {
  while (__a != __a_end || __b != __b_end) {
    if (__a == __a_end || (__b != __b_end && __less(*__b, *__a)))
      *__out++ = *__b++;
    else
      *__out++ = *__a++;
  }
  return __out;
}
template <class __I, class __J, class __V, class __W, class __KO, class __VO, __KJIT_LESS>
__KJIT_FUNCTION ::cuda::std::pair<__KO, __VO> merge_by_key(__kjit_policy, __I __a, __I __a_end,
                                                           __J __b, __J __b_end, __V __a_value,
                                                           __W __b_value, __KO __keys, __VO __out,
                                                           __Less __less = {}) {
  while (__a != __a_end || __b != __b_end) {
    if (__a == __a_end || (__b != __b_end && __less(*__b, *__a)))
      *__keys++ = *__b++, *__out++ = *__b_value++;
    else
      *__keys++ = *__a++, *__out++ = *__a_value++;
  }
  return {__keys, __out};
}
#define __KJIT_OF_SETS(name, ...)                                                                 \
  template <class __I, class __J, class __O, __KJIT_LESS>                                         \
  __KJIT_FUNCTION __O name(__kjit_policy, __I __a, __I __a_end, __J __b, __J __b_end, __O __out,  \
                           __Less __less = {}) {                                                  \
    return __kjit_thrust::__combine_sets<__VA_ARGS__>(__a, __a_end, __b, __b_end, __out, __less); \
  }
__KJIT_OF_SETS(set_difference, true, false, false)
__KJIT_OF_SETS(set_intersection, false, false, true)
__KJIT_OF_SETS(set_symmetric_difference, true, true, false)
__KJIT_OF_SETS(set_union, true, true, true)
#undef __KJIT_OF_SETS

}  // namespace thrust

#undef __KJIT_FUNCTION
#undef __KJIT_LESS
#undef __KJIT_SAME
#undef __KJIT_ADD
