// A dot seen as two factors, so that one rule serves either side.

#pragma once

#include <array>

#include "ir/rewrite/builder.h"

namespace xjitc {

// One operand of a dot, and the part that each of its dimensions plays.
struct Factor {
  Tensor value;
  Dims batch;
  Dims contracting;

  Dims Free() const { return Complement(Join(batch, contracting), value.rank()); }
  int64_t Width() const { return Product(Pick(value.dims(), Free())); }
  int64_t Depth() const { return Product(Pick(value.dims(), contracting)); }
};
using Factors = std::array<Factor, 2>;

Factors FactorsOf(Tensor dot);
// The dimension of the result that the first free one of `side` becomes.
int64_t FirstFree(const Factors& factors, int side);
// The same factor from a copy in memory, which has its dimensions in `order`.
Factor Stored(const Factor& factor, const Dims& order);
// The array behind any transpositions of `x`, and the place there of each dimension of `x`.
std::pair<Tensor, Dims> BehindTransposes(Tensor x);
// A dot with the precision, the real type and the `backend_config` of `dot`.
Tensor DotLike(Tensor dot, const Factors& factors);

}  // namespace xjitc
