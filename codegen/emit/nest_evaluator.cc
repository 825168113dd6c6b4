#include "codegen/emit/nest_evaluator.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "codegen/emit/convert.h"
#include "codegen/emit/elementwise.h"
#include "codegen/emit/shared_divisor.h"
#include "codegen/emit/x86.h"

namespace xjitc {
namespace {

using Kind = Node::Kind;

// picks[i] = pick(i), for a shuffle.
std::vector<int> Picks(int count, absl::FunctionRef<int(int)> pick) {
  std::vector<int> picks(count);
  for (int i = 0; i < count; ++i) picks[i] = pick(i);
  return picks;
}

// Each lane of `mask`, `count` times over.
Value RepeatLanes(Value mask, int count) {
  if (!mask.valid()) return mask;
  return Shuffle(mask, Picks(mask.lanes() * count, [&](int i) { return i / count; }));
}

bool FitsIn32Bits(const IndexExpr& index) {
  constexpr int64_t kLimit = std::numeric_limits<int32_t>::max() / 2;
  return index.Range().Within(-kLimit, kLimit) &&
         std::ranges::all_of(index.terms(), [](const IndexExpr::Term& term) {
           return FitsIn32Bits(term.atom->numerator);
         });
}

// Lane 0 of each part, then lane 1 of each, and so on.
Value Weave(Values parts, int lanes) {
  int count = static_cast<int>(parts.size());
  for (Value& part : parts) part = Splat(part, lanes);
  return Shuffle(ConcatenateLanes(parts),
                 Picks(lanes * count, [&](int i) { return i % count * lanes + i / count; }));
}

Value PackWord(const Values& parts) {
  int bits = BitWidth(kU32) / static_cast<int>(parts.size());
  if (BitWidth(parts[0].type()) < bits) {
    int lanes = std::ranges::max(parts, {}, &Value::lanes).lanes();
    return Bitcast(Cast(Weave(parts, lanes), SignedType(bits)), kU32);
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
  vector_axis_ = axis;
  lanes_ = lanes;
  mask_ = mask;
}

void NestEvaluator::BindAlignedLanes(int axis, Value first, int lanes) {
  BindLanes(axis, first, lanes);
  lanes_are_aligned_ = true;
}

void NestEvaluator::Provide(NodeId id, Value value) { values_[id.index] = value; }

Value NestEvaluator::Get(NodeId id) {
  if (!values_[id.index].valid()) values_[id.index] = Compute((*nest_)[id]);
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

Value NestEvaluator::Offset(const IndexExpr& index) { return Evaluate(index, kIndexType, false); }

Value NestEvaluator::PerLane(const IndexExpr& index) {
  if (!Varies(nest_->AxesOf(index))) return Offset(index);
  return Evaluate(index, FitsIn32Bits(index) ? kS32 : kIndexType, true);
}

Pointer NestEvaluator::At(Pointer array, const IndexExpr& address) {
  Pointer element = array + Offset(address);
  if (!lanes_are_aligned_) return element;
  int64_t grain = address.constant();
  for (const auto& [atom, coefficient] : address.terms()) {
    bool is_vector_axis = atom->is_variable() && atom->variable == vector_axis_;
    grain = std::gcd(grain, coefficient * (is_vector_axis ? lanes_ : 1));
  }
  return element.Aligned(std::gcd(grain * ByteWidth(array.type()), array.alignment()));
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
        vectors.push_back(emitter_->LaneNumbers(type, lanes_) * coefficient);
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

Value NestEvaluator::Compute(const Node& node) {
  switch (node.kind) {
    case Kind::kConstant: {
      Literal scalar(Shape::Array(node.type));
      scalar.SetBits(0, node.number);
      return emitter_->Constant(scalar);
    }
    case Kind::kIndex: {
      Value index = PerLane(node.index);
      return node.type == kPred ? Ne(index, 0) : Cast(index, node.type);
    }
    case Kind::kInRange: {
      Value index = PerLane(node.index);
      int64_t max = std::min(node.number, node.index.Range().max);
      return Cast(index, UnsignedType(BitWidth(index.type()))) <= max;
    }
    case Kind::kLoad:
      return Load(operands_[node.number], node.index,
                  node.inputs.empty() ? NodeId() : node.inputs[0],
                  nest_->operand_sizes[node.number]);
    case Kind::kClamp: {
      Value start = Get(node.inputs[0]);
      bool stays_narrow =
          start.type() == kS32 && node.number <= std::numeric_limits<int32_t>::max();
      return Min(Max(stays_narrow ? start : AsIndexType(start), 0), node.number);
    }
    case Kind::kFits:
      return Cast(AsIndexType(Get(node.inputs[0])), kU64) <= node.number;
    case Kind::kOp: {
      const Node& first = (*nest_)[node.inputs[0]];
      if (node.opcode == kConvert && first.kind == Kind::kField && IsInteger(first.type)) {
        return Convert(WideField(first), node.type);
      }
      Values inputs;
      for (NodeId input : node.inputs) inputs.push_back(Get(input));
      if (node.opcode == kSelect) return Select(inputs[0], inputs[1], inputs[2]);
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

Value NestEvaluator::WideField(const Node& field) {
  int bits = BitWidth(field.type);
  Value word = Get(field.inputs[0]);
  Value on_top = word << (32 - bits - Cast(PerLane(field.index), kU32) * bits);
  if (IsInteger(field.type) && IsSigned(field.type)) return Bitcast(on_top, kS32) >> (32 - bits);
  return Bitcast(on_top >> (32 - bits), kS32);
}

std::optional<int64_t> NestEvaluator::LaneStride(const IndexExpr& index) const {
  return lanes_ == 1 ? 0 : nest_->Stride(index, vector_axis_);
}

Value NestEvaluator::MaskOf(NodeId guard, bool varies) {
  Value mask = varies || lanes_ == 1 ? mask_ : Value();
  if (!guard.valid()) return mask;
  Value condition = Get(guard);
  return mask.valid() ? mask & condition : condition;
}

Value NestEvaluator::Load(Pointer array, const IndexExpr& address, NodeId guard,
                          int64_t array_size) {
  std::optional<int64_t> stride = LaneStride(address);
  if (stride == 0) {
    if (in_registers_ && array_size > 0 && array_size <= kMaxRegisterArray && !guard.valid()) {
      Value offset = Offset(address);
      if (!offset.AsConstant())
        return ExtractLane(array.Load(static_cast<int>(array_size)), offset);
    }
    if (!guard.valid() || !Varies((*nest_)[guard].axes)) {
      return (array + Offset(address)).Load(1, MaskOf(guard, false));
    }
    Value mask = MaskOf(guard, true);
    Value zero = emitter_->Constant(Literal(Shape::Array(array.type())));
    return Select(mask, (array + Offset(address)).Load(1, AnyLane(mask)), zero);
  }
  bool is_gpu = emitter_->target().is_gpu();
  bool shuffles = stride && IsShuffledStride(*stride) && !is_gpu && !guard.valid() &&
                  (!IsTransposedStride(*stride) || std::has_single_bit<unsigned>(lanes_));
  bool interleaves = stride <= kMaxInterleave && (!guard.valid() || !is_gpu);
  if (stride > 1 && (interleaves || shuffles))
    return LoadInterleaved(array, address, guard, static_cast<int>(*stride), array_size);
  Value mask = MaskOf(guard, true);
  if (stride == 1) return LoadRun(array, address, lanes_, mask, array_size);
  if (stride == -1) {
    return ReverseLanes(
        LoadRun(array, address - (lanes_ - 1), lanes_, ReverseLanes(mask), array_size));
  }
  if (shuffles && !mask.valid()) {
    int step = static_cast<int>(-*stride);
    int last = step * (lanes_ - 1);
    Value wide = At(array, address - last).Load(last + 1);
    return Shuffle(wide, Picks(lanes_, [&](int i) { return last - i * step; }));
  }
  std::optional<Value> found = LoadFromTable(array, address, array_size);
  if (!found) return array.Gather(PerLane(address), mask);
  if (!mask.valid()) return *found;
  return Select(mask, *found, emitter_->Constant(Literal(Shape::Array(array.type()))));
}

// A machine without masked loads reads all lanes, wherever that stays inside the array.
Value NestEvaluator::LoadRun(Pointer array, const IndexExpr& address, int lanes, Value mask,
                             int64_t array_size) {
  Pointer first = At(array, address);
  if (!first.EmulatesLoad(mask) || array_size < lanes || !HasWholeArrays())
    return first.Load(lanes, mask);
  Value zero = emitter_->Constant(Literal(Shape::Array(array.type())));
  Variable run(Splat(zero, lanes));
  emitter_->If(
      Cast(Offset(address), kU64) <= array_size - lanes,
      [&] { run.Set(Select(mask, first.Load(lanes), zero)); },
      [&] { run.Set(first.Load(lanes, mask)); });
  return run.Get();
}

// The table is all that the lanes could pick: a small array, or one short row of a larger one.
std::optional<Value> NestEvaluator::LoadFromTable(Pointer array, const IndexExpr& address,
                                                  int64_t array_size) {
  if (lanes_ <= 2) return std::nullopt;
  Interval whole = address.Range();
  IndexExpr pick = nest_->PartAlong(address, vector_axis_);
  IndexExpr first = address - pick + pick.Range().min;
  int64_t count = pick.Range().max - pick.Range().min + 1;
  // A remainder ties the pick to the other axes, so that neither part alone stays in the array.
  bool is_row = whole.Within(0, array_size - 1);
  pick.ForEachVariable([&](int32_t variable) {
    is_row &= variable < 0 ? Varies((*nest_)[NodeOf(variable)].axes) : variable == vector_axis_;
  });
  if (!is_row) {
    if (!HasWholeArrays()) return std::nullopt;
    first = std::max<int64_t>(whole.min, 0);
    count = std::min(whole.max + 1, array_size) - first.constant();
  }
  if (count <= 0 || !FitsRegisters(array, count)) return std::nullopt;
  return LookUp(array + Offset(first), static_cast<int>(count), PerLane(address - first));
}

Value NestEvaluator::LoadInterleaved(Pointer array, const IndexExpr& address, NodeId guard,
                                     int stride, int64_t array_size) {
  int phase = static_cast<int>(address.constant() - FloorDiv(address.constant(), stride) * stride);
  Value mask = MaskOf(guard, true);
  mask = RepeatLanes(mask.valid() ? Splat(mask, lanes_) : mask, stride);
  // Whole groups can serve the loads of the other phases too, unless one would leave the array.
  bool whole_groups = !guard.valid() && (address - phase).Range().Within(0, array_size - stride);
  if (!whole_groups) {
    phase = 0;
    Value firsts = Eq(emitter_->LaneNumbers(kU32, lanes_ * stride) % stride, 0);
    mask = mask.valid() ? mask & firsts : firsts;
  }
  Values unshared;
  Values& phases = whole_groups ? wide_loads_[{array.raw(), stride, address - phase}] : unshared;
  if (!phases.empty()) return phases[phase];
  Value wide = LoadRun(array, address - phase, lanes_ * stride, mask, array_size);
  bool transposes = IsTransposedStride(stride);
  for (int i = 0; i < (transposes ? lanes_ : stride); ++i) {
    phases.push_back(transposes
                         ? ExtractLanes(wide, i * stride, stride)
                         : Shuffle(wide, Picks(lanes_, [&](int k) { return k * stride + i; })));
  }
  if (transposes) phases = TransposeLanes(phases);
  return phases[phase];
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

void NestEvaluator::StoreAll(bool inner) {
  std::vector<Store> stores = nest_->stores;
  std::erase_if(stores, [&](const Store& store) { return store.inner != inner; });
  Values values;
  for (const Store& store : stores) {
    values.push_back(Get(store.value));
    store.address.ForEachVariable([&](int32_t variable) {
      if (variable < 0) Get(NodeOf(variable));
    });
  }
  if (nest_->scatter_combiner && !stores.empty()) {
    for (size_t i = 0; i < stores.size(); ++i) {
      const Store& store = stores[i];
      values.insert(values.begin() + i,
                    Load(results_[store.result], store.address, store.guard, 0));
    }
    values = EmitScalarComputation(*emitter_, *nest_->scatter_combiner, values);
  }
  for (size_t i = 0; i < stores.size(); ++i) {
    if (!StoreInterleaved(stores[i])) StoreOne(stores[i], values[i]);
  }
}

void NestEvaluator::StoreOne(const Store& store, Value value) {
  const Pointer& array = results_[store.result];
  std::optional<int64_t> stride = LaneStride(store.address);
  Value mask = MaskOf(store.guard, stride != 0);
  if (stride == 0) return (array + Offset(store.address)).Store(value, mask);
  if (stride == 1) return At(array, store.address).Store(Splat(value, lanes_), mask);
  array.Scatter(PerLane(store.address), Splat(value, lanes_), mask);
}

// If `store` is one of a group that fills the gaps of its stride, the first of them writes for all.
bool NestEvaluator::StoreInterleaved(const Store& store) {
  int64_t stride = LaneStride(store.address).value_or(0);
  if (stride < 2 || stride > std::ssize(nest_->stores) || nest_->scatter_combiner) return false;
  std::map<int64_t, NodeId> neighbours;  // By distance.
  for (const Store& other : nest_->stores) {
    IndexExpr distance = other.address - store.address;
    if (other.result == store.result && distance.is_constant() &&
        std::abs(distance.constant()) < stride) {
      neighbours[distance.constant()] = other.value;
    }
  }
  int64_t first = neighbours.begin()->first;
  if (std::ssize(neighbours) != stride || neighbours.rbegin()->first - first != stride - 1)
    return false;
  if (first != 0) return true;
  Values parts;
  for (auto [distance, value] : neighbours) parts.push_back(Get(value));
  At(results_[store.result], store.address)
      .Store(Weave(parts, lanes_), RepeatLanes(mask_, static_cast<int>(stride)));
  return true;
}

}  // namespace xjitc
