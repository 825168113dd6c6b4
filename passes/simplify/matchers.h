// What the rules of `simplify` ask about their operands, and how they are tried in turn.

#pragma once

#include <optional>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/rewrite.h"

namespace xjitc {

// An array this small is cheaper to build anew from its parts than to store and read back.
inline constexpr int64_t kMaxRebuiltElements = 64;

// What the first rule that applies makes of `op`.
template <typename... Rules>
std::optional<Tensor> FirstOf(Tensor op, Rules... rules) {
  std::optional<Tensor> result;
  ((result = rules(op)) || ...);
  return result;
}

inline bool Same(Tensor a, Tensor b) { return a.id() == b.id(); }
inline bool HasOneUse(Tensor x) { return UseCount(x) <= 1; }
inline const Dims& DimensionsOf(Tensor op) { return op.attrs<DimensionsAttrs>().dimensions; }
inline int64_t ElementCount(Tensor x) { return x.shape().element_count(); }

// The constant of one element that `x` is, or that it repeats.
const Literal* SplatOf(Tensor x);
// Its value, if it is an integer or a pred that an int64 holds.
std::optional<int64_t> IntegerOf(Tensor x);
// Whether its value is `number`, with the same sign if that is zero.
bool IsNumber(Tensor x, double number);
// An array of `dims` that repeats `element`.
Tensor Splat(Builder& builder, const Literal& element, const Dims& dims);

// The dimension whose positions `x` holds, as s32 or s64.
std::optional<int64_t> CountedDimension(Tensor x);

// A test for equality, perhaps under a broadcast.
struct Equality {
  Tensor test;
  Dims dimensions;  // Where the mask has each of the test's.
};
std::optional<Equality> MatchEquality(Tensor mask);

// The numbers of the dimensions whose size is not 1.
Dims NonUnitDimensions(const Dims& sizes);
// Their sizes.
Dims Squeezed(const Dims& sizes);
// Whether `op` is a reshape that only adds or removes dimensions of size 1.
bool IsUnitReshape(Tensor op);

// The reduction along `dimension` of an array of `spread`'s shape, if `spread` repeats each of its
// results along that line again.
std::optional<Tensor> SpreadTotal(Tensor spread, int64_t dimension);

// Whether `value` is soon found to come, element by element, from an op that `is_source`.
bool Follows(Tensor value, absl::FunctionRef<bool(Tensor)> is_source);

// The computation of a `reduce` or a `reduce-window`.
const Computation& Reducer(Tensor op);
// Whether that is a known combiner, and the initial value its identity, which may then take part
// any number of times.
bool StartsFromIdentity(Tensor op);

// Adds to the padding of `window` what `padding` adds to its operand, if it can.
bool AbsorbPadding(WindowDimension& window, const PadDimension& padding);

// The same op on other operands, with a result of `dims`.
Tensor WithOperands(Tensor op, const Tensors& operands, Dims dims);

}  // namespace xjitc
