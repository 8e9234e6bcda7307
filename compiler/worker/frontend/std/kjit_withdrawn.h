// See kjit/kernel/maths.hpp.

template <class... Operands>
struct kjit::detail::Withdrawn {};
