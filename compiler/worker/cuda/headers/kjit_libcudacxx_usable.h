// Sources include <memory>, <chrono> and others for their host code alone. Where libcu++ would not
// compile, those stand-ins stay empty: before C++17, and where the source has a macro T, which
// libcu++ 3.5 uses as a name. No include guard, as the source's macros change between includes.
#undef __KJIT_LIBCUDACXX_USABLE
#if __cplusplus < 201703L || (defined(T) && __has_include(<cuda/std/__type_traits/is_complete.h>))
#define __KJIT_LIBCUDACXX_USABLE 0
#else
#define __KJIT_LIBCUDACXX_USABLE 1
#endif
