// `select-and-scatter`, the gradient of max pooling, in core ops.
//
// For a small window both halves are element-wise. Each window finds which of its taps wins. The
// array is then cut into cells of one stride, each of which lies under a fixed number of windows,
// and an element takes the source of each of those whose winning tap it is.

#pragma once

#include "ir/rewrite/builder.h"

namespace xjitc {

Tensor DecomposeSelectAndScatter(Tensor op);

}  // namespace xjitc
