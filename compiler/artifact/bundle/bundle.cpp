#include "compiler/artifact/bundle/bundle.hpp"

#include "compiler/artifact/bundle/format1.hpp"
#include "compiler/artifact/bundle/format2.hpp"
#include "compiler/artifact/convention/convention.hpp"
#include "compiler/artifact/image/image.hpp"
#include "support/fail.hpp"
#include "support/hash.hpp"

namespace kjit {
namespace {

constexpr std::string_view magic = "kjit-bdl";

void require(bool condition) {
  if (!condition) throw DecodeError();
}

void check_parameter(const Parameter& parameter, bool is_dialect) {
  const bool is_view = parameter.kind == Parameter::Kind::view;
  require(is_view ? is_dialect && parameter.rank >= 1 && parameter.rank <= abi::max_rank
                  : parameter.rank == 0);
  for (const Parameter& field : parameter.fields) check_parameter(field, is_dialect);
}

void check_kernel(const EntryPoint& entry, bool is_dialect) {
  require((convention_of(entry.abi).version != plain_convention) == is_dialect);
  require(entry.traits.launch_rank >= 0 && entry.traits.launch_rank <= abi::max_rank);
  for (const Parameter& parameter : entry.signature.parameters)
    check_parameter(parameter, is_dialect);
  const std::vector<Parameter> leaves = leaves_of(entry.signature.parameters);
  const Widening& widening = entry.traits.widening;
  require(widening.rows == 1 ||
          (widening.rows > 1 && widening.slides && entry.traits.launch_rank > 1));
  require(!widening.slides || widening.width > 0);
  require(entry.traits.reductions.size() <= Reduction::most);
  for (const Reduction& each : entry.traits.reductions)
    require(each.leaf < leaves.size() && leaves[each.leaf].kind == Parameter::Kind::view);
}

void check_contents(const Bundle& bundle) {
  require(!bundle.artifacts.empty());
  std::uint64_t end = 0;
  for (const ModuleVariable& each : bundle.variables) {
    require(each.offset >= end && each.offset <= most_variable_bytes &&
            each.bytes <= most_variable_bytes - each.offset && each.initial.size() <= each.bytes);
    end = each.offset + each.bytes;
  }
  for (const Artifact& artifact : bundle.artifacts) {
    const bool is_for_cpu = bundle.is_dialect && artifact.target.starts_with(cpu_prefix);
    require(is_for_cpu || Target(artifact.target).is_cuda());
    require(!artifact.binary.empty());
    require(!bundle.is_dialect || artifact.entries.size() == 1);
    for (const EntryPoint& entry : artifact.entries) check_kernel(entry, bundle.is_dialect);
  }
}

}  // namespace

bool is_bundle(std::string_view bytes) { return bytes.starts_with(magic); }

std::string write_bundle(const Bundle& bundle) {
  const std::string body = format2::write(bundle);
  return std::string(magic) +
         encode(format2::version, std::uint64_t{body.size()}, hash_bytes(body)) + body;
}

Bundle read_bundle(std::string_view bytes) try {
  if (!is_bundle(bytes)) {
    fail<LoadError>("it is {}", bytes.empty()              ? "empty"
                                : magic.starts_with(bytes) ? "truncated"
                                                           : "damaged, or not a bundle");
  }
  Decoder in(bytes.substr(magic.size()));
  const auto version = in.get<std::uint32_t>();
  if (version != format1::version && version != format2::version) {
    fail<LoadError>(
        "it is damaged, or from a later release: its format is {}, and this one reads {} and {}",
        version, format1::version, format2::version);
  }
  const auto size = in.get<std::uint64_t>();
  const auto checksum = in.get<Digest>();
  if (in.rest().size() != size) {
    fail<LoadError>("it is {}: its contents should have {} bytes, and have {}",
                    in.rest().size() < size ? "truncated or damaged" : "damaged", size,
                    in.rest().size());
  }
  if (hash_bytes(in.rest()) != checksum) fail<LoadError>("it is damaged: its checksum is wrong");
  Bundle bundle = version == format1::version ? format1::read(in.rest()) : format2::read(in.rest());
  check_contents(bundle);
  return bundle;
} catch (const DecodeError&) {
  fail<LoadError>("it is truncated or damaged");
} catch (const ArgumentError& error) {
  fail<LoadError>("it is damaged: {}", error.what());
}

}  // namespace kjit
