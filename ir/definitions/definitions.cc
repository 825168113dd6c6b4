#include "ir/definitions/definitions.h"

#include "ir/definitions/products.h"
#include "ir/definitions/sparse_product.h"
#include "ir/definitions/special_functions.h"
#include "ir/rewrite/ops.h"

namespace xjitc {
namespace {

Tensor Rotate(Tensor op) {
  const auto& attrs = op.attrs<ShuffleAttrs>();
  Tensor x = op.operand(0);
  for (size_t i = 0; i < attrs.dimensions.size(); ++i) {
    int64_t dimension = attrs.dimensions[i];
    int64_t size = x.dim(dimension);
    if (size == 0 || attrs.shifts[i] % size == 0) continue;
    int64_t first = (attrs.shifts[i] % size + size) % size;
    x = Concatenate({SliceInDim(x, dimension, first, size), SliceInDim(x, dimension, 0, first)},
                    dimension);
  }
  return x;
}

}  // namespace

bool HasDefinition(const Instruction& instruction) {
  return instruction.opcode == kShuffle || IsSparseProduct(instruction) ||
         HasEncodedFactors(instruction) || NamesAlgorithm(instruction) ||
         IsSpecialFunctionCall(instruction);
}

absl::StatusOr<Tensor> ExpandDefinition(Tensor op) {
  if (op.opcode() == kShuffle) return Rotate(op);
  if (IsSparseProduct(op.instruction())) return ExpandSparseProduct(op);
  if (IsSpecialFunctionCall(op.instruction())) return ExpandSpecialFunctionCall(op);
  if (HasEncodedFactors(op.instruction())) return DecodeFactors(op);
  return ApplyAlgorithm(op);
}

}  // namespace xjitc
