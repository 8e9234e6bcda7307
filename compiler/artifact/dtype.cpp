#include "kjit/dtype.hpp"

#include <array>
#include <bit>
#include <limits>

#include "support/fail.hpp"

namespace kjit {
namespace {

struct Named {
  DType type;
  const char* name;
};

constexpr std::array numbers = {
    Named{dtype_of<bool>(), "bool"},
    Named{dtype_of<std::int8_t>(), "signed char"},
    Named{dtype_of<std::int16_t>(), "short"},
    Named{dtype_of<std::int32_t>(), "int"},
    Named{dtype_of<std::int64_t>(), "long"},
    Named{dtype_of<std::uint8_t>(), "unsigned char"},
    Named{dtype_of<std::uint16_t>(), "unsigned short"},
    Named{dtype_of<std::uint32_t>(), "unsigned int"},
    Named{dtype_of<std::uint64_t>(), "unsigned long"},
    Named{dtype_of<Half>(), "kjit::half"},
    Named{dtype_of<BFloat16>(), "kjit::bfloat16"},
    Named{dtype_of<fp8_e4m3>(), "kjit::fp8_e4m3"},
    Named{dtype_of<fp8_e5m2>(), "kjit::fp8_e5m2"},
    Named{dtype_of<float>(), "float"},
    Named{dtype_of<double>(), "double"},
    Named{dtype_of<std::complex<float>>(), "std::complex<float>"},
    Named{dtype_of<std::complex<double>>(), "std::complex<double>"},
};

/// The ordinary struct that is laid out as `component[rows][columns]`.
DType struct_of(DType component, int rows, int columns) {
  if (component.kind() == DType::Kind::none || component.kind() == DType::Kind::opaque)
    fail<ArgumentError>("the components of a Vec or a Mat must be numbers, not {}",
                        component.name());
  const std::int64_t count = std::int64_t{rows} * columns;
  const auto most = std::numeric_limits<std::int32_t>::max() / static_cast<int>(component.size());
  if (rows < 1 || columns < 1 || count > most) {
    fail<ArgumentError>("a Vec or a Mat of {} has 1 to {} components, not {} by {}",
                        component.name(), most, rows, columns);
  }
  return DType::opaque(static_cast<std::size_t>(count) * component.size(), component.alignment());
}

}  // namespace

DType DType::opaque(std::size_t size, std::size_t alignment) {
  if (!std::has_single_bit(alignment) || alignment > max_alignment || size == 0 ||
      size % alignment != 0 || size > std::numeric_limits<std::int32_t>::max()) {
    fail<ArgumentError>(
        "no type has size {} and alignment {}: the alignment must be a power of two, at most {}, "
        "that divides the size",
        size, alignment, max_alignment);
  }
  return {Kind::opaque, size, alignment};
}

DType DType::number(Kind kind, std::size_t size) {
  for (const Named& entry : numbers) {
    if (entry.type.kind() == kind && entry.type.size() == size) return entry.type;
  }
  fail<ArgumentError>("kjit has no number type of that kind with {} bytes", size);
}

DType DType::vector(DType component, int size) {
  return struct_of(component, 1, size).with_components(component, 0, size);
}

DType DType::matrix(DType component, int rows, int columns) {
  return struct_of(component, rows, columns).with_components(component, rows, columns);
}

std::string DType::name() const {
  if (kind() == Kind::none) return "void";
  if (rows() > 0)
    return fmt::format("kjit::Mat<{}, {}, {}>", component().name(), rows(), columns());
  if (has_components()) return fmt::format("kjit::Vec<{}, {}>", component().name(), columns());
  for (const Named& entry : numbers) {
    if (entry.type == *this) return entry.name;
  }
  return fmt::format("struct of {} bytes aligned to {}", size(), alignment());
}

}  // namespace kjit
