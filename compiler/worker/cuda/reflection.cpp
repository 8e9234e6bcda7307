#include "compiler/worker/cuda/reflection.hpp"

#include <charconv>

#include "compiler/artifact/names/demangle.hpp"
#include "support/fail.hpp"

namespace kjit {
namespace {

/// `item` is `__kjit_item<CODEull, TYPE>`.
Parameter read_item(std::string_view item) {
  const std::vector<std::string> parts = template_arguments(item);
  std::uint64_t code = 0;
  std::from_chars(parts.at(0).data(), parts[0].data() + parts[0].size(), code);
  const auto kind = static_cast<DType::Kind>(code & 15U);
  const bool is_pointer = (code & 16U) != 0;
  const std::size_t size = code >> 32;

  Parameter parameter{.type = west_const(parts.at(1)),
                      .kind = is_pointer ? Parameter::Kind::pointer : Parameter::Kind::value,
                      .writable = is_pointer && (code & 32U) == 0};
  if (kind == DType::Kind::opaque) {
    const NamedType named = type_named(parameter.type);
    parameter.dtype =
        named.dtype.size() == size ? named.dtype : DType::opaque(size, (code >> 8) & 0xffffffU);
    if (named.dtype.size() == size) parameter.equivalent = named.equivalent;
  } else if (kind != DType::Kind::none) {
    parameter.dtype = DType::number(kind, size);
  }
  return parameter;
}

}  // namespace

std::string probe_for(std::string_view kernel) {
  return fmt::format("&__kjit_probe<__kjit_describe<decltype(&{})>::__type>", kernel);
}

bool is_probe(std::string_view symbol) {
  return symbol.find("__kjit_probe") != std::string_view::npos;
}

std::vector<Parameter> read_parameter_list(std::string_view list) {
  std::vector<Parameter> parameters;
  for (const std::string& item : template_arguments(list)) parameters.push_back(read_item(item));
  return parameters;
}

std::vector<Parameter> read_probe(const std::string& symbol) {
  const std::optional<Demangled> probe = demangle(symbol);
  if (!probe) fail<CompileError>("cannot read a kernel's parameter types from {}", symbol);
  return read_parameter_list(template_arguments(probe->name).at(0));
}

}  // namespace kjit
