// The rules of `skip-zeros`, and what they share. Each takes a dot without batch dimensions, and
// the side whose factor may be sparse.

#pragma once

#include <optional>

#include "ir/rewrite/ops.h"
#include "passes/common/factors.h"
#include "passes/simplify/constant_folder.h"

namespace xjitc {

std::optional<Tensor> MultiplyByBand(Tensor dot, int side, ConstantFolder& constants);
std::optional<Tensor> MultiplyByOneHot(Tensor dot, int side);
std::optional<Tensor> MultiplyByGroups(Tensor dot);  // JAX puts that factor on the left.

// `x` before the convert that widens it to a float, if there is one.
Tensor Narrowest(Tensor x);

// False for what comes from integers and constants alone, as the pixels of an image do.
bool MayNotBeFinite(Tensor x);

// The terms that some sums have kept: those whose position lies from `first` to `last`. Both have
// the shape of the sums.
struct KeptTerms {
  Tensor first;
  Tensor last;
};

// `sums`, with NaN where a term that they left out is not finite. `positions` numbers the terms of
// `dense`, and has its shape. Its free dimensions are the dimensions `free` of `sums`.
Tensor RestoreNans(Tensor sums, const KeptTerms& kept, const Factor& dense, Tensor positions,
                   const Dims& free);

}  // namespace xjitc
