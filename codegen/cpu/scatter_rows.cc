#include "codegen/cpu/scatter_rows.h"

#include <algorithm>

#include "codegen/cpu/loop_walker.h"

namespace xjitc {
namespace {

constexpr int64_t kListLength = 1024;
// Every task reads every index, so a task needs this many bytes of each row to be worth having.
constexpr int64_t kRowBytesPerTask = 64;
constexpr int64_t kMaxTasks = 16;

}  // namespace

bool TryToScatterRows(CpuKernel& kernel, const Nest& nest, const LoopSchedule& schedule) {
  AxisSet updates = nest.AxesOfKind(Axis::Kind::kUpdates);
  AxisSet row_axes = nest.LoopAxes() & ~updates;
  // The axes of the updates come first, and the rest stay within one row.
  if (!nest.scatter_combiner || updates == 0 || (updates & (updates + 1)) != 0) return false;
  const Store& store = nest.stores[0];
  auto pick = std::ranges::find_if(store.address.terms(), [](const IndexExpr::Term& term) {
    return term.atom->is_variable() && term.atom->variable < 0;
  });
  if (pick == store.address.terms().end()) return false;
  int64_t rows = pick->atom->range.max + 1;
  IndexExpr row = IndexExpr::Variable(pick->atom->variable, rows);
  if (!(store.address - row * pick->coefficient).Range().Within(0, pick->coefficient - 1) ||
      (nest.AxesOf(row) & row_axes)) {
    return false;
  }
  int64_t row_bytes = nest.PointCount(row_axes) * ByteWidth(nest[store.value].type);
  int64_t tasks = std::min({kernel.TaskBudget(schedule.cycles), row_bytes / kRowBytesPerTask, rows,
                            kMaxTasks}) /
                  2 * 2;
  if (tasks == 0) return false;

  int64_t count = nest.PointCount(updates);
  int64_t rows_per_task = CeilDiv(rows, tasks);
  kernel.AddStep(tasks, [&](CpuTask& task) {
    Emitter& emitter = task.emitter;
    Pointer list = task.scratch(kIndexType, kListLength);
    auto at_update = [&](Value number) {
      NestEvaluator at = OpenNest(task, nest);
      at.BindPoint(updates, number);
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
        LoopWalker walker(schedule, {});
        walker.PrefetchLookups(at_update((list + Min(i + walker.LookupDistance(), last)).Load()));
        walker.Walk(at_update((list + i).Load()), nest.List(row_axes), nest.order,
                    [](NestEvaluator& at) { at.StoreAll(false); });
      });
    });
  });
  return true;
}

}  // namespace xjitc
