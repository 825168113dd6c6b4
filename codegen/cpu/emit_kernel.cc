#include "codegen/cpu/emit_kernel.h"

#include "codegen/cpu/chain.h"
#include "codegen/cpu/contraction.h"
#include "codegen/cpu/fft.h"
#include "codegen/cpu/loops.h"
#include "codegen/cpu/scan.h"
#include "codegen/cpu/scatter_rows.h"
#include "codegen/cpu/sort.h"
#include "codegen/cpu/sorting/merge_sort.h"
#include "codegen/cpu/top_k.h"
#include "codegen/cpu/winograd.h"
#include "ir/support/overloaded.h"

namespace xjitc {

void EmitNest(CpuKernel& kernel, const NestSchedule& schedule) {
  Switch(
      schedule,
      [&](const std::vector<Loops>& pieces) {
        for (const Loops& loops : pieces) {
          if (!loops.nest.stores.empty()) (loops.rows ? EmitRowScatter : EmitLoops)(kernel, loops);
        }
      },
      [&](const TiledProduct& product) { EmitContraction(kernel, product); },
      [&](const WinogradProduct& product) { EmitWinograd(kernel, product); });
}

void EmitCpuKernel(CpuKernel& kernel, const Body& body, const CpuSchedule& schedule) {
  const auto& work = body.work;
  Switch(
      schedule.work, [&](const NestSchedule& s) { EmitNest(kernel, s); },
      [&](const ChainSchedule& s) { EmitChain(kernel, std::get<ChainBody>(work), s); },
      [&](const KeyedSortSchedule& s) { EmitKeyedSort(kernel, std::get<SortBody>(work), s); },
      [&](const MergeSortSchedule& s) { EmitMergeSort(kernel, std::get<SortBody>(work), s); },
      [&](const TopKSchedule& s) { EmitTopK(kernel, std::get<TopKBody>(work), s); },
      [&](const ScanSchedule& s) { EmitScan(kernel, std::get<ScanBody>(work), s); },
      [&](const FftSchedule& s) { EmitFft(kernel, std::get<FftBody>(work), s); });
}

}  // namespace xjitc
