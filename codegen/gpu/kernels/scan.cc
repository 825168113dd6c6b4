#include "codegen/gpu/kernels/scan.h"

#include "codegen/emit/elementwise.h"
#include "codegen/emit/lines.h"
#include "passes/kernel.h"
#include "passes/lowering/cumulative.h"

namespace xjitc::gpu {
namespace {

constexpr int64_t kMinSegmentStrips = 16;
constexpr int64_t kMaxSegmentStrips = 4096;  // Bounds the error of a sum.

// The scan of the operands into the results, or that of one level of totals in place.
struct Level {
  Lines lines;
  bool reverse = false;
  std::optional<int> first_temporary;
  int team = 1;  // Threads that work on a segment.
  int64_t segment_length = 1;

  int64_t segment_count() const { return CeilDiv(lines.length, segment_length); }
  // The last segment's total is never needed.
  Lines Totals() const { return {lines.count, segment_count() - 1, lines.stride}; }
};

class ScanLaunch {
 public:
  enum class Goal : uint8_t { kTotals, kScan };

  // `totals` is the first temporary of the level's totals, if it has several segments.
  ScanLaunch(const Module& module, const Computation& kernel, const Level& level, Goal goal,
             int totals)
      : kernel_(&kernel),
        combiner_(&module[kernel[kernel.root].Callees()[0]]),
        array_count_(kernel[kernel.root].operands.size() / 2),
        level_(level),
        goal_(goal),
        totals_(totals),
        segments_(level.segment_count() - (goal == Goal::kTotals ? 1 : 0)) {}

  Grid AsGrid() const {
    return {"scan", CeilDiv(ThreadCount(), kBlockThreads),
            [*this](ThreadBlock& block) { Emit(block); }};
  }

 private:
  int64_t ThreadCount() const { return level_.lines.count * segments_ * level_.team; }

  Values Combine(Values a, const Values& b) const {
    a.insert(a.end(), b.begin(), b.end());
    return EmitScalarComputation(a[0].emitter(), *combiner_, a);
  }

  static Values SelectEach(Value condition, Values on_true, const Values& on_false) {
    for (size_t i = 0; i < on_true.size(); ++i) {
      on_true[i] = Select(condition, on_true[i], on_false[i]);
    }
    return on_true;
  }

  Values Shuffled(Values values, Partner partner, int n) const {
    if (level_.team == 1) return values;
    for (Value& value : values) value = WarpShuffle(value, partner, n, level_.team);
    return values;
  }

  Value Initial(const ThreadBlock& block, size_t i) const {
    const Instruction& initial = (*kernel_)[(*kernel_)[kernel_->root].operands[array_count_ + i]];
    if (initial.opcode == kConstant) {
      return block.emitter.Constant(initial.as<ConstantAttrs>().literal);
    }
    return block.operands[OperandNumber(*kernel_, array_count_ + i)].Load();
  }

  Pointer Source(const ThreadBlock& block, size_t i) const {
    if (level_.first_temporary) return block.temporaries[*level_.first_temporary + i];
    return block.operands[OperandNumber(*kernel_, i)];
  }

  Pointer Destination(const ThreadBlock& block, size_t i) const {
    return level_.first_temporary ? Source(block, i) : block.results[i];
  }

  // Threads without work still take part in the shuffles.
  void Emit(ThreadBlock& block) const {
    Emitter& b = block.emitter;
    const Lines& lines = level_.lines;
    Value number = block.GridThread(std::max(ThreadCount(), 2 * lines.length));
    Value exists = number < ThreadCount();
    Value member = number % level_.team;
    Value task = number / level_.team;
    Value segment = task / lines.stride % segments_;
    Value first_line = task / (lines.stride * segments_) * lines.stride;
    Value line = first_line + task % lines.stride;

    std::vector<Variable> carries;
    for (size_t i = 0; i < array_count_; ++i) {
      carries.emplace_back(Initial(block, i));
      if (goal_ == Goal::kTotals || segments_ == 1) continue;
      b.If(exists & Ne(segment, 0), [&] {
        Value before = level_.Totals().Offset(line, segment - 1);
        carries[i].Set((block.temporaries[totals_ + i] + before).Load());
      });
    }
    Value first = segment * level_.segment_length + member;
    b.For(0, b.Constant(number.type(), level_.segment_length), level_.team, [&](Value strip) {
      Value position = first + strip;
      Value inside = exists & (position < lines.length);
      Value offset = lines.Offset(line, level_.reverse ? lines.length - 1 - position : position);
      Values values;
      Values carried;
      for (size_t i = 0; i < array_count_; ++i) {
        values.push_back((Source(block, i) + offset).Load(1, inside));
        carried.push_back(carries[i].Get());
      }
      for (int distance = 1; distance < level_.team; distance *= 2) {
        Values combined = Combine(Shuffled(values, Partner::kBelow, distance), values);
        values = SelectEach(member >= distance, combined, values);
      }
      Values scanned = Combine(carried, values);
      // A total leaves the initial value out.
      if (goal_ == Goal::kTotals) scanned = SelectEach(Eq(strip, 0), values, scanned);
      Values last = Shuffled(scanned, Partner::kAt, level_.team - 1);
      for (size_t i = 0; i < array_count_; ++i) {
        carries[i].Set(last[i]);
        if (goal_ == Goal::kScan) (Destination(block, i) + offset).Store(scanned[i], inside);
      }
    });
    for (size_t i = 0; goal_ == Goal::kTotals && i < array_count_; ++i) {
      Pointer total = block.temporaries[totals_ + i] + level_.Totals().Offset(line, segment);
      Value carry = carries[i].Get();
      total.Store(carry, exists & Eq(member, 0));
    }
  }

  const Computation* kernel_;
  const Computation* combiner_;
  size_t array_count_;
  Level level_;
  Goal goal_;
  int totals_;
  int64_t segments_;  // Those of a line that this launch works on.
};

void AddLevel(const Module& module, const Computation& kernel, const Machine& machine, Level level,
              KernelPlan& plan) {
  const Lines& lines = level.lines;
  if (lines.stride == 1) {
    level.team = static_cast<int>(std::min<int64_t>(CeilPowerOfTwo(lines.length), kWarpThreads));
  }
  int64_t strips = CeilDiv(lines.length, level.team);
  int64_t wanted_segments = CeilDiv(machine.threads, lines.count * level.team);
  if (strips > 4 * kMinSegmentStrips) {
    strips = std::clamp(CeilDiv(strips, wanted_segments), kMinSegmentStrips, kMaxSegmentStrips);
  }
  level.segment_length = strips * level.team;
  int totals = static_cast<int>(plan.temporaries.size());
  if (level.segment_count() > 1) {
    for (const Shape& result : kernel.result_shape().Leaves()) {
      plan.AddTemporary(result.type, lines.count * level.Totals().length);
    }
    plan.Add(ScanLaunch(module, kernel, level, ScanLaunch::Goal::kTotals, totals).AsGrid());
    AddLevel(module, kernel, machine, {.lines = level.Totals(), .first_temporary = totals}, plan);
  }
  plan.Add(ScanLaunch(module, kernel, level, ScanLaunch::Goal::kScan, totals).AsGrid());
}

}  // namespace

KernelPlan PlanScan(const Module& module, const Computation& kernel, const Machine& machine) {
  const Instruction& root = kernel[kernel.root];
  Cumulative scan = MatchCumulative(kernel, root).value();
  Lines lines = Lines::Along(kernel[root.operands[0]].shape.dims, scan.dimension);
  KernelPlan plan;
  AddLevel(module, kernel, machine, {.lines = lines, .reverse = scan.reverse}, plan);
  return plan;
}

}  // namespace xjitc::gpu
