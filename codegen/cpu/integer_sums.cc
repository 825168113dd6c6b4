#include "codegen/cpu/integer_sums.h"

#include "codegen/cpu/live_box.h"
#include "codegen/cpu/loop_walker.h"
#include "codegen/emit/convert.h"
#include "codegen/emit/dot_words.h"

namespace xjitc {
namespace {

using Method = IntegerSums::Method;

// A word with `field` in each of its fields of `bits`.
int64_t Repeated(uint32_t field, int bits) { return field * (UINT32_MAX / ((1U << bits) - 1)); }

Value SumOfLanes(Value x) {
  Emitter& emitter = x.emitter();
  return {emitter, emitter.Call("llvm.vector.reduce.add", emitter.TypeOf(x.type()), {x.raw()}),
          x.type()};
}

}  // namespace

IntegerSummer::IntegerSummer(CpuKernel& kernel, const PanelProduct& product)
    : product_(product),
      nest_(product.nest),
      sums_(*product.integers),
      type_(nest_[product.contraction.reduced].type),
      word_axis_(nest_.axis_count() - 2),
      group_axes_(nest_.AxesOfKind(Axis::Kind::kReduced) & (AxisBit(word_axis_) - 1)),
      terms_per_word_(static_cast<int>(nest_.axes.back().extent)),
      part_count_(terms_per_word_ / (sums_.method == Method::kPairs ? 2 : 4)),
      runs_per_group_(nest_.axes[word_axis_].extent / product.unroll),
      record_words_(product.unroll * part_count_ + 3),
      row_words_(nest_.PointCount(group_axes_) * runs_per_group_ * record_words_) {
  records_ = kernel.AddTemporary(Shape::Array(kU32, {sums_.rows.items, row_words_}));
  kernel.AddStep(sums_.rows.tasks, [&](CpuTask& task) {
    NestEvaluator start = OpenNest(task, nest_);
    LiveBox live(start);
    ForEachItem(task, sums_.rows.tasks, live.Count(product.contraction.rows), [&](Value row) {
      NestEvaluator at = start;
      live.BindPoint(at, product.contraction.rows, row);
      LayOutRow(task, at, row);
    });
  });
}

IntegerSummer::Record IntegerSummer::Locate(const CpuTask& task, Value row, Value run) const {
  Pointer words = task.temporaries[records_] + row * row_words_ + run * record_words_;
  Pointer rest = words + (record_words_ - 3);
  return {words, rest.As(kS32), (rest + 1).As(type_), (rest + 2).As(type_)};
}

void IntegerSummer::LayOutRow(CpuTask& task, NestEvaluator at_row, Value row) const {
  Emitter& emitter = task.emitter;
  std::vector<int> order;
  for (int word = 0; word < product_.unroll; ++word) {
    for (int part = 0; part < part_count_; ++part) {
      for (int term = part; term < terms_per_word_; term += part_count_)
        order.push_back(word * terms_per_word_ + term);
    }
  }
  emitter.For(row_words_ / record_words_, [&](Value run) {
    auto [group, within] = Divide(run, emitter.Index(runs_per_group_));
    NestEvaluator at = at_row;
    at.BindPoint(group_axes_, group);
    at.Bind(word_axis_, within * product_.unroll);
    at.Bind(word_axis_ + 1, emitter.Index(0));
    const Node& load = nest_[sums_.left.integer];
    Value terms =
        (at.operand(load.number) + at.Offset(load.index)).Load(static_cast<int>(order.size()));
    Record record = Locate(task, row, run);
    ElementType type = sums_.method == Method::kPairs ? kS16 : kS8;
    record.words.As(type).Store(Cast(Shuffle(terms, order), type));
    if (sums_.left.scale.valid()) record.scale.Store(at.Get(sums_.left.scale));
    if (sums_.bias == 0 && !sums_.right.zero.valid()) return;
    Value sum = SumOfLanes(Cast(terms, kS32));
    record.offset.Store(sum * -sums_.bias);
    record.sum.Store(Cast(sum, type_));
  });
}

Values IntegerSummer::Parts(Value word) const {
  ElementType type = nest_[sums_.right.integer].type;
  int bits = BitWidth(type);
  if (sums_.method == Method::kPairs) {
    Value pairs = Bitcast(word, IsSigned(type) ? kS16 : kU16);
    Value low = pairs << 8 >> 8;
    return {low, pairs >> 8};
  }
  if (sums_.bias != 0) word = word ^ Repeated(1U << (bits - 1), bits);
  Values parts;
  for (int part = 0; part < part_count_; ++part)
    parts.push_back(word >> part * bits & Repeated((1U << bits) - 1, 8));
  return parts;
}

Values IntegerSummer::SumRun(const CpuTask& task, const PanelTile& tile, Value row, Value run,
                             Value first_word) const {
  Emitter& emitter = task.emitter;
  const Node& load = nest_[product_.streamed_load];
  int lanes = product_.lanes;
  size_t vectors = tile.vectors.size();
  bool is_short = sums_.method == Method::kShortSums;
  auto offset_of = [&](size_t i) {
    return sums_.bias == 0 ? emitter.Constant(kS32, 0, lanes)
                           : Splat(Locate(task, row + i / vectors, run).offset.Load(), lanes);
  };
  std::vector<Variable> sums;
  for (size_t i = 0; i < tile.rows.size() * vectors; ++i) {
    sums.emplace_back(is_short ? emitter.Constant(kS16, 0, 2 * lanes) : offset_of(i));
  }
  auto add_word = [&](Value word) {
    std::vector<Values> parts;
    for (NestEvaluator at : tile.vectors) {
      at.Bind(word_axis_, first_word + word);
      at.Bind(word_axis_ + 1, emitter.Index(0));
      parts.push_back(
          Parts((at.operand(load.number) + at.Offset(load.index)).As(kU32).Load(lanes)));
    }
    for (int part = 0; part < part_count_; ++part) {
      for (size_t i = 0; i < sums.size(); ++i) {
        Pointer words = Locate(task, row + i / vectors, run).words;
        Value left = Splat((words + word * part_count_ + part).Load(), lanes);
        Value right = parts[i % vectors][part];
        Value sum = sums[i].Get();
        if (sums_.method == Method::kBytes) {
          sums[i].Set(AddWordProducts(sum, right, left));
        } else {
          sums[i].Set(
              sum + (is_short ? MultiplyBytePairs(right, left) : MultiplyShortPairs(right, left)));
        }
      }
    }
  };
  // Written out, the sums of several rows would be reordered until they no longer fit the
  // registers.
  if (tile.rows.size() > 1) {
    emitter.For(product_.unroll, add_word);
  } else {
    for (int word = 0; word < product_.unroll; ++word) add_word(emitter.Index(word));
  }
  Values results;
  for (size_t i = 0; i < sums.size(); ++i) {
    Value sum = sums[i].Get();
    results.push_back(is_short ? MultiplyShortPairs(sum, emitter.Constant(kS16, 1, 2 * lanes)) +
                                     offset_of(i)
                               : sum);
  }
  return results;
}

Values IntegerSummer::Sum(const CpuTask& task, PanelTile start, Value row) const {
  Emitter& emitter = task.emitter;
  size_t vectors = start.vectors.size();
  std::vector<Variable> totals;
  for (size_t i = 0; i < start.rows.size() * vectors; ++i)
    totals.emplace_back(emitter.Constant(type_, 0, product_.lanes));
  emitter.For(nest_.PointCount(group_axes_), [&](Value group) {
    PanelTile tile = start;
    for (NestEvaluator& at : tile.vectors) at.BindPoint(group_axes_, group);
    emitter.For(runs_per_group_, [&](Value within) {
      Value run = group * runs_per_group_ + within;
      Value first_word = within * product_.unroll;
      tile.At(word_axis_, first_word)
          .Prefetch(int64_t{ByteWidth(kU32)} * product_.unroll *
                    nest_.axes[product_.lane_axis].extent);
      Values sums = SumRun(task, tile, row, run, first_word);
      std::vector<NestEvaluator> columns = tile.vectors;
      for (size_t i = 0; i < sums.size(); ++i) {
        Record record = Locate(task, row + i / vectors, run);
        NestEvaluator& at = columns[i % vectors];
        Value sum = Cast(sums[i], type_);
        if (sums_.right.zero.valid())
          sum = sum - Convert(at.Get(sums_.right.zero), type_) * record.sum.Load();
        if (sums_.left.scale.valid()) sum = sum * record.scale.Load();
        Value total = totals[i].Get();
        if (!sums_.right.scale.valid()) {
          totals[i].Set(total + sum);
        } else {
          Value scale = at.Get(sums_.right.scale);
          totals[i].Set(IsFloat(type_) ? MulAdd(sum, scale, total) : sum * scale + total);
        }
      }
    });
  });
  Values values;
  for (const Variable& total : totals) values.push_back(total.Get());
  return values;
}

}  // namespace xjitc
