#include "codegen/cpu/accumulator.h"

#include "codegen/emit/elementwise.h"
#include "ir/rewrite/ops.h"

namespace xjitc {
namespace {

// Whether each term of an argmax has a position that is no lower than those before it.
bool PositionsAscend(const Nest& nest, const Node& reduce) {
  const Node& initial = nest[reduce.inputs[1]];
  const Node& position = nest[reduce.inputs[3]];
  std::vector<int> terms = nest.List(nest.AxesOfKind(Axis::Kind::kReduced));
  return initial.kind == Node::Kind::kConstant && initial.number == 0 && terms.size() == 1 &&
         position.kind == Node::Kind::kIndex && position.index == nest.Coordinate(terms[0]) &&
         std::bit_width<uint64_t>(nest.axes[terms[0]].extent) < BitWidth(position.type);
}

}  // namespace

Accumulator::Accumulator(NestEvaluator& at, NodeId reduce, int lanes, Start start)
    : reduce_(reduce), lanes_(lanes) {
  const Node& node = at.nest()[reduce];
  for (Value value : at.Initial(reduce)) {
    if (start == Start::kEmpty && !node.combiner) {
      value = at.emitter().Constant(CombinerIdentity(node.opcode, value.type()));
    }
    values_.emplace_back(Splat(value, lanes));
  }
  // An argmax may count its initial values any number of times.
  if (start == Start::kEmpty && node.combiner && !node.extreme)
    is_empty_.emplace(at.emitter().Constant(kPred, 1));
}

void Accumulator::Add(NestEvaluator& at, bool across) const {
  Values terms = at.Contributions(reduce_);
  for (Value& term : terms) term = Extend(term, lanes_);
  Value active;
  if (across && at.lanes() < lanes_) active = at.emitter().FirstLanes(at.lanes(), lanes_);
  if (across && at.mask().valid()) {
    active = active.valid() ? active & Extend(at.mask(), lanes_) : at.mask();
  }
  const Node& node = at.nest()[reduce_];
  if (!node.extreme || !PositionsAscend(at.nest(), node))
    return Update(at.Accumulate(reduce_, Get()), terms, active);
  Value wins = Beats(*node.extreme, terms[0], values_[0].Get());
  Update(terms, terms, active.valid() ? active & wins : wins);
}

void Accumulator::Add(const NestEvaluator& at, const Values& terms, Value active) const {
  Update(at.Combine(reduce_, Get(), terms), terms, active);
}

void Accumulator::Update(const Values& after, const Values& terms, Value active) const {
  Values before = Get();
  for (size_t i = 0; i < values_.size(); ++i) {
    Value value = Splat(after[i], lanes_);
    if (is_empty_) value = Select(is_empty_->Get(), terms[i], value);
    values_[i].Set(active.valid() ? Select(active, value, before[i]) : value);
  }
  if (is_empty_) is_empty_->Set(0);
}

Values Accumulator::Get() const {
  Values values;
  for (const Variable& variable : values_) values.push_back(variable.Get());
  return values;
}

Values Accumulator::Fold(const NestEvaluator& at, int count, int kept) const {
  Values values = Get();
  Opcode opcode = at.nest()[reduce_].opcode;
  if (kept == 1 && values[0].type() == kPred && (opcode == kAnd || opcode == kOr))
    return {opcode == kAnd ? AllLanes(values[0]) : AnyLane(values[0])};
  if (!is_empty_) count = lanes_;  // The other lanes hold the identity.
  while (count > kept) {
    int half = CeilPowerOfTwo(count) / 2;
    Values low;
    Values high;
    for (Value value : values) {
      low.push_back(ExtractLanes(value, 0, half));
      high.push_back(ExtractLanes(value, half, half));
    }
    values = at.Combine(reduce_, low, high);
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = Splat(values[i], half);
      if (count == 2 * half) continue;
      values[i] = Select(at.emitter().FirstLanes(count - half, half), values[i], low[i]);
    }
    count = half;
  }
  return values;
}

Values Accumulator::FoldRows(const NestEvaluator& at, int rows, int width, int lanes) const {
  Values total;
  for (int row = 0; row < rows; ++row) {
    std::vector<int> picks(lanes);
    for (int i = 0; i < lanes; ++i) picks[i] = std::min(row * width + i, lanes_ - 1);
    Values run = Get();
    for (Value& value : run) value = Shuffle(value, picks);
    total = row == 0 ? run : at.Combine(reduce_, total, run);
  }
  return total;
}

}  // namespace xjitc
