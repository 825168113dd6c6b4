#include "passes/loops/batching_rules.h"

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "ir/support/limits.h"

namespace xjitc {
namespace {

Dims Shifted(Dims dimensions) {
  for (int64_t& d : dimensions) ++d;
  return dimensions;
}

Dims ShiftedAfterBatch(const Dims& dimensions) { return Join(Dims{0}, Shifted(dimensions)); }

Tensor Stacked(const BatchOperand& operand, int64_t count) {
  Tensor x = operand.value;
  if (operand.varies) return x;
  return Broadcast(x, Join(Dims{count}, x.dims()), Sequence(1, x.rank() + 1));
}

Tensor BatchDynamicSlice(const Instruction& op, const std::vector<BatchOperand>& operands,
                         int64_t count) {
  Tensor x = operands[0].value;
  GatherAttrs attrs = {.offset_dims = Sequence(1, x.rank() + 1),
                       .index_vector_dim = 1,
                       .slice_sizes = op.shape.dims};
  Tensors columns;
  for (int64_t d = 0; d < x.rank(); ++d) {
    if (op.shape.dims[d] == x.dim(d)) continue;
    attrs.start_index_map.push_back(d);
    columns.push_back(Reshape(Stacked(operands[1 + d], count), {count, 1}));
  }
  if (columns.empty()) return Stacked(operands[0], count);
  return x.builder().Op(kGather, {x, Concatenate(columns, 1)}, attrs);
}

Attrs BatchAttrs(const Instruction& op, int64_t count) {
  Attrs batched = op.attrs;
  if (auto* attrs = std::get_if<DimensionsAttrs>(&batched)) {
    bool lists_all = op.opcode == kBroadcast || op.opcode == kTranspose;
    attrs->dimensions =
        lists_all ? ShiftedAfterBatch(attrs->dimensions) : Shifted(attrs->dimensions);
  } else if (auto* slice = std::get_if<SliceAttrs>(&batched)) {
    slice->slice.insert(slice->slice.begin(), {0, count, 1});
  } else if (auto* pad = std::get_if<PadAttrs>(&batched)) {
    pad->padding.insert(pad->padding.begin(), PadDimension{});
  } else if (auto* reduce = std::get_if<ReduceAttrs>(&batched)) {
    reduce->dimensions = Shifted(reduce->dimensions);
  } else if (auto* dot = std::get_if<DotAttrs>(&batched)) {
    dot->lhs_batch_dims = ShiftedAfterBatch(dot->lhs_batch_dims);
    dot->rhs_batch_dims = ShiftedAfterBatch(dot->rhs_batch_dims);
    dot->lhs_contracting_dims = Shifted(dot->lhs_contracting_dims);
    dot->rhs_contracting_dims = Shifted(dot->rhs_contracting_dims);
  } else if (auto* gather = std::get_if<GatherAttrs>(&batched)) {
    gather->offset_dims = Shifted(gather->offset_dims);
    gather->start_indices_batching_dims = Shifted(gather->start_indices_batching_dims);
    ++gather->index_vector_dim;
    gather->indices_are_sorted = false;
  }
  return batched;
}

// The operand that must be the same in all cases, if there is one.
std::optional<size_t> SharedOperand(Opcode opcode) {
  if (opcode == kGather || opcode == kDynamicSlice) return 0;
  if (opcode == kPad || opcode == kReduce) return 1;
  return std::nullopt;
}

}  // namespace

bool HasBatchingRule(const Instruction& op, const std::vector<bool>& varies) {
  if (op.shape.rank() >= kMaxRank) return false;
  if (std::optional<size_t> shared = SharedOperand(op.opcode)) return !varies[*shared];
  return IsElementwise(op.opcode) || IsView(op.opcode) || op.opcode == kConcatenate ||
         op.opcode == kDot;
}

Tensor Batch(const Instruction& op, const std::vector<BatchOperand>& operands, int64_t count) {
  if (op.opcode == kDynamicSlice) return BatchDynamicSlice(op, operands, count);
  Tensors inputs;
  for (const BatchOperand& operand : operands) {
    bool is_shared = SharedOperand(op.opcode) == inputs.size();
    inputs.push_back(is_shared ? operand.value : Stacked(operand, count));
  }
  return Reissue(inputs[0].builder(), op, inputs, BatchAttrs(op, count),
                 Shape::Array(op.shape.type, Join(Dims{count}, op.shape.dims)));
}

}  // namespace xjitc
