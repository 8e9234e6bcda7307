#pragma once

#include <cstdint>

// Thrust's random engines declare stream operators, which need only these names.
namespace std {
template <class, class>
class basic_istream;
template <class, class>
class basic_ostream;
}  // namespace std
