// Along the last dimension, a vector is scanned within itself in log(lanes) shifts, and then takes
// in what came before it. Along any other, the lanes are neighbouring lines, and need no shifts.
//
// A float sum restarts from zero every so often, and keeps the sum of the finished blocks apart, so
// that its error grows with the square root of the length.

#include "codegen/cpu/scan.h"

#include "codegen/emit/elementwise.h"
#include "codegen/emit/loops.h"
#include "ir/rewrite/ops.h"
#include "ir/support/overloaded.h"

namespace xjitc {
namespace {

// A value for each operand, in each of several columns.
class Totals {
 public:
  Totals(const Values& initial, int64_t columns, int lanes) : lanes_(lanes) {
    Emitter& emitter = initial[0].emitter();
    for (Value value : initial) {
      arrays_.push_back(emitter.StackArray(value.type(), RoundUp(columns, lanes)));
    }
    emitter.For(0, columns, lanes, [&](Value column) { Set(column, initial); });
  }

  Values Get(ValueOrNumber column = 0) const {
    Values values;
    for (Pointer array : arrays_) values.push_back((array + column).Load(lanes_));
    return values;
  }
  void Set(ValueOrNumber column, const Values& values) const {
    for (size_t i = 0; i < values.size(); ++i)
      (arrays_[i] + column).Store(Splat(values[i], lanes_));
  }

 private:
  int lanes_;
  Pointers arrays_;
};

class Scan {
 public:
  Scan(CpuKernel& kernel, const ScanBody& scan, const ScanSchedule& schedule)
      : kernel_(kernel),
        scan_(scan),
        schedule_(schedule),
        lines_(scan.lines),
        array_count_(std::ssize(scan.arrays)),
        lanes_(schedule.lanes) {}

  void AddSteps() {
    if (schedule_.method == ScanSchedule::Method::kColumns) return AddColumnStep(schedule_.size);
    if (schedule_.method == ScanSchedule::Method::kSegments) return AddSegmentSteps(schedule_.size);
    kernel_.AddItems(schedule_.items, [&](CpuTask& task, Value line) {
      ScanRow(task, line, task.emitter.Index(0), task.emitter.Index(lines_.length), Initial(task));
    });
  }

 private:
  ElementType type() const { return scan_.arrays[0].type; }

  Values Initial(const CpuTask& task) const {
    Values values;
    for (const auto& initial : scan_.initial) {
      values.push_back(Switch(
          initial, [&](const Literal& literal) { return task.emitter.Constant(literal); },
          [&](const Input& input) { return task.operands[input.operand].Load(); }));
    }
    return values;
  }

  Values Identity(Emitter& emitter) const {
    return {emitter.Constant(CombinerIdentity(*scan_.opcode, type()))};
  }

  Values Combine(Values earlier, const Values& later) const {
    earlier.insert(earlier.end(), later.begin(), later.end());
    return EmitScalarComputation(later[0].emitter(), *scan_.combiner, earlier);
  }

  Values Load(const CpuTask& task, Value offset, Value mask) const {
    Values values;
    for (int64_t i = 0; i < array_count_; ++i) {
      values.push_back((task.operands[scan_.arrays[i].operand] + offset).Load(lanes_, mask));
    }
    return values;
  }

  void Store(const CpuTask& task, Value offset, const Values& values, Value mask) const {
    for (int64_t i = 0; i < array_count_; ++i) (task.results[i] + offset).Store(values[i], mask);
  }

  // What the vectors so far have added up to, in each column.
  struct Running {
    Totals recent;
    std::optional<Totals> finished_blocks;
  };

  Values Total(const Running& running, const Values& recent, ValueOrNumber column = 0) const {
    return running.finished_blocks ? Combine(running.finished_blocks->Get(column), recent) : recent;
  }

  // Calls `body` for blocks that cover [begin, end).
  Running ForEachBlock(Value begin, Value end, const Values& initial, int64_t columns,
                       absl::FunctionRef<void(const Running&, Value begin, Value end)> body) const {
    Emitter& emitter = begin.emitter();
    int64_t block = schedule_.block;
    if (block == 0) {
      Running running = {.recent = {initial, columns, lanes_}};
      body(running, begin, end);
      return running;
    }
    Running running = {{Identity(emitter), columns, lanes_}, Totals(initial, columns, lanes_)};
    emitter.For(begin, end, block, [&](Value first) {
      body(running, first, Min(first + block, end));
      emitter.For(0, columns, lanes_, [&](Value column) {
        running.finished_blocks->Set(column, Total(running, running.recent.Get(column), column));
        running.recent.Set(column, Identity(emitter));
      });
    });
    return running;
  }

  Value InScanOrder(Value x) const { return scan_.reverse ? ReverseLanes(x) : x; }

  // Calls `body` with the vectors of a row at positions [begin, end) of the scan, as they lie.
  void ForEachInRow(Value line, Value begin, Value end,
                    absl::FunctionRef<void(Value offset, Value mask)> body) const {
    ForEachVector(begin, end, lanes_, [&](Value first, Value mask) {
      Value position = scan_.reverse ? lines_.length - lanes_ - first : first;
      body(line * lines_.length + position, InScanOrder(mask));
    });
  }

  Values ScanLanes(Values values) const {
    Emitter& emitter = values[0].emitter();
    for (int shift = 1; shift < lanes_; shift *= 2) {
      std::vector<int> picks(lanes_);
      std::iota(picks.begin(), picks.end(), lanes_ - shift);
      auto shift_in = [&](Value x) {
        return Shuffle(scan_.opcode ? Splat(Identity(emitter)[0], lanes_) : x, x, picks);
      };
      Values combined = Combine(Map(values, shift_in), values);
      Value has_earlier = emitter.LaneNumbers(kS32, lanes_) >= (scan_.opcode ? 0 : shift);
      for (int64_t i = 0; i < array_count_; ++i)
        values[i] = Select(has_earlier, combined[i], values[i]);
    }
    return values;
  }

  Values LastLane(const Values& values) const {
    return Map(values, [&](Value x) { return Shuffle(x, std::vector(lanes_, lanes_ - 1)); });
  }

  void ScanRow(const CpuTask& task, Value line, Value begin, Value end,
               const Values& initial) const {
    auto in_order = [&](Value x) { return InScanOrder(x); };
    ForEachBlock(begin, end, initial, lanes_, [&](const Running& running, Value from, Value to) {
      ForEachInRow(line, from, to, [&](Value offset, Value mask) {
        Values partial = ScanLanes(Map(Load(task, offset, mask), in_order));
        Values before = running.recent.Get();
        running.recent.Set(0, Combine(before, LastLane(partial)));
        Store(task, offset, Map(Total(running, Combine(before, partial)), in_order), mask);
      });
    });
  }

  // Of whole vectors.
  Value TotalOfRow(const CpuTask& task, Value line, Value begin, Value end) const {
    auto add = [&](const Running& running, Value from, Value to) {
      ForEachInRow(line, from, to, [&](Value offset, Value mask) {
        Values before = running.recent.Get();
        running.recent.Set(0, Combine(before, Load(task, offset, mask)));
      });
    };
    Running sums = ForEachBlock(begin, end, Identity(task.emitter), lanes_, add);
    return ExtractLane(ScanLanes(Total(sums, sums.recent.Get()))[0], lanes_ - 1);
  }

  // Tasks share a row: one step totals each segment, so that the next knows where each starts.
  void AddSegmentSteps(int64_t size) {
    int64_t segments = CeilDiv(lines_.length, size);
    int totals = kernel_.AddTemporary(Shape::Array(type(), {lines_.count, segments}));
    kernel_.AddStep(schedule_.items.tasks, [&](CpuTask& task) {
      Value segment = task.number % segments;
      task.emitter.If(segment < segments - 1, [&] {
        Value begin = segment * size;
        Value total = TotalOfRow(task, task.number / segments, begin, begin + size);
        (task.temporaries[totals] + task.number).Store(total);
      });
    });
    kernel_.AddStep(schedule_.items.tasks, [&](CpuTask& task) {
      Value segment = task.number % segments;
      Variable before(Initial(task)[0]);
      task.emitter.For(task.number - segment, task.number, 1, [&](Value earlier) {
        Value total = (task.temporaries[totals] + earlier).Load();
        before.Set(Combine({before.Get()}, {total})[0]);
      });
      Value begin = segment * size;
      Value end = Min(begin + size, lines_.length);
      Value line = task.number / segments;
      ScanRow(task, line, begin, end, {before.Get()});
    });
  }

  void AddColumnStep(int64_t tile) {
    int64_t tiles = CeilDiv(lines_.stride, tile);
    kernel_.AddItems(schedule_.items, [&](CpuTask& task, Value item) {
      Value first = item % tiles * tile;
      Value width =
          lines_.stride % tile == 0 ? task.emitter.Index(tile) : Min(lines_.stride - first, tile);
      ScanColumns(task, item / tiles * (lines_.length * lines_.stride) + first, width, tile);
    });
  }

  void ScanColumns(const CpuTask& task, Value corner, Value width, int64_t max_width) const {
    Emitter& emitter = task.emitter;
    auto scan_block = [&](const Running& running, Value from, Value to) {
      emitter.For(from, to, 1, [&](Value i) {
        Value row = corner + (scan_.reverse ? lines_.length - 1 - i : i) * lines_.stride;
        ForEachVector(emitter.Index(0), width, lanes_, [&](Value column, Value mask) {
          Value offset = row + column;
          Values before = running.recent.Get(column);
          Values recent = Combine(before, Load(task, offset, mask));
          running.recent.Set(column, recent);
          Store(task, offset, Total(running, recent, column), mask);
        });
      });
    };
    ForEachBlock(emitter.Index(0), emitter.Index(lines_.length), Initial(task), max_width,
                 scan_block);
  }

  CpuKernel& kernel_;
  const ScanBody& scan_;
  const ScanSchedule& schedule_;
  const Lines& lines_;
  int64_t array_count_;
  int lanes_;
};

}  // namespace

void EmitScan(CpuKernel& kernel, const ScanBody& scan, const ScanSchedule& schedule) {
  Scan(kernel, scan, schedule).AddSteps();
}

}  // namespace xjitc
