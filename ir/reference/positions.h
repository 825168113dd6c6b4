// Data movement as lists of positions. A position is an element's place in its array's row-major
// order; an op lists where each of its elements comes from, or goes to, and one loop copies them.

#pragma once

#include <vector>

#include "ir/hlo/attr_values.h"
#include "ir/hlo/literal.h"

namespace xjitc::interpreter {

// Stands for padding: a place outside the array.
inline constexpr int64_t kNowhere = -1;

// Every sum of one term from each list, with the last list varying fastest. A sum with a term of
// `kNowhere` is `kNowhere`.
Dims AllSums(const std::vector<Dims>& terms);

// The positions of a box of `sizes` whose neighbours along dimension d lie `strides[d]` apart.
Dims BoxPositions(const Dims& sizes, const Dims& strides, int64_t first = 0);
// The positions of an array of `dims` that differ from the first only in `dimensions`.
Dims PositionsAlong(const Dims& dims, const Dims& dimensions);

// For each tap of a window at `place` over a dimension of `size`: its index there, or `kNowhere`.
Dims WindowTaps(const WindowDimension& window, int64_t size, int64_t place);
// The same for a whole window at `index`, as positions.
Dims WindowPositions(const Window& window, const Dims& sizes, const Dims& strides,
                     const Dims& index);

// Steps `index` through an array of `dims` in row-major order. False after the last element.
bool NextIndex(Dims& index, const Dims& dims);

// result[i] = source[positions[i]].
Literal Take(const Literal& source, const Dims& positions, const Dims& dims);
// target[positions[i]] = values[i], except where the position is `kNowhere`.
void Put(Literal& target, const Dims& positions, const Literal& values);

Literal Filled(const Literal& scalar, const Dims& dims);
// The box of `sizes` at `starts`, read and written.
Literal Box(const Literal& array, const Dims& starts, const Dims& sizes);
void PutBox(Literal& target, const Dims& starts, const Literal& values);

}  // namespace xjitc::interpreter
