#include "codegen/gpu/kernels/scan.h"

#include "codegen/emit/elementwise.h"
#include "codegen/emit/lines.h"
#include "ir/support/overloaded.h"

namespace xjitc::gpu {
namespace {

class ScanEmitter {
 public:
  ScanEmitter(const ScanBody& scan, const ScanGrid& level)
      : scan_(scan),
        level_(level),
        array_count_(scan.arrays.size()),
        segments_(level.active_segments()) {}

  // Threads without work still take part in the shuffles.
  void Emit(ThreadBlock& block) const {
    Emitter& b = block.emitter;
    const Lines& lines = level_.lines;
    Value number = block.GridThread(std::max(level_.thread_count(), 2 * lines.length));
    Value exists = number < level_.thread_count();
    Value member = number % level_.team;
    Value task = number / level_.team;
    Value segment = task / lines.stride % segments_;
    Value first_line = task / (lines.stride * segments_) * lines.stride;
    Value line = first_line + task % lines.stride;

    std::vector<Variable> carries;
    for (size_t i = 0; i < array_count_; ++i) {
      carries.emplace_back(Initial(block, i));
      if (level_.only_totals || segments_ == 1) continue;
      b.If(exists & Ne(segment, 0), [&] {
        Value before = OffsetIn(level_.Totals(), line, segment - 1);
        carries[i].Set((block.temporaries[level_.totals + i] + before).Load());
      });
    }
    Value first = segment * level_.segment_length + member;
    b.For(0, b.Constant(number.type(), level_.segment_length), level_.team, [&](Value strip) {
      Value position = first + strip;
      Value inside = exists & (position < lines.length);
      Value offset = OffsetIn(lines, line, level_.reverse ? lines.length - 1 - position : position);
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
      if (level_.only_totals) scanned = SelectEach(Eq(strip, 0), values, scanned);
      Values last = Shuffled(scanned, Partner::kAt, level_.team - 1);
      for (size_t i = 0; i < array_count_; ++i) {
        carries[i].Set(last[i]);
        if (!level_.only_totals) (Destination(block, i) + offset).Store(scanned[i], inside);
      }
    });
    for (size_t i = 0; level_.only_totals && i < array_count_; ++i) {
      Pointer total =
          block.temporaries[level_.totals + i] + OffsetIn(level_.Totals(), line, segment);
      Value carry = carries[i].Get();
      total.Store(carry, exists & Eq(member, 0));
    }
  }

 private:
  Values Combine(Values a, const Values& b) const {
    a.insert(a.end(), b.begin(), b.end());
    return EmitScalarComputation(a[0].emitter(), *scan_.combiner, a);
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
    return Switch(
        scan_.initial[i], [&](const Literal& literal) { return block.emitter.Constant(literal); },
        [&](const Input& input) { return block.operands[input.operand].Load(); });
  }

  Pointer Source(const ThreadBlock& block, size_t i) const {
    if (level_.first_temporary) return block.temporaries[*level_.first_temporary + i];
    return block.operands[scan_.arrays[i].operand];
  }

  Pointer Destination(const ThreadBlock& block, size_t i) const {
    return level_.first_temporary ? Source(block, i) : block.results[i];
  }

  const ScanBody& scan_;
  const ScanGrid& level_;
  size_t array_count_;
  int64_t segments_;
};

}  // namespace

void EmitScan(ThreadBlock& block, const ScanBody& scan, const ScanGrid& level) {
  ScanEmitter(scan, level).Emit(block);
}

}  // namespace xjitc::gpu
