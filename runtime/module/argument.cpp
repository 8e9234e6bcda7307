#include "kjit/argument.hpp"

#include "support/fail.hpp"

namespace kjit {

using ArgumentKind = detail::ArgumentRef::Kind;

struct Argument::Members : detail::Fields {
  explicit Members(std::vector<Argument> all) : owned(std::move(all)) {
    references.reserve(owned.size());
    for (const Argument& each : owned) references.push_back(each.reference());
    items = references;
  }

  std::vector<Argument> owned;
  std::vector<detail::ArgumentRef> references;
};

Argument::Argument(const detail::ArgumentRef& source, Owned) : reference_(source) {
  if (source.kind == ArgumentKind::value || source.kind == ArgumentKind::constant) {
    const auto* first = static_cast<const std::byte*>(source.object);
    bytes_.assign(first, first + source.dtype.size());
  }
  if (source.kind == ArgumentKind::array)
    held_.array = *static_cast<const AnyArray*>(source.object);
  if (source.kind == ArgumentKind::texture)
    texture_ = *static_cast<const detail::ArrayObject*>(source.object);
  if (source.kind == ArgumentKind::raw) held_ = *static_cast<const Raw*>(source.object);
  if (source.kind != ArgumentKind::pack) return;
  std::vector<Argument> members;
  for (const detail::ArgumentRef& each : static_cast<const detail::Fields*>(source.object)->items)
    members.push_back(Argument(each, Owned()));
  members_ = std::make_shared<const Members>(std::move(members));
}

Argument::Argument(DType type, std::span<const std::byte> bytes)
    : reference_{ArgumentKind::value, type}, bytes_(bytes.begin(), bytes.end()) {
  if (bytes.size() != type.size() || bytes.empty())
    fail<ArgumentError>("one {} has {} bytes, got {}", type.name(), type.size(), bytes.size());
}

Argument Argument::pack(std::vector<Argument> members) { return {Members(std::move(members))}; }

detail::ArgumentRef Argument::reference() const {
  detail::ArgumentRef reference = reference_;
  if (reference.kind == ArgumentKind::value || reference.kind == ArgumentKind::constant)
    reference.object = bytes_.data();
  if (reference.kind == ArgumentKind::array) reference.object = &held_.array;
  if (reference.kind == ArgumentKind::texture) reference.object = &texture_;
  if (reference.kind == ArgumentKind::raw) reference.object = &held_;
  if (reference.kind == ArgumentKind::pack)
    reference.object = static_cast<const detail::Fields*>(members_.get());
  return reference;
}

}  // namespace kjit
