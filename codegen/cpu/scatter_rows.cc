#include "codegen/cpu/scatter_rows.h"

#include <algorithm>

#include "codegen/cpu/live_box.h"
#include "codegen/cpu/loop_walker.h"

namespace xjitc {
namespace {

constexpr int64_t kListLength = 1024;

}  // namespace

void EmitRowScatter(CpuKernel& kernel, const Loops& loops) {
  const Nest& nest = loops.nest;
  const auto& [row, rows_per_task, tasks] = *loops.rows;
  AxisSet updates = nest.AxesOfKind(Axis::Kind::kUpdates);
  AxisSet row_axes = nest.LoopAxes() & ~updates;
  kernel.AddStep(tasks, [&](CpuTask& task) {
    Emitter& emitter = task.emitter;
    Pointer list = task.scratch(kIndexType, kListLength);
    LiveBox live(OpenNest(task, nest));
    Value count = live.Count(updates);
    auto at_update = [&](Value number) {
      NestEvaluator at = OpenNest(task, nest);
      live.BindPoint(at, updates, number);
      return at;
    };
    emitter.For(0, count, kListLength, [&](Value first) {
      Variable listed(emitter.Index(0));
      emitter.For(first, Min(first + kListLength, count), 1, [&](Value number) {
        Value own_row = at_update(number).Offset(row) - task.number * rows_per_task;
        (list + listed.Get()).Store(number);
        listed.Set(listed.Get() + Cast(Cast(own_row, kU64) < rows_per_task, kIndexType));
      });
      Value last = listed.Get() - 1;
      emitter.For(listed.Get(), [&](Value i) {
        LoopWalker walker(loops.order, {});
        walker.PrefetchLookups(at_update((list + Min(i + walker.LookupDistance(), last)).Load()));
        walker.Walk(at_update((list + i).Load()), nest.List(row_axes), nest.order,
                    [](NestEvaluator& at) { at.StoreAll(false); });
      });
    });
  });
}

}  // namespace xjitc
