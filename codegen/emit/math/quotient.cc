#include "codegen/emit/math/quotient.h"

#include "codegen/emit/emitter.h"

namespace xjitc {

// The excess is subtracted, and not the remainder added, so that a zero keeps its sign.
Value TameQuotient(Value a, Value b) {
  Emitter& emitter = a.emitter();
  if (!emitter.target().is_gpu() || a.type() != kF32) return a / b;
  Values inverses;
  for (int lane = 0; lane < b.lanes(); ++lane)
    inverses.push_back(emitter.Call("llvm.nvvm.rcp.approx.ftz.f", {ExtractLane(b, lane)}));
  Value inverse = ConcatenateLanes(inverses);
  Value estimate = a * inverse;
  Value excess = MulAdd(b, estimate, -a);
  return MulAdd(-excess, inverse, estimate);
}

}  // namespace xjitc
