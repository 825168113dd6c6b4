#include "ir/calls/needed_box.h"

#include "ir/hlo/queries.h"

namespace xjitc {

Tensor NeededBox(Tensor x, const Tensors& sizes) {
  return x.builder().Op(kCustomCall, Join({x}, sizes), CustomCallAttrs{.target = kNeededBoxTarget},
                        x.shape());
}

bool IsNeededBox(const Computation& computation, const Instruction& op) {
  if (!IsCallOf(op, kNeededBoxTarget) || !op.shape.is_array()) return false;
  std::vector<Shape> sizes(op.shape.rank(), Shape::Array(kS32));
  return computation.TupleOf(op.operands).elements == Join({op.shape}, sizes);
}

}  // namespace xjitc
