// Fourier transforms of lines that fit in shared memory.
//
// A block reads a few lines, runs the passes of a decimation in frequency on them in place, and
// undoes the digit reversal as it writes them out. So memory is read and written once.

#pragma once

#include "codegen/gpu/thread_block.h"
#include "ir/kernel/body.h"
#include "ir/kernel/gpu/line_grids.h"

namespace xjitc::gpu {

void EmitFft(ThreadBlock& block, const FftBody& fft, const FftGrid& grid);

}  // namespace xjitc::gpu
