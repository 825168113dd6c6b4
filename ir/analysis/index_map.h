// Which elements of its operands each core op reads for one element of its result. Fusion counts
// work with these maps, and the back ends compute addresses from them.

#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "ir/analysis/index_expr.h"
#include "ir/hlo/module.h"

namespace xjitc {

// The condition 0 <= value <= max.
struct Bound {
  IndexExpr value;
  int64_t max = 0;
};

// The operand is read at `index` if all of `bounds` hold. Otherwise the op takes its padding, or
// another operand.
struct Access {
  Index index;
  std::vector<Bound> bounds;
};

// The value of the integer `operand` at `index`, clamped to [0, max]: the start of a slice.
using StartReader = absl::FunctionRef<IndexExpr(int operand, const Index& index, int64_t max)>;

// Whether each result element combines many: `reduce`, `reduce-window`, `dot` or `convolution`.
bool IsReduction(Opcode opcode);
inline bool IsContraction(Opcode opcode) { return opcode == kDot || opcode == kConvolution; }
// The sizes of the dimensions that such an op combines over. Empty for any other.
Dims ReducedDims(const Computation& computation, const Instruction& instruction);
// Whether it is a `bitcast-convert` that takes u32 words apart into elements narrower than a byte.
// Only `pack-weights` leaves one in the core.
bool UnpacksWords(const Computation& computation, const Instruction& instruction);

// The shape of the result, or of the first one of several.
const Shape& FirstResult(const Instruction& instruction);

// Where `instruction` reads `operand` for its result at `result`. `reduced` is a position in its
// `ReducedDims`. Operands that hold starts are read through `read_start` alone.
Access OperandAccess(const Computation& computation, const Instruction& instruction, int operand,
                     const Index& result, const Index& reduced, StartReader read_start);

// The gather that reads the windows which a scatter writes into an array of `rank`.
GatherAttrs AsGather(const ScatterAttrs& scatter, int64_t rank, const Dims& update_dims);

// Where the element at `update` of a `dynamic-update-slice` or `scatter` lands in the result.
Index UpdateTarget(const Computation& computation, const Instruction& instruction,
                   const Index& update, StartReader read_start);

}  // namespace xjitc
