#include "codegen/emit/nest_evaluator.h"

#include <algorithm>
#include <limits>

#include "codegen/emit/convert.h"
#include "codegen/emit/elementwise.h"
#include "codegen/emit/math/math.h"
#include "codegen/emit/shared_divisor.h"
#include "ir/kernel/signs.h"

namespace xjitc {
namespace {

using Kind = Node::Kind;

bool FitsIn32Bits(const IndexExpr& index) {
  constexpr int64_t kLimit = std::numeric_limits<int32_t>::max() / 2;
  return index.Range().Within(-kLimit, kLimit) &&
         std::ranges::all_of(index.terms(), [](const IndexExpr::Term& term) {
           return FitsIn32Bits(term.atom->numerator);
         });
}

Value PackWord(const Values& parts) {
  int bits = BitWidth(kU32) / static_cast<int>(parts.size());
  if (BitWidth(parts[0].type()) < bits) {
    int lanes = std::ranges::max(parts, {}, &Value::lanes).lanes();
    return Bitcast(Cast(WeaveLanes(parts, lanes), SignedType(bits)), kU32);
  }
  Value word = parts[0].emitter().Constant(kU32, 0);
  for (size_t i = 0; i < parts.size(); ++i)
    word = word | Cast(Bitcast(parts[i], UnsignedType(bits)), kU32) << i * bits;
  return word;
}

// An integer of any type as an index, saturated where it is too large for that.
Value AsIndexType(Value x) {
  if (x.type() == kU64) x = Min(x, std::numeric_limits<int64_t>::max());
  return Cast(x, kIndexType);
}

}  // namespace

NestEvaluator::NestEvaluator(Emitter& emitter, const Nest& nest, Pointers operands,
                             Pointers results)
    : emitter_(&emitter),
      nest_(&nest),
      operands_(std::move(operands)),
      results_(std::move(results)),
      coordinates_(nest.axes.size()),
      values_(nest.nodes.size()) {
  for (int64_t number : nest.word_operands) operands_.push_back(operands_[number].As(kU32));
}

void NestEvaluator::Bind(int axis, Value coordinate) {
  CHECK(!(bound_ & AxisBit(axis)));
  coordinates_[axis] = coordinate;
  bound_ |= AxisBit(axis);
}

void NestEvaluator::BindPoint(AxisSet axes, Value number) {
  std::vector<int> list = nest_->List(axes);
  Value rest = Cast(number, kU64);
  for (; list.size() > 1; list.pop_back()) {
    int64_t extent = nest_->axes[list.back()].extent;
    Value quotient = rest / extent;
    Bind(list.back(), Cast(rest - quotient * extent, kIndexType));
    rest = quotient;
  }
  if (!list.empty()) Bind(list[0], Cast(rest, kIndexType));
}

void NestEvaluator::BindLanes(int axis, Value first, int lanes, Value mask) {
  Bind(axis, first);
  vector_axis_ = row_axis_ = axis;
  lanes_ = lanes;
  mask_ = mask;
}

void NestEvaluator::BindAlignedLanes(int axis, Value first, int lanes) {
  BindLanes(axis, first, lanes);
  lanes_are_aligned_ = true;
}

void NestEvaluator::BindRows(int axis, int row_axis, int rows) {
  for (NodeId id : nest_->order) {
    if ((*nest_)[id].axes & AxisBit(axis)) values_[id.index] = {};
  }
  wide_loads_.clear();
  bound_ &= ~AxisBit(axis);
  int64_t count = rows * nest_->axes[axis].extent;
  int lanes = CeilPowerOfTwo(count);
  BindLanes(axis, emitter_->Index(0), lanes,
            count == lanes ? Value() : emitter_->FirstLanes(count, lanes));
  rows_ = rows;
  if (rows > 1) row_axis_ = row_axis;
}

void NestEvaluator::Provide(NodeId id, Value value) { values_[id.index] = value; }

Value NestEvaluator::Get(NodeId id) {
  if (!values_[id.index].valid()) values_[id.index] = Compute(id);
  return values_[id.index];
}

void NestEvaluator::Hoist(const std::vector<NodeId>& nodes) {
  for (NodeId id : nodes) {
    const Node& node = (*nest_)[id];
    if ((node.axes & ~bound_) || node.kind == Kind::kReduce) continue;
    bool ready =
        std::ranges::all_of(node.inputs, [&](NodeId in) { return values_[in.index].valid(); });
    node.index.ForEachVariable([&](int32_t variable) {
      if (variable < 0 && !values_[NodeOf(variable).index].valid()) ready = false;
    });
    if (ready) Get(id);
  }
}

Value NestEvaluator::AnyPasses(const Gate& gate) {
  Value condition = Get(gate.condition);
  return AnyLane(Frozen(gate.passes ? condition : ~condition));
}

// A GPU takes several instructions for arithmetic on 64 bits. The constant stays apart, so that it
// can be a part of the access.
Value NestEvaluator::Offset(const IndexExpr& index) {
  if (!emitter_->target().is_gpu()) return Evaluate(index, kIndexType, false);
  IndexExpr varying = index - index.constant();
  if (!FitsIn32Bits(varying)) return Evaluate(index, kIndexType, false);
  return Cast(Evaluate(varying, kS32, false), kIndexType) + index.constant();
}

Value NestEvaluator::PerLane(const IndexExpr& index) {
  if (!Varies(nest_->AxesOf(index))) return Offset(index);
  return Evaluate(index, FitsIn32Bits(index) ? kS32 : kIndexType, true);
}

Value NestEvaluator::AsNumber(const IndexExpr& index) {
  bool is_narrow = emitter_->target().is_gpu() && FitsIn32Bits(index);
  return is_narrow ? Evaluate(index, kS32, true) : PerLane(index);
}

Value NestEvaluator::LaneCoordinates(int axis, ElementType type) const {
  if (rows_ == 1) return emitter_->LaneNumbers(type, lanes_);
  Value lane = emitter_->LaneNumbers(kU32, lanes_);
  int64_t width = nest_->axes[vector_axis_].extent;
  return Cast(axis == row_axis_ ? lane / width : lane % width, type);
}

Value NestEvaluator::Evaluate(const IndexExpr& index, ElementType type, bool per_lane) {
  Values scalars;
  Values vectors;
  for (const auto& [atom, coefficient] : index.terms()) {
    Value value;
    if (!atom->is_variable()) {
      Value numerator = Evaluate(atom->numerator, type, per_lane);
      value = Cast(Cast(numerator, UnsignedType(BitWidth(type))) / atom->divisor, type);
    } else if (atom->variable < 0) {
      value = Cast(Get(NodeOf(atom->variable)), type);
    } else {
      CHECK(bound_ & AxisBit(atom->variable));
      value = Cast(coordinates_[atom->variable], type);
      if (per_lane && Varies(AxisBit(atom->variable))) {
        vectors.push_back(LaneCoordinates(atom->variable, type) * coefficient);
      }
    }
    (value.lanes() > 1 ? vectors : scalars)
        .push_back(coefficient == 1 ? value : value * coefficient);
  }
  // The constant comes after the variables, so that neighbouring addresses share the rest.
  if (index.constant() != 0 || index.is_constant()) {
    scalars.push_back(emitter_->Constant(type, index.constant()));
  }
  scalars.insert(scalars.end(), vectors.begin(), vectors.end());
  Value sum = scalars[0];
  for (size_t i = 1; i < scalars.size(); ++i) sum = sum + scalars[i];
  return sum;
}

Value NestEvaluator::Compute(NodeId id) {
  const Node& node = (*nest_)[id];
  switch (node.kind) {
    case Kind::kConstant: {
      Literal scalar(Shape::Array(node.type));
      scalar.SetBits(0, node.number);
      return emitter_->Constant(scalar);
    }
    case Kind::kIndex: {
      Value index = AsNumber(node.index);
      return node.type == kPred ? Ne(index, 0) : Cast(index, node.type);
    }
    case Kind::kInRange: {
      Value index = AsNumber(node.index);
      int64_t max = std::min(node.number, node.index.Range().max);
      return Cast(index, UnsignedType(BitWidth(index.type()))) <= max;
    }
    case Kind::kLoad:
      return Load(operands_[node.number], node.index,
                  node.inputs.empty() ? NodeId() : node.inputs[0],
                  nest_->operand_sizes[node.number]);
    case Kind::kClamp: {
      Value start = Get(node.inputs[0]);
      if (BitWidth(start.type()) > 32 || node.number > std::numeric_limits<int32_t>::max())
        return Min(Max(AsIndexType(start), 0), node.number);
      if (IsSigned(start.type())) return Min(Max(Cast(start, kS32), 0), node.number);
      return Cast(Min(Cast(start, kU32), node.number), kS32);
    }
    case Kind::kFits:
      return Cast(AsIndexType(Get(node.inputs[0])), kU64) <= node.number;
    case Kind::kOp: {
      if (node.opcode == kSelect) {
        Value condition = Get(node.inputs[0]);
        Value on_true = ArmOf(id, 1);
        return Select(condition, on_true, ArmOf(id, 2));
      }
      const Node& first = (*nest_)[node.inputs[0]];
      if (node.opcode == kConvert && first.kind == Kind::kField && IsInteger(first.type)) {
        return Convert(WideField(first), node.type);
      }
      Values inputs;
      for (NodeId input : node.inputs) inputs.push_back(Get(input));
      if (node.opcode == kExp) return Exponential(id, inputs[0]);
      if (node.HasFixedExponent()) return PowOfFixedExponent(inputs[0], inputs[1]);
      if (node.opcode == kLog1p && first.IsOp(kExp) && IsNeverPositive(*nest_, first.inputs[0]))
        return Log1pOfFraction(inputs[0]);
      if (node.opcode == kDivide && inputs[1].lanes() == 1 &&
          PaysToShareDivisor(*nest_, node, vector_axis_, inputs[0]))
        return DivideByShared(inputs[0], inputs[1]);
      return node.instruction ? EmitElementwise(*node.instruction, inputs)
                              : EmitElementwise(node.opcode, inputs);
    }
    case Kind::kMulAdd: {
      Values inputs;
      for (NodeId input : node.inputs) inputs.push_back(Get(input));
      return MulAdd(inputs[0], inputs[1], inputs[2]);
    }
    case Kind::kPack: {
      Values parts;
      for (NodeId input : node.inputs) parts.push_back(Get(input));
      return PackWord(parts);
    }
    case Kind::kField:
      return Bitcast(Cast(WideField(node), kU8) & ((1 << BitWidth(node.type)) - 1), node.type);
    case Kind::kReduce:
    case Kind::kReduced:
      break;
  }
  Bug("a reduction is used before its loop has run");
}

Value NestEvaluator::Exponential(NodeId id, Value x) {
  bool is_bounded = IsNeverPositive(*nest_, (*nest_)[id].inputs[0]);
  auto exp = [&] { return is_bounded ? ExpOfNonPositive(x) : Exp(x); };
  if (std::ranges::count(nest_->lazy_exponentials, id) == 0) return exp();
  // Below these, not even a subnormal is left.
  Value is_zero = x < (x.type() == kF64 ? -750 : -105);
  Variable result(emitter_->Constant(x.type(), 0, x.lanes()));
  emitter_->If(AnyLane(Frozen(~is_zero)), [&] { result.Set(exp()); });
  return result.Get();
}

Value NestEvaluator::ArmOf(NodeId select, int input) {
  const std::vector<NodeId>& inputs = (*nest_)[select].inputs;
  NodeId id = inputs[input];
  auto lazy = std::ranges::find_if(nest_->lazy_arms, [&](const LazyArm& arm) {
    return arm.select == select && arm.input == input;
  });
  if (lazy == nest_->lazy_arms.end() || values_[id.index].valid()) return Get(id);
  for (NodeId shared : lazy->shared) Get(shared);
  int lanes = Varies((*nest_)[id].axes) ? lanes_ : 1;
  Variable value(Splat(emitter_->Constant(Literal(Shape::Array((*nest_)[id].type))), lanes));
  emitter_->If(AnyPasses({inputs[0], input == 1}),
               [&] { value.Set(Splat(NestEvaluator(*this).Get(id), lanes)); });
  return value.Get();
}

Value NestEvaluator::WideField(const Node& field) {
  int bits = BitWidth(field.type);
  Value word = Get(field.inputs[0]);
  Value on_top = word << (32 - bits - Cast(PerLane(field.index), kU32) * bits);
  if (IsInteger(field.type) && IsSigned(field.type)) return Bitcast(on_top, kS32) >> (32 - bits);
  return Bitcast(on_top >> (32 - bits), kS32);
}

Values NestEvaluator::Initial(NodeId reduce) {
  const std::vector<NodeId>& inputs = (*nest_)[reduce].inputs;
  Values values;
  for (size_t i = 0; i < inputs.size() / 2; ++i) values.push_back(Get(inputs[i]));
  return values;
}

Values NestEvaluator::Contributions(NodeId reduce) {
  const std::vector<NodeId>& inputs = (*nest_)[reduce].inputs;
  Values values;
  for (size_t i = inputs.size() / 2; i < inputs.size(); ++i) values.push_back(Get(inputs[i]));
  return values;
}

Values NestEvaluator::Combine(NodeId reduce, Values a, const Values& b) const {
  const Node& node = (*nest_)[reduce];
  if (node.extreme) {
    Value wins_tie = ~Beats(*node.extreme, b[0], a[0]);
    wins_tie = wins_tie & (a[1] < b[1]);
    Value wins = Beats(*node.extreme, a[0], b[0]) | wins_tie;
    return {Select(wins, a[0], b[0]), Select(wins, a[1], b[1])};
  }
  a.insert(a.end(), b.begin(), b.end());
  if (node.combiner) return EmitScalarComputation(*emitter_, *node.combiner, a);
  return {EmitElementwise(node.opcode, a)};
}

Values NestEvaluator::Accumulate(NodeId reduce, const Values& partial) {
  auto get = [&](NodeId id) { return Extend(Get(id), partial[0].lanes()); };
  const Node& node = (*nest_)[reduce];
  const Node& last = (*nest_)[node.inputs.back()];
  if (node.opcode == kAdd && last.kind == Kind::kOp && last.opcode == kMultiply &&
      IsFloat(last.type)) {
    Value left = get(last.inputs[0]);
    return {MulAdd(left, get(last.inputs[1]), partial[0])};
  }
  Values terms;
  for (size_t i = partial.size(); i < node.inputs.size(); ++i) terms.push_back(get(node.inputs[i]));
  return Combine(reduce, partial, terms);
}

void NestEvaluator::ProvideReduced(NodeId reduce, const Values& results) {
  for (NodeId id : nest_->NodesOfKind(Kind::kReduced)) {
    if ((*nest_)[id].inputs[0] == reduce) Provide(id, results[(*nest_)[id].number]);
  }
}

}  // namespace xjitc
