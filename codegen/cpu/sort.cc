// A comparator that orders by keys is never called: the keys become records, which a network sorts.
// Any other comparator gets a merge sort.

#include "codegen/cpu/sort.h"

#include "codegen/cpu/lines.h"
#include "codegen/cpu/sorting/merge_sort.h"
#include "codegen/cpu/sorting/sort_records.h"
#include "codegen/emit/elementwise.h"
#include "codegen/emit/float_bits.h"
#include "codegen/emit/loops.h"
#include "passes/lowering/sort_keys.h"

namespace xjitc {
namespace {

// A narrow float orders as its f32 does, in fewer bits.
InstId BeforeWidening(const Computation& comparator, InstId key) {
  const Instruction& op = comparator[key];
  if (op.opcode != kConvert || op.shape.type != kF32) return key;
  ElementType source = comparator[op.operands[0]].shape.type;
  return source == kF16 || source == kBF16 ? op.operands[0] : key;
}

// The x in `x == 0 ? constant : x` or `x != x ? constant : x`, which is how JAX makes all zeros
// tie, and all NaNs. The constant must be of the kind that it replaces.
std::optional<InstId> MatchTie(const Computation& comparator, InstId id, InstId parameter) {
  const Instruction& select = comparator[id];
  if (select.opcode != kSelect) return std::nullopt;
  auto constant = [&](InstId operand) {
    const Instruction& op = comparator[operand];
    return op.opcode == kConstant ? op.as<ConstantAttrs>().literal.GetDouble(0) : 1.0;
  };
  const Instruction& test = comparator[select.operands[0]];
  if (test.opcode != kCompare || test.operands[0] != parameter) return std::nullopt;
  auto [direction, type, order] = test.as<CompareAttrs>();
  double replacement = constant(select.operands[1]);
  bool ties_zeros =
      direction == Direction::kEq && constant(test.operands[1]) == 0 && replacement == 0;
  bool ties_nans =
      direction == Direction::kNe && test.operands[1] == parameter && std::isnan(replacement);
  if (type == CompareType::kTotalOrder || !(ties_zeros || ties_nans)) return std::nullopt;
  return select.operands[2];
}

class KeyedSort {
 public:
  KeyedSort(CpuKernel& kernel, const Instruction& sort, std::vector<SortKey> keys)
      : kernel_(kernel),
        comparator_(kernel.module()[sort.as<SortAttrs>().to_apply]),
        operand_count_(std::ssize(sort.operands)),
        lines_(Lines::Along(kernel.computation()[sort.operands[0]].shape.dims,
                            sort.as<SortAttrs>().dimensions[0])),
        keys_(std::move(keys)) {
    for (SortKey& key : keys_) key.value = BeforeWidening(comparator_, key.value);
  }

  void AddSteps() {
    InstId element = comparator_.Parameters()[0];
    InstId source = keys_[0].value;
    while (std::optional<InstId> rest = MatchTie(comparator_, source, element)) source = *rest;
    if (operand_count_ > 1 || keys_.size() > 1 || source != element) return SortPositions();
    SortValues();
    if (keys_[0].value != element) RestoreTies();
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
    for (int64_t i = 0; i < operand_count_; ++i) {
      elements.push_back(lines_.Get(RootOperand(kernel_, task, i), line).Load(first, lanes, mask));
    }
    Values fields;
    for (const SortKey& key : keys_) fields.push_back(FieldOf(key, elements));
    return fields;
  }

  // Each record ends with its element's position, from which the results are fetched.
  void SortPositions() {
    std::vector<int> field_bits;
    for (const SortKey& key : keys_) field_bits.push_back(KeyBits(KeyType(key)));
    field_bits.push_back(PositionBits(lines_.length));
    RecordFormat format(field_bits, kernel_.target());
    auto read = [&](CpuTask& task, Value line, Value first, int lanes, Value mask) {
      Values fields = LoadFields(task, line, first, lanes, mask);
      fields.push_back(format.Positions(first, lanes));
      return format.Pack(fields);
    };
    auto write = [&](CpuTask& task, Value line, const RecordArray& sorted, Value begin, Value end) {
      task.emitter.For(begin, end, 1, [&](Value i) {
        Value from = format.Unpack(sorted.LoadOne(i), static_cast<int>(keys_.size()));
        CopyElements(kernel_, task, lines_, line, from, i);
      });
    };
    AddRecordSortSteps(kernel_, {format, lines_.count, lines_.length, read, write});
  }

  // A lone operand that is its own key needs no positions, which halves the records.
  void SortValues() {
    const SortKey& key = keys_[0];
    RecordFormat format({KeyBits(KeyType(key))}, kernel_.target());
    auto read = [&](CpuTask& task, Value line, Value first, int lanes, Value mask) {
      return format.Pack(LoadFields(task, line, first, lanes, mask));
    };
    auto write = [&](CpuTask& task, Value line, const RecordArray& sorted, Value begin, Value end) {
      ForEachVector(begin, end, sorted.lanes(), [&](Value first, Value mask) {
        Value field = format.Unpack(sorted.At(sorted.words() + first).Load(), 0);
        Value elements = FromKeyField(field, KeyType(key), key.descending);
        lines_.Get(task.results[0], line).Store(first, elements, mask);
      });
    };
    AddRecordSortSteps(kernel_, {format, lines_.count, lines_.length, read, write});
  }

  // Calls `body` with each vector of a line's elements and their fields. Spare lanes are false in
  // `present`.
  void ForEachField(
      const CpuTask& task, Value line,
      absl::FunctionRef<void(Value elements, Value fields, Value present)> body) const {
    Emitter& emitter = task.emitter;
    Line operand = lines_.Get(RootOperand(kernel_, task, 0), line);
    int lanes = kernel_.target().vector_bytes / ByteWidth(KeyType(keys_[0]));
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
    double cycles = static_cast<double>(lines_.length) / 4;
    AddItemStep(kernel_, lines_.count, cycles, [&](CpuTask& task, Value line) {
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
        lines_.Get(task.results[0], line).Store(position, ExtractLane(elements, lane));
        next.Set(position + 1);
      });
    });
  }

  CpuKernel& kernel_;
  const Computation& comparator_;
  int64_t operand_count_;
  Lines lines_;
  std::vector<SortKey> keys_;
};

}  // namespace

void EmitSortKernel(CpuKernel& kernel) {
  const Instruction& sort = kernel.computation()[kernel.computation().root];
  const Computation& comparator = kernel.module()[sort.as<SortAttrs>().to_apply];
  if (std::optional<std::vector<SortKey>> keys = MatchSortKeys(comparator)) {
    KeyedSort(kernel, sort, std::move(*keys)).AddSteps();
  } else {
    AddMergeSortSteps(kernel);
  }
}

}  // namespace xjitc
