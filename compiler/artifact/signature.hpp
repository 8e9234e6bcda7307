#pragma once

#include "kjit/parameter.hpp"
#include "support/encoding.hpp"

// How the public description of a kernel is encoded.
namespace kjit {

/// A Vec or a Mat is its component, with a mark on the kind, and then its rows and columns.
template <>
struct Codec<DType> {
  static constexpr unsigned has_components = 0x80;

  static void write(Encoder& out, const DType& type) {
    const DType first = type.has_components() ? type.component() : type;
    const unsigned mark = type.has_components() ? has_components : 0;
    out.put(static_cast<std::uint8_t>(static_cast<unsigned>(first.kind()) | mark),
            std::uint64_t{first.size()}, std::uint64_t{first.alignment()});
    if (type.has_components()) out.put(type.rows(), type.columns());
  }
  static DType read(Decoder& in) {
    const unsigned marked = in.get<std::uint8_t>();
    const auto kind = static_cast<DType::Kind>(marked & ~has_components);
    const auto size = in.get<std::uint64_t>();
    const auto alignment = in.get<std::uint64_t>();
    if (kind == DType::Kind::none) return {};
    const DType first =
        kind == DType::Kind::opaque ? DType::opaque(size, alignment) : DType::number(kind, size);
    if ((marked & has_components) == 0) return first;
    const int rows = in.get<int>();
    const int columns = in.get<int>();
    return rows == 0 ? DType::vector(first, columns) : DType::matrix(first, rows, columns);
  }
};

template <>
struct Codec<Parameter> : FieldsCodec<Parameter, Codec<Parameter>> {
  static auto fields(auto& p) {
    return std::tie(p.name, p.type, p.kind, p.dtype, p.rank, p.writable, p.equivalent, p.fields);
  }
};

template <>
struct Codec<Signature> : FieldsCodec<Signature, Codec<Signature>> {
  static auto fields(auto& self) { return std::tie(self.name, self.parameters); }
};

}  // namespace kjit
