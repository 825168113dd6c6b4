#include "codegen/cpu/sorting/merge_sort.h"

#include <bit>
#include <cmath>

#include "codegen/cpu/lines.h"
#include "codegen/emit/elementwise.h"

namespace xjitc {
namespace {

constexpr double kCyclesPerComparison = 15;
constexpr int64_t kMaxChunks = 8;  // Each doubling costs one more step.

class MergeSort {
 public:
  explicit MergeSort(CpuKernel& kernel)
      : kernel_(kernel),
        sort_(kernel.computation()[kernel.computation().root]),
        lines_(Lines::Along(kernel.computation()[sort_.operands[0]].shape.dims,
                            sort_.as<SortAttrs>().dimensions[0])),
        position_type_(lines_.length <= INT32_MAX ? kS32 : kS64),
        levels_(static_cast<int>(std::bit_width<uint64_t>(lines_.length - 1))),
        temporary_(
            kernel.AddTemporary(Shape::Array(position_type_, {lines_.count, 2, lines_.length}))) {}

  // Level n merges runs of 2^n. The first step does all the levels that stay within a chunk.
  void AddSteps() {
    double cycles = kCyclesPerComparison * levels_ * static_cast<double>(lines_.length);
    int64_t budget = kernel_.TaskBudget(cycles * static_cast<double>(lines_.count));
    int64_t chunks = std::clamp<int64_t>(budget / lines_.count, 1, kMaxChunks);
    int shared_levels = std::min<int>(std::bit_width<uint64_t>(chunks) - 1, levels_);
    AddStep(0, levels_ - shared_levels);
    for (int level = levels_ - shared_levels; level < levels_; ++level) AddStep(level, level + 1);
  }

 private:
  void AddStep(int first_level, int end_level) {
    int64_t run = int64_t{1} << end_level;
    int64_t runs = CeilDiv(lines_.length, run);
    double cycles = kCyclesPerComparison * (end_level - first_level) * static_cast<double>(run);
    AddItemStep(kernel_, lines_.count * runs, cycles, [&](CpuTask& task, Value item) {
      Emitter& emitter = task.emitter;
      Value line = item / runs;
      Value begin = item % runs * run;
      Value end = Min(begin + run, lines_.length);
      if (first_level == 0) {
        Pointer order = OrderBefore(task, line, emitter.Index(0));
        emitter.For(begin, end, 1, [&](Value i) { (order + i).Store(Cast(i, position_type_)); });
      }
      emitter.For(first_level, end_level, 1, [&](Value level) {
        Value width = 1 << level;
        emitter.For(begin, end, width * 2, [&](Value first) {
          Value middle = Min(first + width, end);
          Merge(task, line, level, first, middle, Min(middle + width, end));
        });
      });
      if (end_level == levels_) WriteResults(task, line);
    });
  }

  // Levels take turns between two arrays of positions.
  Pointer OrderBefore(const CpuTask& task, Value line, Value level) const {
    Value array = line * 2;
    return task.temporaries[temporary_] + (array + (level & 1)) * lines_.length;
  }

  Value Precedes(const CpuTask& task, Value line, Value a, Value b) const {
    Values arguments;
    for (size_t i = 0; i < sort_.operands.size(); ++i) {
      Line operand = lines_.Get(RootOperand(kernel_, task, i), line);
      arguments.insert(arguments.end(), {operand.Gather(a), operand.Gather(b)});
    }
    const Computation& comparator = kernel_.module()[sort_.as<SortAttrs>().to_apply];
    return EmitScalarComputation(task.emitter, comparator, arguments)[0];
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
    task.emitter.For(lines_.length, [&](Value i) {
      CopyElements(kernel_, task, lines_, line, (order + i).Load(), i);
    });
  }

  CpuKernel& kernel_;
  const Instruction& sort_;
  Lines lines_;
  ElementType position_type_;
  int levels_;
  int temporary_;
};

}  // namespace

void AddMergeSortSteps(CpuKernel& kernel) { MergeSort(kernel).AddSteps(); }

}  // namespace xjitc
