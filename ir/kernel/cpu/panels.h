// How a CPU runs a product whose right side already lies in panels, as packed weights do. Each
// panel is one run of memory, which is read as it is and expanded in registers.

#pragma once

#include "ir/kernel/cpu/products.h"

namespace xjitc {

// One side of a product as (integer - zero) * scale. The last two may be absent.
struct QuantizedFactor {
  NodeId integer;  // A load of a byte, or a field of a word.
  NodeId zero;
  NodeId scale;
};

// Where both sides are quantized, runs of terms that share their scales are summed as integers.
// The last two axes are the words of the right side, and the terms of one word.
struct IntegerSums {
  enum class Method : uint8_t {
    kBytes,      // The CPU's instruction for four products of bytes.
    kShortSums,  // Pairs of bytes, with sums of 16 bits. The right side has at most four.
    kPairs,      // Pairs of 16 bits.
  };

  QuantizedFactor left;
  QuantizedFactor right;
  Method method = Method::kBytes;
  // Added to each integer of the right side, to give it the sign that the method takes.
  int bias = 0;
  Spread rows;  // A first step lays out each row of the left side.
};

struct PanelProduct {
  Nest nest;
  Contraction contraction;  // It has no batch, and may have no rows.
  int lane_axis = 0;        // Across one panel. The other column axes number the panels.
  int lanes = 1;            // Of one register.
  int tile_rows = 1;        // Rows that are left over go one by one.
  int64_t block_rows = 1;
  int unroll =
      1;  // Points of the last axis, or words of integer sums, in a trip of the innermost loop.
  Cells terms;  // The blocks of a float sum.
  NodeId streamed_load;
  std::optional<IntegerSums> integers;
  Spread blocks;  // Blocks of rows, by panels.
  // Runs instead, if the nest's limits leave more than `block_rows` rows.
  std::optional<TiledProduct> many_rows;
};

}  // namespace xjitc
