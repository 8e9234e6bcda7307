#pragma once

// Makes the compiler itself describe a kernel's parameters: the mangled name of
//   __kjit_probe<__kjit_describe<decltype(&kernel)>::type>
// holds their types, and one code for each. reflection.cpp reads it. This is C++11.
//
//   code = size << 32 | alignment << 8 | const << 5 | pointer << 4 | DType::Kind

typedef unsigned long long __kjit_code;

template <class T, bool = __is_enum(T)>
struct __kjit_kind {
  enum { value = 7 };
};
template <class T>
struct __kjit_kind<T, true> : __kjit_kind<__underlying_type(T)> {};

#define __KJIT_KIND(T, kind) \
  template <>                \
  struct __kjit_kind<T> {    \
    enum { value = kind };   \
  };
#define __KJIT_INTEGER(T) __KJIT_KIND(T, (static_cast<T>(-1) > 0 ? 3 : 2))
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
    template <class T, class = void>
    struct __kjit_complete {
  static const __kjit_code code = 0;
};
template <class T>
struct __kjit_complete<T, decltype(void(sizeof(T)))> {
  static const __kjit_code code =
      __kjit_code(sizeof(T)) << 32 | alignof(T) << 8 | __kjit_kind<T>::value;
};

template <class T>
struct __kjit_element : __kjit_complete<T> {};
template <>
struct __kjit_element<void> {
  static const __kjit_code code = 0;
};

template <class T>
struct __kjit_pointee : __kjit_element<T> {};
template <class T, decltype(sizeof 0) N>
struct __kjit_pointee<T[N]> : __kjit_pointee<T> {};
template <class R, class... A>
struct __kjit_pointee<R(A...)> : __kjit_element<void> {};

template <class T>
struct __kjit_parameter : __kjit_element<T> {};
template <class T>
struct __kjit_parameter<T*> {
  static const __kjit_code code = __kjit_pointee<T>::code | 16;
};
template <class T>
struct __kjit_parameter<const T*> {
  static const __kjit_code code = __kjit_pointee<T>::code | 48;
};
template <class T>
struct __kjit_parameter<volatile T*> : __kjit_parameter<T*> {};
template <class T>
struct __kjit_parameter<const volatile T*> : __kjit_parameter<const T*> {};
template <class T>
struct __kjit_parameter<T&> : __kjit_parameter<T*> {};

template <__kjit_code, class>
struct __kjit_item {};
template <class...>
struct __kjit_list {};

template <class>
struct __kjit_describe;
template <class... A>
struct __kjit_describe<void (*)(A...)> {
  typedef __kjit_list<__kjit_item<__kjit_parameter<A>::code, A>...> type;
};
#ifdef __cpp_noexcept_function_type
template <class... A>
struct __kjit_describe<void (*)(A...) noexcept> : __kjit_describe<void (*)(A...)> {};
#endif

template <class>
__global__ void __kjit_probe();
