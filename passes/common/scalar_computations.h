// Computations on scalars: reducers, comparators, scatter combiners and the bodies of `map`.

#pragma once

#include "ir/rewrite/builder.h"

namespace xjitc {

// Whether it is a `reduce`, `reduce-window`, `scatter` or `sort`.
bool AppliesScalarComputation(const Instruction& instruction);

// Whether it holds only constants and element-wise ops on scalars, and perhaps a tuple of
// several at its root.
bool IsScalarMath(const Computation& computation);
// The same, except that values may be arrays of one element, and pass through views.
bool IsSingleElementMath(const Computation& computation);

// Whether a loop of `ops.h` can count the elements of `dims`.
bool CanLoopOver(const Dims& dims);

// The results of `computation` at each index of `arguments`, which all have the dimensions `dims`.
// Single-element math becomes the same ops on whole arrays, and anything else a loop.
Tensors ApplyToElements(Builder& builder, const Computation& computation, const Tensors& arguments,
                        const Dims& dims);

// (old, new) => new, for a scatter.
ComputationId Overwriter(Module& module, ElementType type);

}  // namespace xjitc
