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

  static std::vector<Argument> copies_of(std::span<const detail::ArgumentRef> sources) {
    std::vector<Argument> copies;
    copies.reserve(sources.size());
    for (const detail::ArgumentRef& each : sources) copies.push_back(Argument(each, Owned()));
    return copies;
  }

  std::vector<Argument> owned;
  std::vector<detail::ArgumentRef> references;
};

struct Argument::Carried : detail::Carrier {
  Carried(Argument argument, ArrayUses uses)
      : owned(std::move(argument)), read(std::move(uses.reads)), written(std::move(uses.writes)) {
    value = owned.reference();
    reads = read.items;
    writes = written.items;
  }

  Argument owned;
  Members read;
  Members written;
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
  if (source.kind == ArgumentKind::tensor_map)
    shared_ = std::make_shared<TensorMap>(*static_cast<const TensorMap*>(source.object));
  if (source.kind == ArgumentKind::pack) {
    const auto& fields = *static_cast<const detail::Fields*>(source.object);
    shared_ = std::shared_ptr<detail::Fields>(
        std::make_shared<Members>(Members::copies_of(fields.items)));
  }
  if (source.kind == ArgumentKind::carrier) {
    const auto& carrier = *static_cast<const detail::Carrier*>(source.object);
    *this = with_arrays(Argument(carrier.value, Owned()),
                        {Members::copies_of(carrier.reads), Members::copies_of(carrier.writes)});
  }
}

Argument::Argument(DType type, std::span<const std::byte> bytes)
    : reference_{ArgumentKind::value, type}, bytes_(bytes.begin(), bytes.end()) {
  if (bytes.size() != type.size() || bytes.empty())
    fail<ArgumentError>("one {} has {} bytes, got {}", type.name(), type.size(), bytes.size());
}

Argument Argument::pack(std::vector<Argument> members) { return {Members(std::move(members))}; }

Argument with_arrays(Argument value, ArrayUses uses) {
  Argument carrier(nullptr);
  carrier.reference_.kind = ArgumentKind::carrier;
  carrier.shared_ = std::shared_ptr<detail::Carrier>(
      std::make_shared<Argument::Carried>(std::move(value), std::move(uses)));
  return carrier;
}

detail::ArgumentRef Argument::reference() const {
  detail::ArgumentRef reference = reference_;
  if (reference.kind == ArgumentKind::value || reference.kind == ArgumentKind::constant)
    reference.object = bytes_.data();
  if (reference.kind == ArgumentKind::array) reference.object = &held_.array;
  if (reference.kind == ArgumentKind::texture) reference.object = &texture_;
  if (reference.kind == ArgumentKind::raw) reference.object = &held_;
  if (shared_) reference.object = shared_.get();
  return reference;
}

}  // namespace kjit
