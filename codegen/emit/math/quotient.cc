#include "codegen/emit/math/quotient.h"

#include "codegen/emit/emitter.h"

namespace xjitc {

Value RoughInverse(Value x) {
  Values inverses;
  for (int lane = 0; lane < x.lanes(); ++lane)
    inverses.push_back(x.emitter().Call("llvm.nvvm.rcp.approx.ftz.f", {ExtractLane(x, lane)}));
  return ConcatenateLanes(inverses);
}

// The excess is subtracted, and not the remainder added, so that a zero keeps its sign.
Value TameQuotient(Value a, Value b) {
  if (!a.emitter().target().is_gpu() || a.type() != kF32) return a / b;
  Value inverse = RoughInverse(b);
  Value estimate = a * inverse;
  Value excess = MulAdd(b, estimate, -a);
  return MulAdd(-excess, inverse, estimate);
}

}  // namespace xjitc
