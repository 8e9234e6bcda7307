#include "compiler/worker/cuda/reflection.hpp"

#include <llvm/Demangle/Demangle.h>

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

std::string address_of(std::string_view name) {
  const bool is_cast = name.starts_with('(') || name.starts_with("static_cast<");
  return fmt::format("{}{}", is_cast ? "" : "&", name);
}

std::string probe_for(std::string_view name) {
  return fmt::format("&__kjit_probe<__kjit_describe<decltype({})>::__type>", address_of(name));
}

bool is_probe(std::string_view symbol) {
  return symbol.find("__kjit_probe") != std::string_view::npos;
}

Description read_description(std::string_view list) {
  Description description{.is_known = true, .is_variable = list.starts_with("__kjit_variable")};
  for (const std::string& item : template_arguments(list))
    description.parameters.push_back(read_item(item));
  return description;
}

std::string demangled(const std::string& symbol) {
  return symbol.starts_with("_Z") ? llvm::demangle(symbol) : symbol;
}

std::string function_name_of(const std::string& symbol) {
  const std::optional<Demangled> function = split_function(demangled(symbol));
  return function ? function->name : symbol;
}

Description read_probe(const std::string& symbol) {
  const std::vector<std::string> arguments = template_arguments(function_name_of(symbol));
  if (arguments.empty())
    fail<CompileError>("cannot read a kernel's parameter types from {}", symbol);
  return read_description(arguments[0]);
}

}  // namespace kjit
