#pragma once

// Makes the compiler itself describe a kernel's parameters: the mangled name of
//   __kjit_probe<__kjit_describe<decltype(&kernel)>::type>
// holds their types, and one code for each. reflection.cpp reads it. This is C++11, and all its
// names are reserved ones, as the user's -D macros apply to it.
//
//   code = size << 32 | alignment << 8 | const << 5 | pointer << 4 | DType::Kind

typedef unsigned long long __kjit_code;

template <class __T, bool = __is_enum(__T)>
struct __kjit_kind {
  enum { __value = 7 };
};
template <class __T>
struct __kjit_kind<__T, true> : __kjit_kind<__underlying_type(__T)> {};

#define __KJIT_KIND(__T, kind) \
  template <>                  \
  struct __kjit_kind<__T> {    \
    enum { __value = kind };   \
  };
#define __KJIT_INTEGER(__T) __KJIT_KIND(__T, (static_cast<__T>(-1) > 0 ? 3 : 2))
// clang-format off
__KJIT_KIND(bool, 1) __KJIT_KIND(float, 4) __KJIT_KIND(double, 4)
__KJIT_INTEGER(char) __KJIT_INTEGER(signed char) __KJIT_INTEGER(unsigned char)
__KJIT_INTEGER(short) __KJIT_INTEGER(unsigned short) __KJIT_INTEGER(int) __KJIT_INTEGER(unsigned)
__KJIT_INTEGER(long) __KJIT_INTEGER(unsigned long) __KJIT_INTEGER(long long)
__KJIT_INTEGER(unsigned long long) __KJIT_INTEGER(wchar_t) __KJIT_INTEGER(char16_t)
__KJIT_INTEGER(char32_t)
// clang-format on
#undef __KJIT_INTEGER
#undef __KJIT_KIND

    // void, a function and an incomplete type have the code 0.
    template <class __T, class = void>
    struct __kjit_complete {
  static const __kjit_code __code = 0;
};
template <class __T>
struct __kjit_complete<__T, decltype(void(sizeof(__T)))> {
  static const __kjit_code __code =
      __kjit_code(sizeof(__T)) << 32 | alignof(__T) << 8 | __kjit_kind<__T>::__value;
};

template <class __T>
struct __kjit_element : __kjit_complete<__T> {};
template <>
struct __kjit_element<void> {
  static const __kjit_code __code = 0;
};

template <class __T>
struct __kjit_pointee : __kjit_element<__T> {};
template <class __T, decltype(sizeof 0) __N>
struct __kjit_pointee<__T[__N]> : __kjit_pointee<__T> {};
template <class __R, class... __A>
struct __kjit_pointee<__R(__A...)> : __kjit_element<void> {};

template <class __T>
struct __kjit_parameter : __kjit_element<__T> {};
template <class __T>
struct __kjit_parameter<__T*> {
  static const __kjit_code __code = __kjit_pointee<__T>::__code | 16;
};
template <class __T>
struct __kjit_parameter<const __T*> {
  static const __kjit_code __code = __kjit_pointee<__T>::__code | 48;
};
template <class __T>
struct __kjit_parameter<volatile __T*> : __kjit_parameter<__T*> {};
template <class __T>
struct __kjit_parameter<const volatile __T*> : __kjit_parameter<const __T*> {};
template <class __T>
struct __kjit_parameter<__T&> : __kjit_parameter<__T*> {};

template <__kjit_code, class>
struct __kjit_item {};
template <class...>
struct __kjit_list {};
template <class>
struct __kjit_variable {};

template <class __T>
struct __kjit_flat {
  typedef __T __type;
};
template <class __T, decltype(sizeof 0) __N>
struct __kjit_flat<__T[__N]> : __kjit_flat<__T> {};

template <class>
struct __kjit_describe;
template <class __T>
struct __kjit_describe<__T*> {
  typedef typename __kjit_flat<__T>::__type* __pointer;
  typedef __kjit_variable<__kjit_item<__kjit_parameter<__pointer>::__code, __pointer>> __type;
};
template <class... __A>
struct __kjit_describe<void (*)(__A...)> {
  typedef __kjit_list<__kjit_item<__kjit_parameter<__A>::__code, __A>...> __type;
};
#ifdef __cpp_noexcept_function_type
template <class... __A>
struct __kjit_describe<void (*)(__A...) noexcept> : __kjit_describe<void (*)(__A...)> {};
#endif

template <class>
__global__ void __kjit_probe();
