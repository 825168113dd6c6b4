// The custom call `xjitc.Needed`, which stands only inside kernels. It gives its first operand, and
// says that only a box at the start of that is needed: the others are its s32 sizes, one for each
// dimension. Elements outside the box are undefined, so a kernel may skip them.

#pragma once

#include "ir/rewrite/builder.h"

namespace xjitc {

inline constexpr char kNeededBoxTarget[] = "xjitc.Needed";

Tensor NeededBox(Tensor x, const Tensors& sizes);
// Whether `op` is one, with operands that fit.
bool IsNeededBox(const Computation& computation, const Instruction& op);

}  // namespace xjitc
