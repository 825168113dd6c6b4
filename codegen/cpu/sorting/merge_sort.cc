#include "codegen/cpu/sorting/merge_sort.h"

#include <cmath>

#include "codegen/cpu/sorting/lines.h"
#include "codegen/emit/elementwise.h"

namespace xjitc {
namespace {

class MergeSort {
 public:
  MergeSort(CpuKernel& kernel, const SortBody& sort, int levels)
      : kernel_(kernel),
        sort_(sort),
        lines_(sort.lines),
        position_type_(lines_.length <= INT32_MAX ? kS32 : kS64),
        levels_(levels),
        temporary_(
            kernel.AddTemporary(Shape::Array(position_type_, {lines_.count, 2, lines_.length}))) {}

  void AddStep(const MergeSortSchedule::Step& step) {
    int64_t run = int64_t{1} << step.end_level;
    int64_t runs = CeilDiv(lines_.length, run);
    kernel_.AddItems(step.runs, [&](CpuTask& task, Value item) {
      Emitter& emitter = task.emitter;
      Value line = item / runs;
      Value begin = item % runs * run;
      Value end = Min(begin + run, lines_.length);
      if (step.first_level == 0) {
        Pointer order = OrderBefore(task, line, emitter.Index(0));
        emitter.For(begin, end, 1, [&](Value i) { (order + i).Store(Cast(i, position_type_)); });
      }
      emitter.For(step.first_level, step.end_level, 1, [&](Value level) {
        Value width = 1 << level;
        emitter.For(begin, end, width * 2, [&](Value first) {
          Value middle = Min(first + width, end);
          Merge(task, line, level, first, middle, Min(middle + width, end));
        });
      });
      if (step.end_level == levels_) WriteResults(task, line);
    });
  }

 private:
  // Levels take turns between two arrays of positions.
  Pointer OrderBefore(const CpuTask& task, Value line, Value level) const {
    Value array = line * 2;
    return task.temporaries[temporary_] + (array + (level & 1)) * lines_.length;
  }

  Value Precedes(const CpuTask& task, Value line, Value a, Value b) const {
    Values arguments;
    for (size_t i = 0; i < sort_.arrays.size(); ++i) {
      Line operand = InputLine(sort_, task, i, line);
      arguments.insert(arguments.end(), {operand.Gather(a), operand.Gather(b)});
    }
    return EmitScalarComputation(task.emitter, *sort_.comparator, arguments)[0];
  }

  // Which side comes next is a coin toss, so it is arithmetic and not a branch.
  void Merge(const CpuTask& task, Value line, Value level, Value begin, Value middle,
             Value end) const {
    Pointer from = OrderBefore(task, line, level);
    Pointer to = OrderBefore(task, line, level + 1);
    Variable left(begin);
    task.emitter.For(begin, end, 1, [&](Value i) {
      Value a = left.Get();
      Value b = middle + (i - a);
      Value left_position = (from + Min(a, middle - 1)).Load();
      Value right_position = (from + Min(b, end - 1)).Load();
      Value takes_right = Precedes(task, line, right_position, left_position);
      takes_right = takes_right & (b < end);
      takes_right = takes_right | (a >= middle);
      (to + i).Store(Select(takes_right, right_position, left_position));
      left.Set(a + Cast(~takes_right, kIndexType));
    });
  }

  void WriteResults(const CpuTask& task, Value line) const {
    Pointer order = OrderBefore(task, line, task.emitter.Index(levels_));
    task.emitter.For(lines_.length,
                     [&](Value i) { CopyElements(sort_, task, line, (order + i).Load(), i); });
  }

  CpuKernel& kernel_;
  const SortBody& sort_;
  const Lines& lines_;
  ElementType position_type_;
  int levels_;
  int temporary_;
};

}  // namespace

void EmitMergeSort(CpuKernel& kernel, const SortBody& sort, const MergeSortSchedule& schedule) {
  MergeSort merging(kernel, sort, schedule.steps.back().end_level);
  for (const MergeSortSchedule::Step& step : schedule.steps) merging.AddStep(step);
}

}  // namespace xjitc
