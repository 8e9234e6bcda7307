#include "compiler/worker/ir/check_natives.hpp"
#include "compiler/worker/ptx/writer.hpp"

namespace kjit::ptx {
namespace {

using simt::Thread;

Value* read_dimension(Writer& writer, const Operand& operand) {
  static const std::map<std::string_view, std::size_t> offsets = {
      {"%tid", offsetof(Thread, position)},
      {"%ntid", offsetof(Thread, size)},
      {"%ctaid", offsetof(Thread, block_position)},
      {"%nctaid", offsetof(Thread, grid)}};
  const auto found = offsets.find(operand.name);
  const std::size_t axis = std::string_view("xyz").find(operand.suffix);
  if (found == offsets.end() || operand.suffix.size() != 1 || axis > 2) return nullptr;
  return writer.field(found->second + (axis * sizeof(unsigned)), writer.builder().getInt32Ty());
}

Value* read_lane_mask(Writer& writer, llvm::StringRef relation) {
  Builder& builder = writer.builder();
  Value* own = builder.CreateShl(builder.getInt32(1), writer.lane());
  Value* below = builder.CreateSub(own, builder.getInt32(1));
  if (relation == "eq") return own;
  if (relation == "lt") return below;
  if (relation == "ge") return builder.CreateNot(below);
  if (relation == "le") return builder.CreateOr(own, below);
  return relation == "gt" ? builder.CreateNot(builder.CreateOr(own, below)) : nullptr;
}

}  // namespace

Value* read_special_register(Writer& writer, const Operand& operand) {
  Builder& builder = writer.builder();
  const auto word = [&](std::size_t offset) { return writer.field(offset, builder.getInt32Ty()); };
  llvm::StringRef name(operand.name);
  if (Value* size = read_dimension(writer, operand)) return size;
  if (name.consume_front("%lanemask_")) return read_lane_mask(writer, name);
  if (name == "%laneid") return writer.lane();
  if (name == "%warpid")
    return builder.CreateUDiv(word(offsetof(Thread, local)), builder.getInt32(simt::warp_size));
  if (name == "%dynamic_smem_size") return word(offsetof(Thread, dynamic_shared_bytes));
  if (name == "%total_smem_size") {
    Value* end = ir::call_pure(builder, dynamic_shared_native, builder.getInt64Ty(), {});
    return builder.CreateAdd(
        word(offsetof(Thread, dynamic_shared_bytes)),
        builder.CreateTrunc(builder.CreateSub(end, builder.getInt64(simt::shared_start)),
                            builder.getInt32Ty()));
  }
  if (name.consume_front("%envreg")) {
    // Cooperative groups find the grid's barrier through these two.
    Value* workspace = writer.field(offsetof(Thread, grid_workspace), builder.getInt64Ty());
    return name == "1"   ? builder.CreateLShr(workspace, 32)
           : name == "2" ? workspace
                         : builder.getInt64(0);
  }
  if (name.consume_front("%clock") || name.consume_front("%globaltimer")) {
    Value* now = ir::call_named(builder, "kjit_nanoseconds", builder.getInt64Ty());
    return name == "_hi" ? builder.CreateLShr(now, 32) : now;
  }
  static const std::map<std::string_view, unsigned> constants = {
      {"%nwarpid", 64},
      {"%smid", 0},
      {"%nsmid", 1},
      {"%gridid", 1},
      {"%reserved_smem_offset_begin", 0},
      {"%reserved_smem_offset_0", 0},
      {"%reserved_smem_offset_1", 128},
      {"%reserved_smem_offset_end", simt::shared_start},
      {"%reserved_smem_offset_cap", simt::shared_start}};
  const auto constant = constants.find(operand.name);
  return constant != constants.end() ? builder.getInt32(constant->second) : nullptr;
}

}  // namespace kjit::ptx
