// The CPU kernel for matrix products and convolutions, with their epilogues.
//
// Both operands come from the nest, so a convolution is an implicit product, and transposes, slices
// and conversions cost nothing beyond the packing. For each block of `ContractionSchedule`:
//
//   for each block of terms:
//     pack the right operand's panels, unless a chain's tiles share them
//     for each tile of rows:
//       for each panel:
//         sum the tile in registers; after the last terms, run the epilogue on it
//
// A tile that would overhang an edge is moved back, and its epilogue skips what is already done.

#pragma once

#include "codegen/cpu/cpu_kernel.h"
#include "codegen/emit/nest_evaluator.h"
#include "ir/kernel/cpu/products.h"

namespace xjitc {

void EmitContraction(CpuKernel& kernel, const TiledProduct& product);
// One of `task_count` tasks that share its blocks.
void EmitContractionTask(CpuTask& task, int64_t task_count, const TiledProduct& product);

// For a product with `tiles_per_packing`: the array of all its packed blocks, which its tasks must
// have as their first temporary, and the packing of one of them.
Shape SharedPackingShape(const TiledProduct& product);
void EmitSharedPacking(CpuTask task, const TiledProduct& product, Value item);

// `sum`, which some shortcut gave for the lanes of `output`. If one of them is not finite, they are
// all summed again term by term.
Value FiniteOrPlainSum(const NestEvaluator& output, const Contraction& contraction, Value sum);

}  // namespace xjitc
