// The CPU kernel for Fourier transforms.

#pragma once

#include "codegen/cpu/cpu_kernel.h"
#include "ir/kernel/body.h"
#include "ir/kernel/cpu/schedule.h"

namespace xjitc {

void EmitFft(CpuKernel& kernel, const FftBody& fft, const FftSchedule& schedule);

}  // namespace xjitc
