// The CPU kernel for 3x3 convolutions by Winograd's minimal filtering F(4x4, 3x3), which takes 36
// products for a patch of 16 outputs where the plain sum takes 144 (Lavin and Gray, 2016).
//
// Filter and input patches are evaluated as polynomials at six points each way. At each of the 36
// pairs of points the sum over features is a matrix product, and interpolation gives the outputs.
//
// Interpolation would spread an infinity or NaN over a whole patch, so an output that comes out as
// either is computed again by the plain sum.

#pragma once

#include "codegen/cpu/cpu_kernel.h"
#include "passes/tuning/winograd.h"

namespace xjitc {

void EmitWinograd(CpuKernel& kernel, const Nest& nest, const Contraction& contraction,
                  const WinogradSchedule& schedule);

}  // namespace xjitc
