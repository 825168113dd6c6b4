// Fourier transforms of lines that fit in shared memory.
//
// A block reads a few lines, runs the passes of a decimation in frequency on them in place, and
// undoes the digit reversal as it writes them out. So memory is read and written once.

#pragma once

#include "codegen/gpu/kernel_plan.h"
#include "passes/lowering/fft/fft_kernel.h"

namespace xjitc::gpu {

// For a kernel that `FitsGpu`.
Grid FftGrid(const FftKernel& kernel, const Machine& machine);

}  // namespace xjitc::gpu
