// Textures and surfaces. The runtime does the work.

#include "compiler/worker/ptx/real_format.hpp"

namespace kjit::ptx {
namespace {

using simt::TexelAccess;

class TexelRequest {
 public:
  /// `address` is the operand `[object, coordinates]`.
  TexelRequest(Instruction& op, std::size_t address)
      : op_(&op),
        bytes_(op.writer().temporary(sizeof(TexelAccess))),
        address_(&op.operand(address)) {
    if (address_->kind != Operand::Kind::address || address_->parts.empty() ||
        address_->parts.size() > 2)
      op.refuse();
    op.builder().CreateMemSet(bytes_, op.builder().getInt8(0), sizeof(TexelAccess), llvm::Align(8));
    set(offsetof(TexelAccess, handle), op.writer().read(address_->parts[0], u64));
  }

  void set(std::size_t offset, Value* value) const {
    op_->builder().CreateStore(value, at(offset));
  }
  Value* at(std::size_t offset) const { return ir::at_offset(op_->builder(), bytes_, offset); }

  void take_coordinates(DataType type) const {
    const unsigned geometry = op_->take_one({"1d", "2d", "3d", "a1d", "a2d"});
    const unsigned rank = (geometry % 3) + 1;
    std::span<const Operand> given = op_->elements(address_->parts.back());
    if (address_->parts.size() != 2 || given.size() < rank + (geometry / 3)) op_->refuse();
    if (geometry >= 3) {
      set(offsetof(TexelAccess, layer), op_->writer().read(given[0], u32));
      given = given.subspan(1);
    }
    set(offsetof(TexelAccess, rank), op_->number(rank));
    for (unsigned d = 0; d < rank; ++d)
      set(offsetof(TexelAccess, coordinates) + (d * sizeof(unsigned)),
          op_->writer().read(given[d], type));
  }

  void send(TexelAccess::Kind kind, unsigned detail) const {
    set(offsetof(TexelAccess, kind), op_->number(kind));
    set(offsetof(TexelAccess, detail), op_->number(detail));
    op_->call("kjit_texels", nullptr, {op_->writer().site(), bytes_});
  }

  Value* value_at(unsigned lane, DataType type) const {
    return at(offsetof(TexelAccess, values) + (lane * type.width / 8));
  }

  void give(unsigned lanes, DataType type) const {
    unsigned lane = 0;
    for (const Operand& each : op_->elements(op_->operand(0), lanes))
      op_->writer().write(
          each, op_->builder().CreateLoad(op_->writer().storage_of(type), value_at(lane++, type)));
    if (op_->operand(0).kind == Operand::Kind::pair)  // Every texel is resident.
      op_->writer().write(op_->operand(0).parts[1], op_->builder().getTrue());
  }

 private:
  Instruction* op_;
  Value* bytes_;
  const Operand* address_;
};

/// No texture of kjit's has mipmaps, so a level of detail or a gradient changes nothing.
void read_texture(Instruction& op) {
  const bool gathers = op.name() == "tld4";
  const unsigned channel = gathers ? op.take_one({"r", "g", "b", "a"}) : 0;
  const unsigned extra_operands = op.take_any({"base", "level", "grad"}).value_or(0);
  op.take_one({"v4"});
  const DataType result = op.take_type();
  const DataType coordinate = op.take_type();
  if (result.width != 32 || coordinate.width != 32 || op.count() != 2 + extra_operands) op.refuse();
  const TexelRequest request(op, 1);
  request.take_coordinates(coordinate);
  using Kind = TexelAccess::Kind;
  request.send(gathers ? Kind::gather : coordinate.is_real() ? Kind::sample : Kind::fetch, channel);
  request.give(4, result);
}

void measure_texels(Instruction& op) {
  op.take_one({"b32"});
  const TexelRequest request(op, 1);
  request.send(TexelAccess::Kind::size, op.take_one({"width", "height", "depth"}));
  request.give(1, u32);
}

void use_surface(Instruction& op) {
  const bool stores = op.name() == "sust";
  op.take_one({"b"});
  op.skip({"ca", "cg", "cs", "cv", "wb", "wt"});
  const unsigned lanes = op.take_lanes();
  const DataType type = op.take_integer_type();
  const unsigned bytes = lanes * type.width / 8;
  if (bytes == 0 || bytes > sizeof(TexelAccess::values)) op.refuse();
  const TexelRequest request(op, stores ? 0 : 1);
  request.take_coordinates(u32);
  request.set(offsetof(TexelAccess, edge), op.number(op.take_one({"trap", "clamp", "zero"})));
  for (unsigned lane = 0; stores && lane < lanes; ++lane) {
    op.builder().CreateStore(op.writer().read(op.elements(op.operand(1), lanes)[lane], type),
                             request.value_at(lane, type));
  }
  request.send(stores ? TexelAccess::Kind::store : TexelAccess::Kind::load, bytes);
  if (!stores) request.give(lanes, type);
}

}  // namespace

const Translations& texture_instructions() {
  static const Translations all = {{"tex", read_texture},   {"tld4", read_texture},
                                   {"txq", measure_texels}, {"suq", measure_texels},
                                   {"suld", use_surface},   {"sust", use_surface}};
  return all;
}

}  // namespace kjit::ptx
