// Each `visit` is one rule of the grammar in docs/deployment.md, and serves both directions. It
// names every field and its stored width, and the tables give each enumerator its stored number, so
// no change to a live type can change a stored byte.

#include "compiler/artifact/bundle/format1.hpp"

#include <algorithm>
#include <array>
#include <concepts>

namespace kjit::format1 {
namespace {

constexpr std::array variants = {Variant::general, Variant::contiguous, Variant::large};
constexpr std::array parameter_kinds = {Parameter::Kind::value, Parameter::Kind::view,
                                        Parameter::Kind::pointer, Parameter::Kind::untyped,
                                        Parameter::Kind::pack};
constexpr std::array type_kinds = {DType::Kind::none,           DType::Kind::boolean,
                                   DType::Kind::signed_integer, DType::Kind::unsigned_integer,
                                   DType::Kind::floating,       DType::Kind::bfloat,
                                   DType::Kind::complex,        DType::Kind::opaque};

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

void visit(auto& io, Is<KernelTraits> auto& traits) {
  io.i32(traits.launch_rank);
  io.list(traits.block, [&](auto& size) { io.i32(size); });
  io.flag(traits.uses_variables);
  io.flag(traits.can_fail);
  io.i32(traits.widening.width);
  io.list(traits.widening.leaves, [&](auto& leaf) {
    io.u32(leaf.index);
    io.flag(leaf.is_read);
    io.flag(leaf.is_written);
  });
  io.flag(traits.widening.is_narrow);
}

void visit(auto& io, Is<EntryPoint> auto& entry) {
  io.text(entry.signature.name);
  io.list(entry.signature.parameters, [&](auto& parameter) { visit(io, parameter); });
  io.text(entry.symbol);
  io.i32(entry.abi);
  io.choice(entry.variant, variants);
  visit(io, entry.traits);
}

void visit(auto& io, Is<Artifact> auto& artifact) {
  io.text(artifact.target);
  io.text(artifact.binary);
  io.list(artifact.entries, [&](auto& entry) { visit(io, entry); });
  io.text(artifact.log);
  io.list(artifact.variables, [&](auto& variable) {
    io.text(variable.name);
    io.text(variable.symbol);
  });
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

void visit(auto& io, Is<Bundle> auto& bundle) {
  io.flag(bundle.is_dialect);
  io.flag(bundle.checks_bounds);
  io.list(bundle.artifacts, [&](auto& artifact) { visit(io, artifact); });
  io.list(bundle.variables, [&](auto& variable) { visit(io, variable); });
  io.list(bundle.templates, [&](auto& kernel) { visit(io, kernel); });
  io.names(bundle.aliases);
}

using Names = std::map<std::string, std::string>;

class Reader {
 public:
  explicit Reader(std::string_view body) : in_(body) {}

  bool is_at_end() const { return in_.rest().empty(); }

  void flag(bool& value) { value = in_.get<bool>(); }
  void i32(auto& value) { value = in_.get<std::int32_t>(); }
  void u32(auto& value) { value = in_.get<std::uint32_t>(); }
  void u64(auto& value) { value = in_.get<std::uint64_t>(); }
  void text(std::string& value) { value = in_.get<std::string>(); }
  void names(Names& value) { value = in_.get<Names>(); }

  void choice(auto& value, const auto& table) {
    const auto number = in_.get<std::uint8_t>();
    if (number >= table.size()) throw DecodeError();
    value = table[number];
  }

  void type(DType& value) {
    DType::Kind kind{};
    choice(kind, type_kinds);
    const auto size = in_.get<std::uint64_t>();
    const auto alignment = in_.get<std::uint64_t>();
    if (kind == DType::Kind::none) return;
    value =
        kind == DType::Kind::opaque ? DType::opaque(size, alignment) : DType::number(kind, size);
  }

  template <class T>
  void list(std::vector<T>& items, auto read_item) {
    constexpr int deepest = 1000;  // Past any real pack, and short of any stack's end.
    if (++depth_ > deepest) throw DecodeError();
    for (auto left = in_.get<std::uint64_t>(); left > 0; --left) read_item(items.emplace_back());
    --depth_;
  }

 private:
  Decoder in_;
  int depth_ = 0;
};

class Writer {
 public:
  std::string take() { return out_.take(); }

  void flag(bool value) { out_.put(value); }
  void i32(std::int32_t value) { out_.put(value); }
  void u32(std::uint32_t value) { out_.put(value); }
  void u64(std::uint64_t value) { out_.put(value); }
  void text(const std::string& value) { out_.put(value); }
  void names(const Names& value) { out_.put(value); }

  void choice(auto value, const auto& table) {
    const auto found = std::ranges::find(table, value);
    if (found == table.end()) throw UnsupportedError("bundle format 1 cannot describe this kernel");
    out_.put(static_cast<std::uint8_t>(found - table.begin()));
  }

  void type(DType value) {
    choice(value.kind(), type_kinds);
    u64(value.size());
    u64(value.alignment());
  }

  template <class T>
  void list(const std::vector<T>& items, auto write_item) {
    u64(items.size());
    for (const T& item : items) write_item(item);
  }

 private:
  Encoder out_;
};

}  // namespace

Bundle read(std::string_view body) {
  Reader reader(body);
  Bundle bundle;
  visit(reader, bundle);
  if (!reader.is_at_end()) throw DecodeError();
  return bundle;
}

std::string write(const Bundle& bundle) {
  Writer writer;
  visit(writer, bundle);
  return writer.take();
}

}  // namespace kjit::format1
