// `ragged-dot` and `scaled-dot`, as plain dots.

#pragma once

#include "ir/rewrite/builder.h"

namespace xjitc {

Tensor DecomposeRaggedDot(Tensor op);
Tensor DecomposeScaledDot(Tensor op);

}  // namespace xjitc
