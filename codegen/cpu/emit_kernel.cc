#include "codegen/cpu/emit_kernel.h"

#include "codegen/cpu/chain.h"
#include "codegen/cpu/contraction.h"
#include "codegen/cpu/fft.h"
#include "codegen/cpu/live_box.h"
#include "codegen/cpu/loops.h"
#include "codegen/cpu/panel_product.h"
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
      [&](const PanelProduct& product) { EmitPanelProduct(kernel, product); },
      [&](const WinogradProduct& product) { EmitWinograd(kernel, product); });
}

Value ShouldFork(const CpuTask& task, const Body& body, const ForkTest& test) {
  const auto* chain = std::get_if<ChainBody>(&body.work);
  const Nest& nest = chain ? chain->links[test.link].nest : std::get<Nest>(body.work);
  LiveBox live(NestEvaluator(task.emitter, nest,
                             chain ? OperandsOfLink(task, *chain, test.link) : task.operands, {}));
  return live.Count(nest.LoopAxes()) >= test.least_points;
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
