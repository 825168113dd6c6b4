// The CPU kernel for 3x3 convolutions by Winograd's minimal filtering (Lavin and Gray, 2016).
//
// Filter and input patches are evaluated as polynomials at a few points each way. At each pair of
// points the sum over features is a matrix product, and interpolation gives the outputs.
//
// F(2x2, 3x3) takes 4 products for an output where the plain sum takes 9. It forms each output from
// that output's own window, with halves as its only fractions, so sums of small whole numbers stay
// exact. F(4x4, 3x3) takes 2.25, but mixes in pixels that cancel only up to rounding.
//
// Interpolation would spread an infinity or NaN over a whole patch, so an output that comes out as
// either is computed again by the plain sum.

#pragma once

#include "codegen/cpu/cpu_kernel.h"
#include "ir/kernel/cpu/products.h"

namespace xjitc {

void EmitWinograd(CpuKernel& kernel, const WinogradProduct& product);

}  // namespace xjitc
