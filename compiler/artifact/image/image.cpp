#include "compiler/artifact/image/image.hpp"

#include <algorithm>

#include "compiler/artifact/image/fatbin.hpp"
#include "compiler/artifact/image/ptx.hpp"
#include "compiler/artifact/image/tile_cubin.hpp"
#include "compiler/artifact/names/demangle.hpp"
#include "compiler/artifact/names/name_expression.hpp"
#include "support/fail.hpp"
#include "support/source_text.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

Parameter by_size(std::size_t size) {
  return {.type = fmt::format("{} bytes", size),
          .kind = Parameter::Kind::untyped,
          .dtype = DType::opaque(size, 1)};
}

Parameter by_type(const std::string& demangled, std::size_t size) {
  Parameter parameter{.type = west_const(demangled)};
  const bool is_pointer = parameter.type.ends_with('*') && size == sizeof(void*);
  const NamedType named = type_named(parameter.type);
  if (is_pointer) {
    parameter.kind = Parameter::Kind::pointer;
    parameter.writable = !parameter.type.starts_with("const ");
  } else if (named.dtype.size() != size) {  // A struct or an enum: only its size is known.
    parameter.kind = Parameter::Kind::untyped;
    parameter.dtype = DType::opaque(size, 1);
    return parameter;
  }
  parameter.dtype = named.dtype;
  parameter.equivalent = named.equivalent;
  return parameter;
}

}  // namespace

ImageFormat format_of(std::string_view bytes) {
  if (bytes.starts_with("\177ELF")) return ImageFormat::cubin;
  if (bytes.starts_with("\x50\xed\x55\xba")) return ImageFormat::fatbin;
  if (bytes.starts_with("\xed\x43\x4e\x7f")) return ImageFormat::lto;
  return looks_like_ptx(bytes) ? ImageFormat::ptx : ImageFormat::unknown;
}

std::vector<Image> read_images(std::string_view bytes) try {
  switch (format_of(bytes)) {
    case ImageFormat::ptx:
      return {read_ptx(bytes)};
    case ImageFormat::cubin:
      return {read_cubins(bytes)};
    case ImageFormat::fatbin:
      return read_fatbin(bytes).images;
    case ImageFormat::lto:
      return {};
    default:
      fail<LoadError>("it is {}", bytes.empty()
                                      ? "empty"
                                      : "not PTX, a cubin, a fatbin or LTO IR, nor a bundle");
  }
} catch (const DecodeError&) {
  fail<LoadError>("it is truncated or damaged");
} catch (const EncodingError& error) {
  throw LoadError(error.what());
} catch (const ArgumentError& error) {
  fail<LoadError>("it is damaged: {}", error.what());
}

bool holds_lto(std::string_view bytes) {
  return format_of(bytes) == ImageFormat::lto ||
         (format_of(bytes) == ImageFormat::fatbin && read_fatbin(bytes).has_lto);
}

bool runs_on(const Target& target, int capability) {
  if (!target.is_cuda() || target.architecture() > capability) return false;
  if (target.suffix() == 'a') return target.architecture() == capability;
  return (target.kind() == Target::Kind::ptx && target.suffix() == 0) ||
         target.architecture() / 10 == capability / 10;
}

std::optional<Target> best_held(const std::vector<Target>& targets, int capability) {
  const auto merit = [](const Target& target) {
    return std::tuple(target.kind() == Target::Kind::cubin, target.architecture(),
                      target.suffix() != 0);
  };
  std::optional<Target> best;
  for (const Target& target : targets) {
    if (runs_on(target, capability) && (!best || merit(target) > merit(*best))) best = target;
  }
  return best;
}

std::string name_of_symbol(const std::string& symbol) try {
  const std::optional<Demangled> parts = demangle(symbol);
  return parts ? normalise_name_expression(parts->name) : symbol;
} catch (const ArgumentError&) {
  return symbol;  // It holds a lambda, say, which no expression can name.
}

std::vector<EntryPoint> entry_points(const Image& image) {
  std::vector<EntryPoint> entries;
  for (const Image::Kernel& kernel : image.kernels) {
    EntryPoint& entry = entries.emplace_back();
    entry.symbol = kernel.symbol;
    entry.signature.name = name_of_symbol(kernel.symbol);
    const std::optional<Demangled> parts = demangle(kernel.symbol);
    const bool has_types = parts && parts->parameters.size() == kernel.sizes.size();
    for (std::size_t i = 0; i < kernel.sizes.size(); ++i) {
      entry.signature.parameters.push_back(
          has_types ? by_type(parts->parameters[i], kernel.sizes[i]) : by_size(kernel.sizes[i]));
    }
  }
  return entries;
}

std::optional<Variable> users_variable(const std::string& symbol) {
  std::string name = demangle_variable(symbol);
  if (name.starts_with("_INTERNAL_")) name.erase(0, name.find("::") + 2);
  for (const std::string_view prefix :
       {"$", ".", "__", "cuda::", "cub::", "thrust::", "precalc_xorwow_", "mrg32k3aM"}) {
    if (name.starts_with(prefix)) return std::nullopt;
  }
  return Variable{name, symbol};
}

}  // namespace kjit
