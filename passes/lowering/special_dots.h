// `ragged-dot` and `scaled-dot`, as plain dots.

#pragma once

#include "ir/rewrite/builder.h"

namespace xjitc {

Tensor DecomposeRaggedDot(Tensor op);
Tensor DecomposeScaledDot(Tensor op);

// For each group of a vector of `sizes`, which of `rows` rows belong to it.
Tensor RunsOfGroups(Tensor sizes, int64_t rows);

}  // namespace xjitc
