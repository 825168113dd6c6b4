// The stated limits on a program. They lie far above real programs, and let later stages recurse
// over shapes and calls, and multiply sizes, without checks of their own.

#pragma once

#include <cstdint>

namespace xjitc {

inline constexpr int64_t kMaxRank = 48;
// Of an array, counting a dimension of size 0 as 1. It also bounds paddings, strides and dilations,
// and the size of an array once it is padded and dilated.
inline constexpr int64_t kMaxElements = int64_t{1} << 44;
// Of one value, with all the arrays of a tuple together.
inline constexpr int64_t kMaxValueBytes = int64_t{1} << 48;
// Of a product, a convolution or a window: its results times the terms of each.
inline constexpr int64_t kMaxTerms = int64_t{1} << 56;
// Of a constant that text fills with one value, as in `s8[10] constant(1)`.
inline constexpr int64_t kMaxFilledBytes = int64_t{1} << 26;
inline constexpr int64_t kMaxTupleDepth = 64;
// Of one dimension of an `fft` that is compiled, whose tables of twiddles grow with it.
inline constexpr int64_t kMaxFftLength = int64_t{1} << 30;
// Of a `sort` that is compiled: a GPU holds two elements of each in the memory of one block.
inline constexpr int64_t kMaxSortOperands = 512;
// Of calls, loops, branches and reducers inside one another.
inline constexpr int64_t kMaxCallDepth = 256;
// Replicas times partitions, and so also every number in a replica group.
inline constexpr int64_t kMaxInstances = int64_t{1} << 16;
// Of a computation, once each use of another is replaced by a copy of it.
inline constexpr int64_t kMaxInlinedInstructions = 2'000'000;

}  // namespace xjitc
