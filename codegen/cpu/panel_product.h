// The CPU kernel for products whose right side lies in panels. For each block of rows and each
// panel:
//
//   for each tile of rows:
//     read the panel from start to end, expand it in registers, and sum the tile
//     run the epilogue on it

#pragma once

#include "codegen/cpu/cpu_kernel.h"
#include "ir/kernel/cpu/panels.h"

namespace xjitc {

void EmitPanelProduct(CpuKernel& kernel, const PanelProduct& product);

}  // namespace xjitc
