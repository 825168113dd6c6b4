#include "codegen/cpu/sort.h"

#include "codegen/cpu/sorting/lines.h"
#include "codegen/cpu/sorting/sort_records.h"
#include "codegen/emit/elementwise.h"
#include "codegen/emit/float_bits.h"
#include "codegen/emit/loops.h"

namespace xjitc {
namespace {

class KeyedSort {
 public:
  KeyedSort(CpuKernel& kernel, const SortBody& sort, const KeyedSortSchedule& schedule)
      : kernel_(kernel),
        sort_(sort),
        schedule_(schedule),
        comparator_(*sort.comparator),
        lines_(sort.lines),
        keys_(schedule.keys),
        format_(schedule.records.network.layout) {}

  void AddSteps() {
    schedule_.has_positions ? SortPositions() : SortValues();
    if (schedule_.ties) RestoreTies();
  }

 private:
  ElementType KeyType(const SortKey& key) const { return comparator_[key.value].shape.type; }

  Value FieldOf(const SortKey& key, const Values& elements) const {
    Values arguments;
    for (Value element : elements) arguments.insert(arguments.end(), {element, Value()});
    Value value = EmitScalarInstruction(elements[0].emitter(), comparator_, key.value, arguments);
    return KeyField(value, key.descending);
  }

  Values LoadFields(const CpuTask& task, Value line, Value first, int lanes, Value mask) const {
    Values elements;
    for (size_t i = 0; i < sort_.arrays.size(); ++i) {
      elements.push_back(InputLine(sort_, task, i, line).Load(first, lanes, mask));
    }
    Values fields;
    for (const SortKey& key : keys_) fields.push_back(FieldOf(key, elements));
    return fields;
  }

  void SortPositions() {
    auto read = [&](CpuTask& task, Value line, Value first, int lanes, Value mask) {
      Values fields = LoadFields(task, line, first, lanes, mask);
      fields.push_back(format_.Positions(first, lanes));
      return format_.Pack(fields);
    };
    auto write = [&](CpuTask& task, Value line, const RecordArray& sorted, Value begin, Value end) {
      task.emitter.For(begin, end, 1, [&](Value i) {
        Value from = format_.Unpack(sorted.LoadOne(i), static_cast<int>(keys_.size()));
        CopyElements(sort_, task, line, from, i);
      });
    };
    AddRecordSortSteps(kernel_, {schedule_.records, read, write});
  }

  void SortValues() {
    const SortKey& key = keys_[0];
    auto read = [&](CpuTask& task, Value line, Value first, int lanes, Value mask) {
      return format_.Pack(LoadFields(task, line, first, lanes, mask));
    };
    auto write = [&](CpuTask& task, Value line, const RecordArray& sorted, Value begin, Value end) {
      ForEachVector(begin, end, sorted.lanes(), [&](Value first, Value mask) {
        Value field = format_.Unpack(sorted.At(sorted.words() + first).Load(), 0);
        Value elements = FromKeyField(field, KeyType(key), key.descending);
        LineOf(lines_, task.results[0], line).Store(first, elements, mask);
      });
    };
    AddRecordSortSteps(kernel_, {schedule_.records, read, write});
  }

  // Calls `body` with each vector of a line's elements and their fields. Spare lanes are false in
  // `present`.
  void ForEachField(
      const CpuTask& task, Value line,
      absl::FunctionRef<void(Value elements, Value fields, Value present)> body) const {
    Emitter& emitter = task.emitter;
    Line operand = InputLine(sort_, task, 0, line);
    int lanes = schedule_.tie_lanes;
    ForEachVector(emitter.Index(0), emitter.Index(lines_.length), lanes,
                  [&](Value first, Value mask) {
                    Value elements = operand.Load(first, lanes, mask);
                    Value fields = FieldOf(keys_[0], {elements});
                    body(elements, fields, mask.valid() ? mask : emitter.Constant(kPred, 1));
                  });
  }

  // `SortValues` leaves one zero and one NaN in place of all. If a line had any other, this copies
  // its zeros and NaNs, in their first order, over those two runs.
  void RestoreTies() {
    kernel_.AddItems(*schedule_.ties, [&](CpuTask& task, Value line) {
      Emitter& emitter = task.emitter;
      Variable any_changed(emitter.Constant(kPred, 0));
      ForEachField(task, line, [&](Value elements, Value fields, Value present) {
        Value changed = Ne(fields, KeyField(elements, keys_[0].descending)) & present;
        any_changed.Set(AnyLane(changed) | any_changed.Get());
      });
      emitter.If(any_changed.Get(), [&] {
        emitter.For(2, [&](Value run) {
          Value zero = emitter.Constant(KeyType(keys_[0]), 0);
          RestoreRun(task, line, FieldOf(keys_[0], {Select(Eq(run, 0), zero, kNan)}));
        });
      });
    });
  }

  void RestoreRun(const CpuTask& task, Value line, Value field) const {
    Variable next(task.emitter.Index(0));
    ForEachField(task, line, [&](Value, Value fields, Value present) {
      Value earlier = CountTrueLanes((fields < field) & present);
      next.Set(next.Get() + earlier);
    });
    ForEachField(task, line, [&](Value elements, Value fields, Value present) {
      ForEachTrueLane(Eq(fields, field) & present, [&](Value lane) {
        Value position = next.Get();
        LineOf(lines_, task.results[0], line).Store(position, ExtractLane(elements, lane));
        next.Set(position + 1);
      });
    });
  }

  CpuKernel& kernel_;
  const SortBody& sort_;
  const KeyedSortSchedule& schedule_;
  const Computation& comparator_;
  const Lines& lines_;
  const std::vector<SortKey>& keys_;
  RecordFormat format_;
};

}  // namespace

void EmitKeyedSort(CpuKernel& kernel, const SortBody& sort, const KeyedSortSchedule& schedule) {
  KeyedSort(kernel, sort, schedule).AddSteps();
}

}  // namespace xjitc
