#include "ir/hlo/shape_inference.h"

#include <algorithm>

#include "ir/hlo/shape_rules/rules.h"
#include "ir/support/limits.h"

namespace xjitc {
namespace {

constexpr shape_rules::Rule* kRules[] = {
#define XJITC_OP(name, spelling, operands, attrs, rule, traits) shape_rules::rule,
#include "ir/hlo/opcodes.def"
#undef XJITC_OP
};

absl::Status CheckArray(const Instruction& owner, const Shape& shape) {
  if (shape.rank() > kMaxRank) {
    return ErrorAt(owner, "has rank %d, above the limit of %d", shape.rank(), kMaxRank);
  }
  int64_t elements = 1;
  for (int64_t size : shape.dims) {
    if (size == Shape::kUnbounded) {
      return ErrorAt(owner, "has the shape %s, with a dimension of unknown size", shape.ToString())
          .Hint(
              "memory is planned ahead of time: export with a concrete size, or bound it as "
              "`<=64`");
    }
    if (size < 0) return ErrorAt(owner, "has a dimension of negative size, %d", size);
    if (size > kMaxElements / elements) {
      return ErrorAt(owner, "has the shape %s, above the limit of %d elements", shape.ToString(),
                     kMaxElements);
    }
    elements *= std::max<int64_t>(size, 1);
  }
  if (!shape.layout.empty() && !IsPermutation(shape.layout, shape.rank())) {
    return ErrorAt(owner, "has a layout that does not list each dimension of %s once",
                   shape.ToString());
  }
  return absl::OkStatus();
}

// The size in bytes of `shape`, which lies `depth` tuples deep, if it is within the limits.
absl::StatusOr<int64_t> CheckShape(const Instruction& owner, const Shape& shape,
                                   int64_t depth = 0) {
  if (depth > kMaxTupleDepth) {
    return ErrorAt(owner, "nests tuples deeper than the limit of %d", kMaxTupleDepth);
  }
  if (!shape.is_array() && shape.rank() > 0) {
    return ErrorAt(owner, "gives dimensions to a %s, which has none", Spelling(shape.type));
  }
  RETURN_IF_ERROR(CheckArray(owner, shape));
  int64_t bytes = shape.is_array() ? shape.size_bytes() : 0;
  for (const Shape& element : shape.elements) {
    ASSIGN_OR_RETURN(int64_t element_bytes, CheckShape(owner, element, depth + 1));
    bytes += element_bytes;
    if (bytes > kMaxValueBytes) {
      return ErrorAt(owner, "is larger than the limit of %d bytes", kMaxValueBytes);
    }
  }
  return bytes;
}

}  // namespace

absl::StatusOr<Shape> InferShape(const Module& module, const Computation& computation,
                                 const Instruction& instruction) {
  // A reader may ask before anything is verified, and the rules rely on sizes being in range.
  RETURN_IF_ERROR(CheckShape(instruction, instruction.shape).status());
  for (InstId id : instruction.operands) {
    RETURN_IF_ERROR(CheckArray(computation[id], computation[id].shape));
  }
  shape_rules::Use use(module, computation, instruction);
  if (OperandCount(instruction.opcode) != kVariadic) {
    RETURN_IF_ERROR(use.ExpectOperandCount(OperandCount(instruction.opcode)));
  }
  ASSIGN_OR_RETURN(Shape shape, kRules[static_cast<int>(instruction.opcode)](use));
  RETURN_IF_ERROR(CheckShape(instruction, shape).status());
  return shape;
}

}  // namespace xjitc
