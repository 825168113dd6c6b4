#include "ir/rewrite/ops.h"

#include <algorithm>
#include <limits>

#include "ir/hlo/float_format.h"

namespace xjitc {
namespace {

constexpr char kAllocateBuffer[] = "AllocateBuffer";

// The operands as tensors of one size. Numbers take the type of the first tensor.
Tensors Align(std::initializer_list<TensorOrNumber> operands, const Dims& at_least = {}) {
  const Tensor* first = nullptr;
  Dims dims = at_least;
  for (const TensorOrNumber& operand : operands) {
    const Tensor* tensor = operand.tensor();
    if (first == nullptr) first = tensor;
    if (tensor != nullptr && dims.empty()) dims = tensor->dims();
  }
  CHECK(first != nullptr);
  Tensors aligned;
  for (const TensorOrNumber& operand : operands) {
    Tensor tensor = operand.ToTensor(first->builder(), first->type());
    aligned.push_back(tensor.rank() == 0 ? Broadcast(tensor, dims) : tensor);
  }
  return aligned;
}

// `start` for one dimension, and zero for the others.
Tensors StartsInDim(Tensor x, int64_t dimension, Tensor start) {
  Tensors starts(x.rank(), Scalar(x.builder(), start.type(), 0));
  starts[dimension] = start;
  return starts;
}

// The least value of `type`, or the greatest.
Literal Extreme(ElementType type, bool least) {
  if (IsFloat(type)) {
    const FloatFormat& format = FormatOf(type);
    double greatest = format.has_infinity() ? kInfinity : format.largest();
    if (!least) return Literal::FromDouble(type, greatest);
    return Literal::FromDouble(type, format.has_sign() ? -greatest : FloatFromBits(type, 0));
  }
  uint64_t lowest = IsSigned(type) ? uint64_t{1} << (BitWidth(type) - 1) : 0;
  return Literal::FromInteger(type, static_cast<int64_t>(least ? lowest : ~lowest));
}

}  // namespace

Tensor TensorOrNumber::ToTensor(Builder& builder, ElementType type) const {
  if (const Tensor* known = tensor()) return *known;
  if (const auto* integer = std::get_if<int64_t>(&value_)) {
    return Constant(builder, Literal::FromInteger(type, *integer));
  }
  return Constant(builder, Literal::FromDouble(type, std::get<double>(value_)));
}

Tensor Constant(Builder& builder, Literal literal) {
  Shape shape = literal.shape();
  return builder.Add(
      {.opcode = kConstant, .shape = std::move(shape), .attrs = ConstantAttrs{std::move(literal)}});
}

Tensor Full(Builder& builder, ElementType type, const Dims& dims, TensorOrNumber value) {
  return Broadcast(value.ToTensor(builder, type), dims);
}

Tensor FullLike(Tensor like, TensorOrNumber value) {
  return Full(like.builder(), like.type(), like.dims(), value);
}

Tensor Scalar(Builder& builder, ElementType type, TensorOrNumber value) {
  return value.ToTensor(builder, type);
}

Tensor Iota(Builder& builder, ElementType type, Dims dims, int64_t dimension) {
  return builder.Op(kIota, {}, IotaAttrs{dimension}, Shape::Array(type, std::move(dims)));
}

Tensor Uninitialized(Builder& builder, Shape shape) {
  return builder.Op(kCustomCall, {}, CustomCallAttrs{.target = kAllocateBuffer}, std::move(shape));
}

bool IsUninitialized(const Instruction& instruction) {
  return instruction.opcode == kCustomCall &&
         instruction.as<CustomCallAttrs>().target == kAllocateBuffer;
}

Tensor Unary(Opcode opcode, Tensor x) { return x.builder().Op(opcode, {x}); }

Tensor Binary(Opcode opcode, TensorOrNumber a, TensorOrNumber b) {
  Tensors operands = Align({a, b});
  return operands[0].builder().Op(opcode, operands);
}

Tensor Fma(Tensor a, Tensor b, Tensor c) { return a.builder().Op(kFma, Align({a, b, c})); }

Tensor Compare(Direction direction, TensorOrNumber a, TensorOrNumber b, CompareType type) {
  Tensors operands = Align({a, b});
  return operands[0].builder().Op(kCompare, operands, CompareAttrs{direction, type});
}

Tensor Select(Tensor condition, TensorOrNumber on_true, TensorOrNumber on_false) {
  Tensors values = Align({on_true, on_false}, condition.dims());
  if (condition.rank() == 0) condition = Broadcast(condition, values[0].dims());
  return condition.builder().Op(kSelect, {condition, values[0], values[1]});
}

Tensor Convert(Tensor x, ElementType type) {
  if (x.type() == type) return x;
  return x.builder().Op(kConvert, {x}, {}, Shape::Array(type, x.dims()));
}

Tensor BitcastConvert(Tensor x, ElementType type) {
  if (x.type() == type) return x;
  Dims dims = x.dims();
  if (BitWidth(type) < BitWidth(x.type())) dims.push_back(BitWidth(x.type()) / BitWidth(type));
  if (BitWidth(type) > BitWidth(x.type())) dims.pop_back();
  return x.builder().Op(kBitcastConvert, {x}, {}, Shape::Array(type, std::move(dims)));
}

Tensor operator-(Tensor x) { return Unary(kNegate, x); }
Tensor operator~(Tensor x) { return Unary(kNot, x); }
Tensor operator+(TensorOrNumber a, TensorOrNumber b) { return Binary(kAdd, a, b); }
Tensor operator-(TensorOrNumber a, TensorOrNumber b) { return Binary(kSubtract, a, b); }
Tensor operator*(TensorOrNumber a, TensorOrNumber b) { return Binary(kMultiply, a, b); }
Tensor operator/(TensorOrNumber a, TensorOrNumber b) { return Binary(kDivide, a, b); }
Tensor operator%(TensorOrNumber a, TensorOrNumber b) { return Binary(kRemainder, a, b); }
Tensor operator&(TensorOrNumber a, TensorOrNumber b) { return Binary(kAnd, a, b); }
Tensor operator|(TensorOrNumber a, TensorOrNumber b) { return Binary(kOr, a, b); }
Tensor operator^(TensorOrNumber a, TensorOrNumber b) { return Binary(kXor, a, b); }
Tensor operator<<(Tensor a, TensorOrNumber b) { return Binary(kShiftLeft, a, b); }
Tensor operator>>(Tensor a, TensorOrNumber b) {
  return Binary(IsSigned(a.type()) ? kShiftRightArithmetic : kShiftRightLogical, a, b);
}
Tensor operator<(TensorOrNumber a, TensorOrNumber b) { return Compare(Direction::kLt, a, b); }
Tensor operator<=(TensorOrNumber a, TensorOrNumber b) { return Compare(Direction::kLe, a, b); }
Tensor operator>(TensorOrNumber a, TensorOrNumber b) { return Compare(Direction::kGt, a, b); }
Tensor operator>=(TensorOrNumber a, TensorOrNumber b) { return Compare(Direction::kGe, a, b); }
Tensor Eq(TensorOrNumber a, TensorOrNumber b) { return Compare(Direction::kEq, a, b); }
Tensor Ne(TensorOrNumber a, TensorOrNumber b) { return Compare(Direction::kNe, a, b); }
Tensor Max(TensorOrNumber a, TensorOrNumber b) { return Binary(kMaximum, a, b); }
Tensor Min(TensorOrNumber a, TensorOrNumber b) { return Binary(kMinimum, a, b); }

Tensor Broadcast(Tensor x, Dims result_dims, Dims dimensions) {
  if (result_dims == x.dims() && std::ranges::is_sorted(dimensions)) return x;
  return x.builder().Op(kBroadcast, {x}, DimensionsAttrs{std::move(dimensions)},
                        Shape::Array(x.type(), std::move(result_dims)));
}

Tensor Reshape(Tensor x, Dims result_dims) {
  if (result_dims == x.dims()) return x;
  return x.builder().Op(kReshape, {x}, {}, Shape::Array(x.type(), std::move(result_dims)));
}

Tensor Transpose(Tensor x, Dims permutation) {
  if (std::ranges::is_sorted(permutation)) return x;
  return x.builder().Op(kTranspose, {x}, DimensionsAttrs{std::move(permutation)});
}

Tensor Reverse(Tensor x, Dims dimensions) {
  if (dimensions.empty()) return x;
  return x.builder().Op(kReverse, {x}, DimensionsAttrs{std::move(dimensions)});
}

Tensor Slice(Tensor x, std::vector<SliceDimension> slice) {
  auto is_whole = [](const SliceDimension& range, int64_t size) {
    return range == SliceDimension{0, size, 1};
  };
  if (std::ranges::equal(slice, x.dims(), is_whole)) return x;
  return x.builder().Op(kSlice, {x}, SliceAttrs{std::move(slice)});
}

Tensor SliceInDim(Tensor x, int64_t dimension, int64_t start, int64_t limit, int64_t stride) {
  std::vector<SliceDimension> slice;
  for (int64_t size : x.dims()) slice.push_back({0, size, 1});
  slice[dimension] = {start, limit, stride};
  return Slice(x, std::move(slice));
}

Tensor Pad(Tensor x, TensorOrNumber value, std::vector<PadDimension> padding) {
  if (std::ranges::count(padding, PadDimension{}) == x.rank()) return x;
  Tensor scalar = value.ToTensor(x.builder(), x.type());
  return x.builder().Op(kPad, {x, scalar}, PadAttrs{std::move(padding)});
}

Tensor PadInDim(Tensor x, TensorOrNumber value, int64_t dimension, PadDimension padding) {
  std::vector<PadDimension> all(x.rank());
  all[dimension] = padding;
  return Pad(x, value, std::move(all));
}

Tensor Concatenate(const Tensors& parts, int64_t dimension) {
  if (parts.size() == 1) return parts[0];
  return parts[0].builder().Op(kConcatenate, parts, DimensionsAttrs{{dimension}});
}

Tensor DynamicSlice(Tensor x, const Tensors& starts, Dims sizes) {
  if (sizes == x.dims()) return x;
  return x.builder().Op(kDynamicSlice, Join({x}, starts), DynamicSliceAttrs{std::move(sizes)});
}

Tensor DynamicSliceInDim(Tensor x, int64_t dimension, Tensor start, int64_t size) {
  Dims sizes = x.dims();
  sizes[dimension] = size;
  return DynamicSlice(x, StartsInDim(x, dimension, start), std::move(sizes));
}

Tensor DynamicUpdateSlice(Tensor x, Tensor update, const Tensors& starts) {
  if (update.dims() == x.dims()) return update;
  return x.builder().Op(kDynamicUpdateSlice, Join({x, update}, starts));
}

Tensor DynamicUpdateSliceInDim(Tensor x, Tensor update, int64_t dimension, Tensor start) {
  return DynamicUpdateSlice(x, update, StartsInDim(x, dimension, start));
}

ComputationId Combiner(Module& module, Opcode opcode, ElementType type) {
  Builder builder(module, std::string(Spelling(opcode)));
  Tensor a = builder.Parameter(Shape::Array(type), "a");
  Tensor b = builder.Parameter(Shape::Array(type), "b");
  return builder.Finish(Binary(opcode, a, b));
}

std::optional<Opcode> MatchCombiner(const Computation& computation) {
  constexpr Opcode kCombiners[] = {kAdd, kMultiply, kMaximum, kMinimum, kAnd, kOr, kXor};
  const Instruction& root = computation[computation.root];
  if (std::ranges::count(kCombiners, root.opcode) == 0) return std::nullopt;
  if (!std::ranges::is_permutation(root.operands, computation.Parameters())) return std::nullopt;
  return root.opcode;
}

Literal CombinerIdentity(Opcode opcode, ElementType type) {
  if (opcode == kMaximum || opcode == kMinimum) return Extreme(type, opcode == kMaximum);
  // Not +0, because -0 + +0 is +0.
  if (opcode == kAdd && IsFloat(type)) return Literal::FromDouble(type, -0.0);
  return Literal::FromInteger(type, opcode == kMultiply ? 1 : opcode == kAnd ? -1 : 0);
}

Tensor Reduce(Opcode combiner, Tensor x, Dims dimensions) {
  Builder& builder = x.builder();
  Tensor initial = combiner == kAdd ? Scalar(builder, x.type(), 0)
                                    : Constant(builder, CombinerIdentity(combiner, x.type()));
  ComputationId to_apply = Combiner(builder.module(), combiner, x.type());
  return builder.Op(kReduce, {x, initial}, ReduceAttrs{std::move(dimensions), to_apply});
}

Tensor Dot(Tensor lhs, Tensor rhs, DotAttrs attrs) {
  return lhs.builder().Op(kDot, {lhs, rhs}, std::move(attrs));
}

std::vector<Shape> ShapesOf(const Tensors& tensors) {
  std::vector<Shape> shapes;
  for (Tensor tensor : tensors) shapes.push_back(tensor.shape());
  return shapes;
}

Tensor MakeTuple(Builder& builder, const Tensors& elements) {
  return builder.Op(kMakeTuple, elements);
}

Tensor GetTupleElement(Tensor tuple, int64_t index) {
  if (tuple.opcode() == kMakeTuple) return tuple.operand(index);
  return tuple.builder().Op(kGetTupleElement, {tuple}, TupleIndexAttrs{index});
}

Tensors Untuple(Tensor tuple) {
  Tensors elements;
  for (int64_t i = 0; i < std::ssize(tuple.shape().elements); ++i) {
    elements.push_back(GetTupleElement(tuple, i));
  }
  return elements;
}

// A computation that takes `tuple`, and whose root is built from the elements of that.
static ComputationId BuildRegion(const char* name, Tensor tuple,
                                 absl::FunctionRef<Tensor(Builder&, const Tensors&)> root) {
  Builder inner(tuple.builder().module(), name);
  Builder::Scope scope(inner);
  scope.DerivedFrom(tuple.instruction());
  return inner.Finish(root(inner, Untuple(inner.Parameter(tuple.shape(), "state"))));
}

Tensor IfElse(Tensor condition, const Tensors& operands,
              absl::FunctionRef<Tensor(const Tensors&)> on_true,
              absl::FunctionRef<Tensor(const Tensors&)> on_false) {
  Builder& builder = condition.builder();
  Tensor tuple = MakeTuple(builder, operands);
  ConditionalAttrs attrs;
  for (auto branch : {on_false, on_true}) {
    attrs.branches.push_back(BuildRegion("branch", tuple, [&](Builder& inner, const Tensors& s) {
      return MakeTuple(inner, {branch(s)});
    }));
  }
  return Untuple(builder.Op(kConditional, {Convert(condition, kS32), tuple, tuple}, attrs))[0];
}

Tensors While(const Tensors& state, absl::FunctionRef<Tensor(const Tensors&)> condition,
              absl::FunctionRef<Tensors(const Tensors&)> body) {
  Builder& builder = state[0].builder();
  Tensor initial = MakeTuple(builder, state);
  WhileAttrs attrs;
  attrs.condition =
      BuildRegion("condition", initial, [&](Builder&, const Tensors& s) { return condition(s); });
  attrs.body = BuildRegion("body", initial,
                           [&](Builder& b, const Tensors& s) { return MakeTuple(b, body(s)); });
  return Untuple(builder.Op(kWhile, {initial}, attrs));
}

Tensors For(int64_t trip_count, const Tensors& state,
            absl::FunctionRef<Tensors(Tensor, const Tensors&)> body) {
  CHECK(trip_count <= std::numeric_limits<int32_t>::max());
  Tensors last = While(
      Join({Scalar(state[0].builder(), kS32, 0)}, state),
      [&](const Tensors& all) { return all[0] < trip_count; },
      [&](const Tensors& all) {
        Tensors next = body(all[0], Tensors(all.begin() + 1, all.end()));
        return Join({all[0] + 1}, next);
      });
  return {last.begin() + 1, last.end()};
}

}  // namespace xjitc
