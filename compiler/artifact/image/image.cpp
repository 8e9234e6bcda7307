#include "compiler/artifact/image/image.hpp"

#include <elf.h>

#include <algorithm>

#include "compiler/artifact/image/fatbin.hpp"
#include "compiler/artifact/image/host_object.hpp"
#include "compiler/artifact/image/ptx.hpp"
#include "compiler/artifact/image/tile_cubin.hpp"
#include "compiler/artifact/names/demangle.hpp"
#include "compiler/artifact/names/name_expression.hpp"
#include "compiler/artifact/target.hpp"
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

std::vector<CodeUnit> units_by_format(std::string_view bytes) {
  std::vector<CodeUnit> units;
  switch (format_of(bytes)) {
    case ImageFormat::ptx:
      units.emplace_back().images.push_back(read_ptx(bytes));
      break;
    case ImageFormat::cubin:
      units.emplace_back().images.push_back(read_cubins(bytes));
      break;
    case ImageFormat::fatbin:
      for (const std::string_view each : split_fatbins(bytes)) units.push_back(read_fatbin(each));
      break;
    case ImageFormat::lto:
      units.push_back({.for_linker = std::string(bytes), .has_lto = true});
      break;
    case ImageFormat::object:
      return read_host_object(bytes);
    case ImageFormat::archive:
      units.push_back(read_archive(bytes));
      break;
    case ImageFormat::unknown:
      fail<LoadError>("it is {}", bytes.empty() ? "empty"
                                                : "not PTX, a cubin, a fatbin or LTO IR, nor an "
                                                  "object file, an archive or a bundle");
  }
  return units;
}

}  // namespace

ImageFormat format_of(std::string_view bytes) {
  if (is_host_object(bytes)) return ImageFormat::object;
  if (bytes.starts_with("\177ELF")) return ImageFormat::cubin;
  if (bytes.starts_with("\x50\xed\x55\xba")) return ImageFormat::fatbin;
  if (bytes.starts_with("\xed\x43\x4e\x7f")) return ImageFormat::lto;
  if (bytes.starts_with("!<arch>\n") || bytes.starts_with("!<thin>\n")) return ImageFormat::archive;
  return looks_like_ptx(bytes) ? ImageFormat::ptx : ImageFormat::unknown;
}

std::vector<CodeUnit> read_units(std::string_view bytes) try {
  std::vector<CodeUnit> units = units_by_format(bytes);
  std::erase_if(
      units, [](const CodeUnit& unit) { return unit.images.empty() && unit.for_linker.empty(); });
  if (units.empty()) fail<LoadError>("it is a fatbin with no code");
  return units;
} catch (const DecodeError&) {
  fail<LoadError>("it is truncated or damaged");
} catch (const EncodingError& error) {
  throw LoadError(error.what());
} catch (const ArgumentError& error) {
  fail<LoadError>("it is damaged: {}", error.what());
}

std::vector<Image> read_images(std::string_view bytes) {
  std::vector<Image> images;
  for (CodeUnit& unit : read_units(bytes))
    std::ranges::move(unit.images, std::back_inserter(images));
  return images;
}

bool holds_lto(std::string_view bytes) {
  const ImageFormat format = format_of(bytes);
  return format != ImageFormat::unknown && format != ImageFormat::ptx &&
         format != ImageFormat::cubin && std::ranges::any_of(read_units(bytes), &CodeUnit::has_lto);
}

bool is_linkable(const Image& image) {
  return image.target.kind() == Target::Kind::ptx ||
         Decoder(image.bytes).get_bytes_as<Elf64_Ehdr>().e_type != ET_EXEC;
}

bool runs_on(const Target& target, int capability) {
  if (!target.is_cuda() || target.architecture() > capability) return false;
  if (target.suffix() == 'a') return target.architecture() == capability;
  return (target.kind() == Target::Kind::ptx && target.suffix() == 0) ||
         takes_cubin(capability, target.architecture());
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
       {"$", ".", "__", "cuda::", "cub::", "cooperative_groups::", "nvcuda::", "nv::", "std::",
        "thrust::", "precalc_xorwow_", "mrg32k3aM"}) {
    if (name.starts_with(prefix)) return std::nullopt;
  }
  return Variable{name, symbol};
}

}  // namespace kjit
