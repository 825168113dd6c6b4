// Three ways to the k best of a line:
//
// - For a small k and a short line, take the best of what is left, k times over.
// - Where k is a good part of the line, sort it and keep the start.
// - Otherwise the line streams past the k-th best element so far, which soon rejects nearly
//   everything a vector at a time. The few that pass collect in a short array, which is sorted
//   whenever it is full.

#include "codegen/cpu/top_k.h"

#include "codegen/cpu/lines.h"
#include "codegen/cpu/sorting/sort_records.h"
#include "codegen/emit/convert.h"
#include "codegen/emit/loops.h"

namespace xjitc {
namespace {

constexpr int kPositionField = 1;
constexpr int64_t kMaxPicks = 16;
constexpr int64_t kMaxPickedVectors = 128;
constexpr int64_t kMinCandidates = 16;
constexpr int kVectorsPerTest = 4;
// Of the parts that a long line is cut into, as a multiple of the candidates that each keeps.
constexpr int64_t kMinSegmentRatio = 1024;

Value LeastLane(Value x) {
  for (int half = x.lanes() / 2; half > 0; half /= 2) {
    Value low = ExtractLanes(x, 0, half);
    x = Min(low, ExtractLanes(x, half, half));
  }
  return x;
}

class TopK {
 public:
  TopK(CpuKernel& kernel, const Shape& operand, const TopKAttrs& attrs)
      : kernel_(kernel),
        attrs_(attrs),
        type_(operand.type),
        lines_(Lines::Along(operand.dims, operand.rank() - 1)),
        format_({KeyBits(type_), PositionBits(lines_.length)}, kernel.target()),
        capacity_(std::max<int64_t>(CeilPowerOfTwo(2 * attrs.k), kMinCandidates)) {}

  void AddSteps() {
    int lanes = kernel_.target().vector_bytes / ByteWidth(format_.word_type());
    if (format_.word_count() == 1 && attrs_.k <= kMaxPicks && attrs_.k <= lines_.length / 4 &&
        lines_.length <= kMaxPickedVectors * lanes) {
      return AddPickingStep(std::min<int>(lanes, CeilPowerOfTwo(lines_.length)));
    }
    if (lines_.length <= 4 * capacity_) {
      return AddSortSteps(lines_.length,
                          [&](CpuTask& task, Value line, Value first, int lanes, Value mask) {
                            return Read(task, line, first, lanes, mask);
                          });
    }
    int64_t budget = kernel_.TaskBudget(Cycles(lines_.length) * static_cast<double>(lines_.count));
    int64_t segments =
        std::min(budget / lines_.count, lines_.length / capacity_ / kMinSegmentRatio);
    if (segments > 1) return AddSegmentSteps(segments);
    AddItemStep(kernel_, lines_.count, Cycles(lines_.length), [&](CpuTask& task, Value line) {
      Value zero = task.emitter.Index(0);
      RecordArray best = Filter(task, line, zero, task.emitter.Index(lines_.length));
      Write(task, line, best, zero, task.emitter.Index(attrs_.k));
    });
  }

 private:
  double Cycles(int64_t length) const {
    return static_cast<double>(length) / 4 + 100 * static_cast<double>(capacity_);
  }

  Line Operand(const CpuTask& task, Value line) const {
    return lines_.Get(RootOperand(kernel_, task, 0), line);
  }

  Record RecordOf(Value elements, Value positions) const {
    return format_.Pack({KeyField(elements, attrs_.largest), positions});
  }

  Record Read(const CpuTask& task, Value line, Value first, int lanes, Value mask) const {
    Value elements = Operand(task, line).Load(first, lanes, mask);
    return RecordOf(elements, format_.Positions(first, lanes));
  }

  Value PositionAt(const RecordArray& records, Value i) const {
    return format_.Unpack(records.LoadOne(i), kPositionField);
  }

  void WriteOne(const CpuTask& task, Value line, Value rank, Value position) const {
    Value place = line * attrs_.k + rank;
    (task.results[0] + place).Store(Operand(task, line).Gather(position));
    (task.results[1] + place).Store(Cast(position, task.results[1].type()));
  }

  void Write(const CpuTask& task, Value line, const RecordArray& sorted, Value begin,
             Value end) const {
    task.emitter.For(begin, Min(end, attrs_.k), 1,
                     [&](Value i) { WriteOne(task, line, i, PositionAt(sorted, i)); });
  }

  // No two records tie, so the next best is the least of those after the last.
  void AddPickingStep(int lanes) {
    int64_t vectors = CeilDiv(lines_.length, lanes);
    int64_t at_once = std::min<int64_t>(vectors, kVectorsPerTest);
    int64_t padded = RoundUp(vectors, at_once);
    auto cycles = static_cast<double>((attrs_.k + 2) * (vectors + 10));
    AddItemStep(kernel_, lines_.count, cycles, [&](CpuTask& task, Value line) {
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
      emitter.For(1, attrs_.k, 1, [&](Value rank) {
        Value taken = last.Get();
        last.Set(least_of([&](Value word) { return Select(word > taken, word, none); }));
        WriteOne(task, line, rank, format_.Unpack({last.Get()}, kPositionField));
      });
    });
  }

  void AddSortSteps(int64_t length, decltype(RecordSort::read) read) {
    auto write = [&](CpuTask& task, Value line, const RecordArray& sorted, Value begin, Value end) {
      Write(task, line, sorted, begin, end);
    };
    AddRecordSortSteps(kernel_, {format_, lines_.count, length, std::move(read), write});
  }

  // Each segment names its k best, and a sort picks among those.
  void AddSegmentSteps(int64_t segments) {
    int64_t k = attrs_.k;
    int64_t size = lines_.length / segments;
    int finalists = kernel_.AddTemporary(Shape::Array(kS64, {lines_.count, segments, k}));
    AddItemStep(kernel_, lines_.count * segments, Cycles(size), [&](CpuTask& task, Value item) {
      Value segment = item % segments;
      Value begin = segment * size;
      Value end = begin + size;
      end = Select(Eq(segment, segments - 1), lines_.length, end);
      RecordArray best = Filter(task, item / segments, begin, end);
      task.emitter.For(k, [&](Value i) {
        Value position = Cast(PositionAt(best, i), kS64);
        (task.temporaries[finalists] + (item * k + i)).Store(position);
      });
    });
    AddSortSteps(segments * k, [&](CpuTask& task, Value line, Value first, int lanes, Value mask) {
      Pointer named = task.temporaries[finalists] + (line * (segments * k) + first);
      Value positions = named.Load(lanes, mask);
      return RecordOf(Operand(task, line).Gather(positions), positions);
    });
  }

  // Gives sorted records that start with the k best of [begin, end).
  RecordArray Filter(const CpuTask& task, Value line, Value begin, Value end) const {
    Emitter& emitter = task.emitter;
    Line operand = Operand(task, line);
    BitonicSorter sorter(format_, capacity_, kernel_.target());
    RecordArray best = sorter.Array(task.scratch(format_.word_type(), sorter.word_count()));
    FillRecords(format_, best, emitter.Index(0), emitter.Index(sorter.vector_count()), capacity_,
                [&](Value first, int lanes, Value mask) {
                  return Read(task, line, begin + first, lanes, mask);
                });
    auto sort_for_bar = [&] {
      sorter.SortLine(best);
      return TotalOrderKey(operand.Gather(PositionAt(best, emitter.Index(attrs_.k - 1))));
    };
    Variable bar(sort_for_bar());
    Variable filled(emitter.Index(attrs_.k));
    auto admit = [&](Value position) {
      Value slot = filled.Get();
      best.StoreOne(slot, Read(task, line, position, 1, {}));
      filled.Set(slot + 1);
      emitter.If(Eq(slot, capacity_ - 1), [&] {
        bar.Set(sort_for_bar());
        filled.Set(attrs_.k);
      });
    };
    int lanes = std::min(64, kVectorsPerTest * kernel_.target().vector_bytes / ByteWidth(type_));
    ForEachVector(begin + capacity_, end, lanes, [&](Value first, Value mask) {
      // A tie goes to the element that came first.
      Value keys = TotalOrderKey(operand.Load(first, lanes, mask));
      Value passes = attrs_.largest ? keys > bar.Get() : keys < bar.Get();
      ForEachTrueLane(mask.valid() ? passes & mask : passes,
                      [&](Value lane) { admit(first + lane); });
    });
    sorter.SortLine(best);
    return best;
  }

  CpuKernel& kernel_;
  TopKAttrs attrs_;
  ElementType type_;
  Lines lines_;
  RecordFormat format_;
  int64_t capacity_;  // Of the array of candidates.
};

}  // namespace

void EmitTopKKernel(CpuKernel& kernel) {
  const Computation& computation = kernel.computation();
  const Instruction& top_k = computation[computation.root];
  TopK(kernel, computation[top_k.operands[0]].shape, top_k.as<TopKAttrs>()).AddSteps();
}

}  // namespace xjitc
