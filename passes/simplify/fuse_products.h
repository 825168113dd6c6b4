// Decides which products fuse into the sums that use them, and so round only once.
//
// A value must have the same bits at each of its uses: `x*c - max(x*c)` is 0 at the maximum only if
// both see the rounded product. Later passes compute values again wherever that is cheaper than to
// store them, so the choice is made here, once, and written into the graph:
//
// - a * b + c => fma(a, b, c), if the sum is the product's only use. Back ends fuse no other `add`.
//   A product of constants may have lost its other uses to folding, and is left alone.
// - A sum over an array may fuse the products that feed it. Where those have other uses too, a
//   `reduce-precision` to their own type stands between.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status FuseProducts(Module& module, const PassOptions& options);

}  // namespace xjitc
