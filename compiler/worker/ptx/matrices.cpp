// The tensor cores' instructions. Each lane loads and stores its own fragments, and the scheduler
// multiplies them.

#include "compiler/artifact/convention/fragments.hpp"
#include "compiler/worker/ptx/real_format.hpp"

namespace kjit::ptx {
namespace {

using simt::Element;
using simt::Fragment;
using simt::Product;

Element take_element(Instruction& op) {
  return static_cast<Element>(
      op.take_one({"f16", "bf16", "tf32", "f32", "f64", "s32", "s8", "u8", "s4", "u4", "b1"}));
}

/// Only the sizes are set.
Product take_shape(Instruction& op) {
  op.skip({"sync", "aligned"});
  const auto [m, rest] = llvm::StringRef(op.take_prefixed("m")).split('n');
  const auto [n, k] = rest.split('k');
  Product shape{};
  unsigned depth = 0;
  if (m.getAsInteger(10, shape.m) || n.getAsInteger(10, shape.n) || k.getAsInteger(10, depth) ||
      shape.m % 8 != 0 || shape.n % 8 != 0 || shape.m * shape.n > 256 || shape.m * shape.n == 0 ||
      !std::has_single_bit(depth) || depth > 256)
    op.refuse();
  shape.log_k = static_cast<std::uint8_t>(std::countr_zero(depth));
  return shape;
}

DataType register_of(Element element) {
  return element == Element::f64 ? f64 : element == Element::f32 ? f32 : u32;
}

/// The registers of a fragment, of which wmma may have twice or four times too many.
std::span<const Operand> registers_of(Instruction& op, std::size_t index,
                                      const Fragment& fragment) {
  const std::span<const Operand> all = op.elements(op.operand(index));
  const unsigned depth = fragment.role == Fragment::b ? fragment.rows : fragment.columns;
  if (depth % (4 * fragment.run()) != 0 || all.size() > 8 || all.size() < fragment.registers())
    op.refuse();
  return all;
}

void multiply_matrices(Instruction& op, Product product) {
  const std::array fragments = {product.of_a(), product.of_b(), product.of_c(), product.of_d()};
  const auto registers = [&](std::size_t which, std::size_t index) {
    if ((product.flags & Product::in_quads) == 0)
      return registers_of(op, index, fragments.at(which));
    return op.elements(op.operand(index), which < 2                                     ? 2
                                          : fragments.at(which).element == Element::f32 ? 8
                                                                                        : 4);
  };
  if (op.take("satfinite")) product.flags |= Product::saturates;
  if (op.take("popc") && op.take_one({"and", "xor"}) == 1) product.flags |= Product::counts_xor;
  product.flags |= static_cast<std::uint8_t>(
      static_cast<unsigned>(take_rounding(op).value_or(simt::Rounding::nearest)) << 6);
  op.set_word(0, op.builder().getInt64(product.as_word()));
  constexpr std::array firsts = {Product::first_a, Product::first_b, Product::first_c};
  for (std::size_t which = 0; which < firsts.size(); ++which) {
    unsigned word = firsts.at(which);
    for (const Operand& each : registers(which, 1 + which))
      op.set_word(word++, op.writer().read(each, register_of(fragments.at(which).element)));
  }
  op.wait(simt::Wait::multiply, nullptr);
  unsigned word = Product::first_c;
  for (const Operand& each : registers(3, 0))
    op.writer().write(each, op.word(word++, register_of(product.d)));
}

void multiply_tiles(Instruction& op) {
  Product product = take_shape(op);
  const bool a_by_columns = op.take_one({"row", "col"}) == 1;
  const bool b_by_rows = op.take_one({"col", "row"}) == 1;
  for (Element* each : {&product.d, &product.a, &product.b, &product.c}) *each = take_element(op);
  if (product.a == Element::f16 && product.k() == 4) {
    product.flags =
        static_cast<std::uint8_t>(Product::in_quads | (a_by_columns ? Product::a_by_columns : 0) |
                                  (b_by_rows ? Product::b_by_rows : 0));
  }
  const bool is_sparse = op.take_any({"sp", "sp::ordered_metadata"}).has_value();
  if (op.count() != (is_sparse ? 6 : 4)) op.refuse();
  if (is_sparse) {
    product.flags = Product::sparse;
    const unsigned row_bits = product.terms() * bits_of(product.a);
    if (product.m != 16 || (row_bits != 128 && row_bits != 256) || product.terms() > 64)
      op.refuse();
    op.set_word(Product::metadata, op.in(4, u32));
    op.set_word(Product::selector, op.in(5, u32));
  }
  multiply_matrices(op, product);
}

/// A matrix in memory, as a warp loads or stores it.
class StoredMatrix {
 public:
  StoredMatrix(Instruction& op, const Fragment& fragment, std::size_t address)
      : op_(&op), fragment_(fragment), is_by_rows_(op.take_one({"col", "row"}) == 1) {
    std::tie(start_, space_) = op.writer().address(op.operand(address), op.take_space());
    stride_ =
        op.count() > 2 ? op.in(2, u32) : op.number(is_by_rows_ ? fragment.columns : fragment.rows);
    const bool has_runs = is_by_rows_ != (fragment.role == Fragment::b);
    pieces_ = has_runs ? 1 : fragment.in_register();
    if (piece_bits() < 8) op.refuse();
  }

  Value* load(unsigned index) const {
    Builder& to = op_->builder();
    Value* bits = to.getIntN(register_bits(), 0);
    for (unsigned piece = 0; piece < pieces_; ++piece) {
      Value* part =
          to.CreateLoad(to.getIntNTy(piece_bits()), at(index, piece, simt::MemoryAccess::reads));
      bits = to.CreateOr(
          to.CreateShl(to.CreateZExt(part, bits->getType()), std::uint64_t{piece} * piece_bits()),
          bits);
    }
    return bits;
  }

  void store(unsigned index, const Operand& from) const {
    Builder& to = op_->builder();
    Value* bits = op_->writer().read(from, {DataType::untyped, register_bits()});
    for (unsigned piece = 0; piece < pieces_; ++piece) {
      to.CreateStore(to.CreateTrunc(to.CreateLShr(bits, std::uint64_t{piece} * piece_bits()),
                                    to.getIntNTy(piece_bits())),
                     at(index, piece, simt::MemoryAccess::writes));
    }
  }

 private:
  unsigned register_bits() const { return register_of(fragment_.element).width; }
  unsigned piece_bits() const { return register_bits() / pieces_; }

  Value* at(unsigned index, unsigned piece, unsigned flags) const {
    Builder& to = op_->builder();
    const Fragment::Place first = fragment_.first_place((index * fragment_.in_register()) + piece);
    Value* lane = op_->writer().lane();
    Value* row = to.CreateLShr(lane, 2);
    Value* column = to.CreateMul(to.CreateAnd(lane, 3), op_->number(fragment_.run()));
    if (fragment_.role == Fragment::b) std::swap(row, column);
    row = to.CreateAdd(row, op_->number(first.row));
    column = to.CreateAdd(column, op_->number(first.column));
    if (!is_by_rows_) std::swap(row, column);
    const auto wide = [&](Value* value) { return to.CreateZExt(value, to.getInt64Ty()); };
    Value* element = to.CreateAdd(to.CreateMul(wide(row), wide(stride_)), wide(column));
    Value* pointer = to.CreatePtrAdd(
        start_, to.CreateLShr(to.CreateMul(element, to.getInt64(bits_of(fragment_.element))), 3));
    op_->note_access(pointer, space_, op_->number(piece_bits() / 8), piece_bits() / 8, flags);
    return pointer;
  }

  Instruction* op_;
  Fragment fragment_;
  bool is_by_rows_;
  Value* start_ = nullptr;
  Space space_ = Space::generic;
  Value* stride_ = nullptr;
  /// The accesses that one register takes.
  unsigned pieces_ = 1;
};

void use_warp_matrix(Instruction& op) {
  const unsigned action = op.take_one({"load", "store", "mma"});
  Product product = take_shape(op);
  if (action == 2) {
    op.skip({"row", "col"});
    product.d = take_element(op);
    product.c = take_element(op);
    product.a = product.b = Element::f16;
    if (op.has_type()) {
      product.a = product.c;
      product.b = take_element(op);
      product.c = take_element(op);
    }
    return multiply_matrices(op, product);
  }
  product.a = product.b = product.c = product.d = take_element(op);
  const Fragment fragment =
      std::array{product.of_a(), product.of_b(), product.of_c(), product.of_d()}.at(
          op.take_one({"a", "b", "c", "d"}));
  const StoredMatrix matrix(op, fragment, 1 - action);
  op.wait(simt::Wait::warp_barrier, nullptr);
  unsigned index = 0;
  for (const Operand& each : registers_of(op, action, fragment)) {
    if (action == 0) op.writer().write(each, matrix.load(index % fragment.registers()));
    if (action == 1) matrix.store(index, each);
    ++index;
  }
  op.wait(simt::Wait::warp_barrier, nullptr);
}

/// Each of the first lanes reads one row.
void load_matrices(Instruction& op) {
  Builder& to = op.builder();
  op.skip({"sync", "aligned", "m8n8", "b16"});
  const unsigned count = 1U << op.take_one({"x1", "x2", "x4"});
  const std::pair<Value*, Space> row = op.writer().address(op.operand(1), op.take_space());
  op.wait(simt::Wait::warp_barrier, nullptr);
  op.writer().only_if(to.CreateICmpULT(op.writer().lane(), op.number(8 * count)), [&] {
    op.note_access(row.first, row.second, op.number(16), 16, simt::MemoryAccess::reads);
    for (unsigned word = 0; word < 4; ++word)
      op.set_word(word, to.CreateLoad(to.getInt32Ty(), ir::at_offset(to, row.first, 4UL * word)));
  });
  op.wait(simt::Wait::load_matrices, nullptr, op.take("trans") ? 1 : 0);
  unsigned word = 0;
  for (const Operand& each : op.elements(op.operand(0), count))
    op.writer().write(each, op.word(word++, u32));
}

void transpose_matrix(Instruction& op) {
  op.skip({"sync", "aligned", "m8n8", "trans", "b16"});
  op.set_word(0, op.in(1, u32));
  op.wait(simt::Wait::transpose, nullptr);
  op.out(op.word(0, u32));
}

}  // namespace

const Translations& matrix_instructions() {
  static const Translations all = {{"mma", multiply_tiles},
                                   {"wmma", use_warp_matrix},
                                   {"ldmatrix", load_matrices},
                                   {"movmatrix", transpose_matrix}};
  return all;
}

}  // namespace kjit::ptx
