#include "compiler/worker/ptx/data_type.hpp"

#include <llvm/ADT/StringRef.h>

#include <bit>

namespace kjit::ptx {

std::optional<DataType> DataType::named(std::string_view word) {
  if (word == "pred") return pred;
  if (word == "tf32") return DataType{tensor_float, 32};
  llvm::StringRef rest(word);
  const unsigned lanes = rest.consume_back("x2") ? 2 : 1;
  if (rest == "bf16") return DataType{brain, 16, lanes};
  const std::size_t letter = std::string_view("busf").find(rest.empty() ? ' ' : rest[0]);
  unsigned width = 0;
  if (letter == std::string_view::npos || rest.drop_front().getAsInteger(10, width) ||
      !std::has_single_bit(width) || width > 128)
    return std::nullopt;
  const DataType type{static_cast<Kind>(untyped + letter), width, lanes};
  const bool exists = type.kind == real ? width == 16 || type == f32 || type == f64 : lanes == 1;
  return exists ? std::optional(type) : std::nullopt;
}

}  // namespace kjit::ptx
