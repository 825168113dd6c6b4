#include "ir/definitions/sparse_product.h"

#include "ir/rewrite/ops.h"

namespace xjitc {
namespace {

constexpr char kTarget[] = "cpu_csr_sparse_dense_ffi";

bool OperandsFit(Tensor op) {
  Tensors operands = op.operands();
  if (operands.size() != 4 || !op.shape().is_array() || op.rank() < 1 || op.rank() > 2)
    return false;
  int64_t count = operands[0].shape().element_count();
  ElementType index = operands[1].type();
  Dims dense = op.dims();
  if (operands[3].rank() > 0) dense[0] = operands[3].dim(0);
  std::vector<Shape> expected = {Shape::Array(op.type(), {count}),
                                 Shape::Array(index, {op.dim(0) + 1}), Shape::Array(index, {count}),
                                 Shape::Array(op.type(), dense)};
  return op.type() != kPred && (index == kS32 || index == kS64) && ShapesOf(operands) == expected;
}

// An array of `dims`, whose row i sums the `terms` for which `rows` has an i.
Tensor SumByRow(Tensor terms, Tensor rows, const Dims& dims) {
  Builder& builder = terms.builder();
  ScatterAttrs attrs = {.update_window_dims = Sequence(1, terms.rank()),
                        .inserted_window_dims = {0},
                        .scatter_dims_to_operand_dims = {0},
                        .index_vector_dim = 1,
                        .to_apply = Combiner(builder.module(), kAdd, terms.type())};
  return builder.Op(kScatter, {Full(builder, terms.type(), dims, 0), rows, terms}, attrs);
}

// The row of a stored value follows from how many rows start at it or before. The values that pad
// the matrix lie past its last row.
Tensor RowsOfValues(Tensor starts, int64_t count) {
  Builder& builder = starts.builder();
  Tensor starting = SumByRow(FullLike(starts, 1), starts, {count});
  ReduceWindowAttrs running_sum = {{{.size = count, .padding_low = count - 1}},
                                   Combiner(builder.module(), kAdd, starts.type())};
  return builder.Op(kReduceWindow, {starting, Scalar(builder, starts.type(), 0)}, running_sum) - 1;
}

}  // namespace

bool IsSparseProduct(const Instruction& instruction) {
  return instruction.opcode == kCustomCall && instruction.as<CustomCallAttrs>().target == kTarget;
}

absl::StatusOr<Tensor> ExpandSparseProduct(Tensor op) {
  if (!OperandsFit(op)) {
    return ErrorAt(op.instruction(), "calls `%s` with operands or results that do not fit it",
                   kTarget);
  }
  Tensor values = op.operand(0);
  Tensor dense = op.operand(3);
  if (values.dim(0) == 0 || dense.shape().element_count() == 0) return FullLike(op, 0);
  GatherAttrs one_row = {.offset_dims = Sequence(1, dense.rank()),
                         .collapsed_slice_dims = {0},
                         .start_index_map = {0},
                         .index_vector_dim = 1,
                         .slice_sizes = dense.dims()};
  one_row.slice_sizes[0] = 1;
  Tensor picked = op.builder().Op(kGather, {dense, op.operand(2)}, one_row);
  Tensor terms = picked * Broadcast(values, picked.dims(), {0});
  return SumByRow(terms, RowsOfValues(op.operand(1), values.dim(0)), op.dims());
}

}  // namespace xjitc
