#include "compiler/artifact/member_map.hpp"

#include <algorithm>

namespace kjit {

MemberMap members_in(DType type, const MemberMap& of_struct) {
  if (type.kind() == DType::Kind::opaque && !type.has_components()) return of_struct;
  DType number = type.has_components() ? type.component() : type;
  if (number.kind() == DType::Kind::complex)
    number = DType::number(DType::Kind::floating, number.size() / 2);
  const auto* letter = std::ranges::find(member::reals, number, real_type_of);
  MemberMap all(type.size(), letter != member::reals.end() ? *letter : member::other);
  return all;
}

bool has_reals(const MemberMap& members) {
  return std::ranges::find_first_of(members, member::reals) != members.end();
}

MemberMap starts_in(const MemberMap& members) {
  MemberMap starts(members.size(), member::padding);
  for (std::size_t at = 0; at < members.size();) {
    const std::size_t size = real_type_of(members[at]).size();
    if (size > 0) starts[at] = members[at];
    at += std::max<std::size_t>(size, 1);
  }
  return starts;
}

}  // namespace kjit
