// Each `visit` is one rule of the grammar in docs/deployment.md, and serves both directions. It
// names every field and its stored width, and the tables give each enumerator its stored number, so
// no change to a live type can change a stored byte.

#include "compiler/artifact/bundle/format2.hpp"

#include <concepts>
#include <set>

#include "compiler/artifact/bundle/format2_fields.hpp"
#include "compiler/artifact/names/adjoint_name.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit::format2 {
namespace {

constexpr std::array variants = {Variant::general, Variant::contiguous, Variant::large,
                                 Variant::reducing};
constexpr std::array gains = {Reduction::Gain::never, Reduction::Gain::with_many_blocks,
                              Reduction::Gain::always};
constexpr std::array parameter_kinds = {Parameter::Kind::value, Parameter::Kind::view,
                                        Parameter::Kind::pointer, Parameter::Kind::untyped,
                                        Parameter::Kind::pack};
constexpr std::array wrappers = {Pattern::Wrapper::none, Pattern::Wrapper::vector,
                                 Pattern::Wrapper::matrix};

constexpr bool required = true;

/// An empty section of any bundle that names an fp8 type. With it, a release that lacks those types
/// says that the bundle is too new, and not that it is damaged.
constexpr const char* fp8_section = "fp8 types";

/// `Live`, const when it is being written.
template <class T, class Live>
concept Is = std::same_as<std::remove_const_t<T>, Live>;

void visit(auto& io, Is<Parameter> auto& parameter) {
  io.text(parameter.name);
  io.text(parameter.type);
  io.choice(parameter.kind, parameter_kinds);
  io.type(parameter.dtype);
  io.i32(parameter.rank);
  io.flag(parameter.writable);
  io.type(parameter.equivalent);
  io.list(parameter.fields, [&](auto& field) { visit(io, field); });
}

void visit(auto& io, Is<EntryPoint> auto& entry) {
  io.text(entry.signature.name);
  io.list(entry.signature.parameters, [&](auto& parameter) { visit(io, parameter); });
  io.text(entry.symbol);
  io.i32(entry.abi);
  io.choice(entry.variant, variants);
}

void visit(auto& io, Is<Artifact> auto& artifact) {
  io.text(artifact.target);
  io.list(artifact.entries, [&](auto& entry) { visit(io, entry); });
  io.list(artifact.variables, [&](auto& variable) {
    io.text(variable.name);
    io.text(variable.symbol);
  });
}

void visit(auto& io, Is<KernelTraits> auto& traits) {
  io.i32(traits.launch_rank);
  io.list(traits.block, [&](auto& size) { io.i32(size); });
  io.flag(traits.uses_variables);
  io.flag(traits.can_fail);
}

void visit(auto& io, Is<Widening> auto& widening) {
  io.i32(widening.width);
  io.list(widening.leaves, [&](auto& leaf) {
    io.u32(leaf.index);
    io.flag(leaf.is_read);
    io.flag(leaf.is_written);
  });
  io.flag(widening.is_narrow);
}

void visit(auto& io, Is<Reduction> auto& reduction) {
  io.u32(reduction.leaf);
  io.choice(reduction.gain, gains);
  io.flag(reduction.may_have_table);
  io.flag(reduction.rounds);
}

void visit(auto& io, Is<ModuleVariable> auto& variable) {
  io.text(variable.name);
  io.type(variable.dtype);
  io.u64(variable.offset);
  io.u64(variable.bytes);
  io.text(variable.initial);
}

void visit(auto& io, Is<Pattern> auto& pattern) {
  io.choice(pattern.kind, parameter_kinds);
  io.i32(pattern.type);
  io.i32(pattern.rank);
  io.flag(pattern.is_complex);
  io.flag(pattern.repeats);
  io.choice(pattern.wrapper, wrappers);
  io.i32(pattern.rows);
  io.i32(pattern.columns);
  io.list(pattern.members, [&](auto& member) { visit(io, member); });
}

void visit(auto& io, Is<KernelTemplate> auto& kernel) {
  io.text(kernel.name);
  io.list(kernel.slots, [&](auto& slot) {
    io.text(slot.name);
    io.flag(slot.has_default);
    io.flag(slot.is_pack);
  });
  io.list(kernel.patterns, [&](auto& pattern) { visit(io, pattern); });
}

void visit(auto& io, Is<Winner> auto& winner) {
  io.text(winner.kernel);
  io.text(winner.space);
  io.text(winner.device);
  io.flag(winner.is_gpu);
  io.text(winner.launch.types);
  io.text(winner.launch.layouts);
  io.list(winner.launch.sizes, [&](auto& size) { io.i32(size); });
  io.names(winner.choice);
  io.text(winner.instance);
  io.names(winner.macros);
}

void for_each_entry(Is<Bundle> auto& bundle, auto function) {
  for (auto& artifact : bundle.artifacts) {
    for (auto& entry : artifact.entries) function(entry);
  }
}

/// Calls `section(name, is_required, contents)` for each section that this release knows. They are
/// read in this order, wherever they lie in the file, so one may add to what those above it made.
void for_each_section(Is<Bundle> auto& bundle, auto section) {
  section("module", required, [&](auto& io) {
    io.flag(bundle.is_dialect);
    io.flag(bundle.checks_bounds);
  });
  section("artifacts", required, [&](auto& io) {
    io.list(bundle.artifacts, [&](auto& artifact) { visit(io, artifact); });
  });
  section("binaries", required, [&](auto& io) { io.binaries(bundle.artifacts); });
  section("traits", required,
          [&](auto& io) { for_each_entry(bundle, [&](auto& entry) { visit(io, entry.traits); }); });
  section("widening", required, [&](auto& io) {
    for_each_entry(bundle, [&](auto& entry) { visit(io, entry.traits.widening); });
  });
  section("convention 4", required, [&](auto& io) {
    for_each_entry(bundle, [&](auto& entry) {
      if (entry.abi < 4) return;
      io.u32(entry.traits.shared_bytes);
      io.flag(entry.traits.widening.slides);
      io.i32(entry.traits.widening.rows);
      io.list(entry.traits.reductions, [&](auto& reduction) { visit(io, reduction); });
    });
  });
  section("variables", required, [&](auto& io) {
    io.list(bundle.variables, [&](auto& variable) { visit(io, variable); });
  });
  section("variable types", !required, [&](auto& io) {
    for (auto& artifact : bundle.artifacts) {
      for (auto& variable : artifact.variables) visit(io, variable.elements);
    }
  });
  section("templates", !required,
          [&](auto& io) { io.list(bundle.templates, [&](auto& kernel) { visit(io, kernel); }); });
  section("aliases", !required, [&](auto& io) { io.names(bundle.aliases); });
  section("tuned", !required, [&](auto& io) {
    if constexpr (std::is_const_v<std::remove_reference_t<decltype(bundle)>>) {
      if (bundle.winners.empty()) return;
    }
    io.list(bundle.winners, [&](auto& winner) { visit(io, winner); });
    io.names(bundle.with_macros);
  });
  section("gradients", !required, [&](auto& io) {
    bool has_adjoint = false;
    for_each_entry(bundle, [&](auto& entry) {
      has_adjoint |= AdjointName::of(entry.signature.name).has_value();
    });
    if (!has_adjoint) return;
    for_each_entry(bundle, [&](auto& entry) {
      io.list(entry.traits.usage, [&](auto& usage) {
        io.flag(usage.reads);
        io.flag(usage.writes);
      });
      io.list(entry.traits.members, [&](auto& members) { io.text(members); });
    });
    for (auto& variable : bundle.variables) io.text(variable.members);
  });
}

/// Comes before any section is read, as one of a later release may change what the others mean.
void check_names(const std::vector<Section>& sections) {
  std::set<std::string_view> known = {fp8_section};
  const Bundle none;
  for_each_section(none, [&](std::string_view name, bool, auto) { known.insert(name); });
  std::set<std::string_view> seen;
  for (const Section& each : sections) {
    if (!seen.insert(each.name).second) throw DecodeError();
    if (each.is_required && !known.contains(each.name)) {
      fail<LoadError>(
          "it is from a later release: it needs the section '{}', which this one cannot read; "
          "update kjit, or make the bundle again",
          printable(each.name));
    }
  }
}

}  // namespace

Bundle read(std::string_view body) {
  const auto sections = decode<std::vector<Section>>(body);
  check_names(sections);
  Bundle bundle;
  for_each_section(bundle, [&](std::string_view name, bool, auto contents) {
    const auto found = std::ranges::find(sections, name, &Section::name);
    if (found == sections.end()) return;
    FieldReader reader(found->contents);
    contents(reader);
    if (!reader.is_at_end()) throw DecodeError();
  });
  return bundle;
}

std::string write(const Bundle& bundle) {
  std::vector<Section> sections;
  bool has_fp8 = false;
  for_each_section(bundle, [&](const char* name, bool is_required, auto contents) {
    FieldWriter writer;
    contents(writer);
    has_fp8 |= writer.has_written_fp8();
    if (std::string bytes = writer.take(); !bytes.empty())
      sections.push_back({name, is_required, std::move(bytes)});
  });
  if (has_fp8) sections.push_back({fp8_section, required, {}});
  return encode(sections);
}

}  // namespace kjit::format2
