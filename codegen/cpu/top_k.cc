#include "codegen/cpu/top_k.h"

#include "codegen/cpu/sorting/sort_records.h"
#include "codegen/emit/convert.h"
#include "codegen/emit/lines.h"
#include "codegen/emit/loops.h"
#include "ir/support/overloaded.h"

namespace xjitc {
namespace {

constexpr int kPositionField = 1;

Value LeastLane(Value x) {
  for (int half = x.lanes() / 2; half > 0; half /= 2) {
    Value low = ExtractLanes(x, 0, half);
    x = Min(low, ExtractLanes(x, half, half));
  }
  return x;
}

class TopK {
 public:
  TopK(CpuKernel& kernel, const TopKBody& top_k, const RecordLayout& layout)
      : kernel_(kernel), top_k_(top_k), lines_(top_k.lines), format_(layout) {}

  void AddSteps(const TopKSchedule::Picking& picking) { AddPickingStep(picking); }

  void AddSteps(const RecordSortSchedule& sorting) {
    AddSortSteps(sorting, [&](CpuTask& task, Value line, Value first, int lanes, Value mask) {
      return Read(task, line, first, lanes, mask);
    });
  }

  void AddSteps(const TopKSchedule::Filtering& filtering) {
    if (filtering.finalists) return AddSegmentSteps(filtering);
    kernel_.AddItems(filtering.all_segments, [&](CpuTask& task, Value line) {
      Value zero = task.emitter.Index(0);
      RecordArray best = Filter(filtering, task, line, zero, task.emitter.Index(lines_.length));
      Write(task, line, best, zero, task.emitter.Index(top_k_.k));
    });
  }

 private:
  Line Operand(const CpuTask& task, Value line) const {
    return LineOf(lines_, task.operands[top_k_.array.operand], line);
  }

  Record RecordOf(Value elements, Value positions) const {
    return format_.Pack({KeyField(elements, top_k_.largest), positions});
  }

  Record Read(const CpuTask& task, Value line, Value first, int lanes, Value mask) const {
    Value elements = Operand(task, line).Load(first, lanes, mask);
    return RecordOf(elements, format_.Positions(first, lanes));
  }

  Value PositionAt(const RecordArray& records, Value i) const {
    return format_.Unpack(records.LoadOne(i), kPositionField);
  }

  void WriteOne(const CpuTask& task, Value line, Value rank, Value position) const {
    Value place = line * top_k_.k + rank;
    (task.results[0] + place).Store(Operand(task, line).Gather(position));
    (task.results[1] + place).Store(Cast(position, task.results[1].type()));
  }

  void Write(const CpuTask& task, Value line, const RecordArray& sorted, Value begin,
             Value end) const {
    task.emitter.For(begin, Min(end, top_k_.k), 1,
                     [&](Value i) { WriteOne(task, line, i, PositionAt(sorted, i)); });
  }

  // No two records tie, so the next best is the least of those after the last.
  void AddPickingStep(const TopKSchedule::Picking& picking) {
    int lanes = picking.lanes;
    int64_t at_once = picking.vectors_at_once;
    int64_t padded = RoundUp(CeilDiv(lines_.length, lanes), at_once);
    kernel_.AddItems(picking.lines, [&](CpuTask& task, Value line) {
      Emitter& emitter = task.emitter;
      RecordArray records(emitter.StackArray(format_.word_type(), padded * lanes), 1, lanes);
      FillRecords(
          format_, records, emitter.Index(0), emitter.Index(padded), lines_.length,
          [&](Value first, int, Value mask) { return Read(task, line, first, lanes, mask); });
      Value none = format_.Last(emitter, lanes)[0];
      auto least_of = [&](absl::FunctionRef<Value(Value)> candidate) {
        Variable least(none);
        emitter.For(0, padded, at_once, [&](Value first) {
          Value word = candidate((records + first).Load()[0]);
          for (int64_t i = 1; i < at_once; ++i) {
            word = Min(word, candidate((records + first + i).Load()[0]));
          }
          least.Set(Min(least.Get(), word));
        });
        return LeastLane(least.Get());
      };
      Variable last(least_of([](Value word) { return word; }));
      WriteOne(task, line, emitter.Index(0), format_.Unpack({last.Get()}, kPositionField));
      emitter.For(1, top_k_.k, 1, [&](Value rank) {
        Value taken = last.Get();
        last.Set(least_of([&](Value word) { return Select(word > taken, word, none); }));
        WriteOne(task, line, rank, format_.Unpack({last.Get()}, kPositionField));
      });
    });
  }

  void AddSortSteps(const RecordSortSchedule& sorting, decltype(RecordSort::read) read) {
    auto write = [&](CpuTask& task, Value line, const RecordArray& sorted, Value begin, Value end) {
      Write(task, line, sorted, begin, end);
    };
    AddRecordSortSteps(kernel_, {sorting, std::move(read), write});
  }

  // Each segment names its k best, and a sort picks among those.
  void AddSegmentSteps(const TopKSchedule::Filtering& filtering) {
    int64_t segments = filtering.segments;
    int64_t k = top_k_.k;
    int64_t size = lines_.length / segments;
    int finalists = kernel_.AddTemporary(Shape::Array(kS64, {lines_.count, segments, k}));
    kernel_.AddItems(filtering.all_segments, [&](CpuTask& task, Value item) {
      Value segment = item % segments;
      Value begin = segment * size;
      Value end = begin + size;
      end = Select(Eq(segment, segments - 1), lines_.length, end);
      RecordArray best = Filter(filtering, task, item / segments, begin, end);
      task.emitter.For(k, [&](Value i) {
        Value position = Cast(PositionAt(best, i), kS64);
        (task.temporaries[finalists] + (item * k + i)).Store(position);
      });
    });
    AddSortSteps(*filtering.finalists,
                 [&](CpuTask& task, Value line, Value first, int lanes, Value mask) {
                   Pointer named = task.temporaries[finalists] + (line * (segments * k) + first);
                   Value positions = named.Load(lanes, mask);
                   return RecordOf(Operand(task, line).Gather(positions), positions);
                 });
  }

  // Gives sorted records that start with the k best of [begin, end).
  RecordArray Filter(const TopKSchedule::Filtering& filtering, const CpuTask& task, Value line,
                     Value begin, Value end) const {
    Emitter& emitter = task.emitter;
    Line operand = Operand(task, line);
    BitonicSorter sorter(filtering.candidates);
    RecordArray best = sorter.Array(task.scratch(format_.word_type(), sorter.word_count()));
    FillRecords(format_, best, emitter.Index(0), emitter.Index(sorter.vector_count()),
                filtering.capacity, [&](Value first, int lanes, Value mask) {
                  return Read(task, line, begin + first, lanes, mask);
                });
    auto sort_for_bar = [&] {
      sorter.SortLine(best);
      return TotalOrderKey(operand.Gather(PositionAt(best, emitter.Index(top_k_.k - 1))));
    };
    Variable bar(sort_for_bar());
    Variable filled(emitter.Index(top_k_.k));
    auto admit = [&](Value position) {
      Value slot = filled.Get();
      best.StoreOne(slot, Read(task, line, position, 1, {}));
      filled.Set(slot + 1);
      emitter.If(Eq(slot, filtering.capacity - 1), [&] {
        bar.Set(sort_for_bar());
        filled.Set(top_k_.k);
      });
    };
    int lanes = filtering.lanes;
    ForEachVector(begin + filtering.capacity, end, lanes, [&](Value first, Value mask) {
      // A tie goes to the element that came first.
      Value keys = TotalOrderKey(operand.Load(first, lanes, mask));
      Value passes = top_k_.largest ? keys > bar.Get() : keys < bar.Get();
      ForEachTrueLane(mask.valid() ? passes & mask : passes,
                      [&](Value lane) { admit(first + lane); });
    });
    sorter.SortLine(best);
    return best;
  }

  CpuKernel& kernel_;
  const TopKBody& top_k_;
  const Lines& lines_;
  RecordFormat format_;
};

}  // namespace

void EmitTopK(CpuKernel& kernel, const TopKBody& top_k, const TopKSchedule& schedule) {
  Switch(
      schedule.method,
      [&](const TopKSchedule::Picking& s) { TopK(kernel, top_k, s.layout).AddSteps(s); },
      [&](const TopKSchedule::Filtering& s) {
        TopK(kernel, top_k, s.candidates.layout).AddSteps(s);
      },
      [&](const RecordSortSchedule& s) { TopK(kernel, top_k, s.network.layout).AddSteps(s); });
}

}  // namespace xjitc
