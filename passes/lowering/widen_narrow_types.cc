#include "passes/lowering/widen_narrow_types.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "ir/hlo/float_format.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/traversal.h"

namespace xjitc {
namespace {

ElementType WideType(ElementType type) {
  if (!IsNarrow(type)) return type;
  return IsFloat(type) ? kF32 : IsSigned(type) ? kS8 : kU8;
}

bool IsHalf(ElementType type) { return type == kF16 || type == kBF16; }

Shape Widened(Shape shape) {
  ForEachSubshape(shape, [](Shape& part) { part.type = WideType(part.type); });
  return shape;
}

// Whether a tiny change in an operand can make a large one in the result.
bool NeedsRoundedOperands(Opcode opcode) {
  constexpr Opcode kSteps[] = {
      kCompare,         kIsFinite,         kSign,      kFloor,          kCeil,
      kRoundNearestAfz, kRoundNearestEven, kRemainder, kReducePrecision};
  return std::ranges::count(kSteps, opcode) > 0;
}

// The bits of a narrow integer in a byte, under zeros or under copies of the top one.
Tensor ZeroExtend(Tensor x) {
  return Convert(BitcastConvert(x, UnsignedType(BitWidth(x.type()))), kU8);
}
Tensor SignExtend(Tensor x) {
  return Convert(BitcastConvert(x, SignedType(BitWidth(x.type()))), kS8);
}

// The integer ops that can tell how wide their type is.
std::optional<Tensor> WidenBitOp(Tensor op) {
  Tensor x = op.operand(0);
  int width = BitWidth(x.type());
  auto on_bits = [&](Tensor bits) {
    return Binary(op.opcode(), bits, Convert(ZeroExtend(op.operand(1)), bits.type()));
  };
  switch (op.opcode()) {
    case kShiftLeft:
    case kShiftRightLogical:
      return on_bits(ZeroExtend(x));
    case kShiftRightArithmetic:
      return on_bits(SignExtend(x));
    case kPopcnt:
      return Unary(kPopcnt, ZeroExtend(x));
    case kClz:
      return Unary(kClz, ZeroExtend(x)) - (8 - width);
    case kMulhi: {
      Tensor wide = Convert(x, WideType(x.type()));
      return wide * Convert(op.operand(1), wide.type()) >> width;
    }
    default:
      return std::nullopt;
  }
}

// Where the exponent keeps its range, subnormals survive, and round at a fixed place. f32 would
// hold them as normal numbers, so this rounds the 16 bits themselves, to nearest even.
Tensor RoundMantissa(Tensor x, int dropped_bits) {
  if (dropped_bits <= 0) return x;
  Tensor bits = BitcastConvert(x, kU16);
  Tensor bias = (bits >> dropped_bits & 1) + ((1 << (dropped_bits - 1)) - 1);
  Tensor rounded = BitcastConvert((bits + bias) & -(1 << dropped_bits), x.type());
  return Select(Ne(x, x), x, rounded);
}

Tensor WidenReducePrecision(Tensor op) {
  ReducePrecisionAttrs attrs = op.attrs<ReducePrecisionAttrs>();
  int mantissa_bits = MantissaBits(op.type());
  if (attrs.exponent_bits >= FormatOf(op.type()).exponent_bits) {
    if (IsHalf(op.type())) {
      return RoundMantissa(op.operand(0), mantissa_bits - static_cast<int>(attrs.mantissa_bits));
    }
    attrs.exponent_bits = 8;
  }
  return Convert(op.builder().Op(kReducePrecision, {Convert(op.operand(0), kF32)}, attrs),
                 op.type());
}

// Whether `reducer` means the same with f32 in place of each narrow type.
bool CanRetype(const Computation& reducer) {
  return std::ranges::none_of(reducer.instructions, [&](const Instruction& op) {
    if (op.opcode == kBitcastConvert) {
      return IsNarrow(op.shape.type) || IsNarrow(reducer[op.operands[0]].shape.type);
    }
    return IsNarrow(op.shape.type) &&
           (!IsFloat(op.shape.type) || op.opcode == kConvert || op.opcode == kReducePrecision);
  });
}

ComputationId WidenReducer(Module& module, const Computation& reducer) {
  if (CanRetype(reducer)) {
    Computation wide = reducer;
    for (Instruction& op : wide.instructions) {
      if (op.opcode == kConstant && IsNarrow(op.shape.type)) {
        Literal& literal = op.as<ConstantAttrs>().literal;
        literal = Literal::FromDouble(kF32, literal.GetDouble(0));
      }
      op.shape = Widened(op.shape);
    }
    return module.Add(std::move(wide));
  }
  Builder builder(module, reducer.name);
  Tensors arguments;
  for (InstId id : reducer.Parameters()) {
    const Instruction& parameter = reducer[id];
    Tensor wide = builder.Parameter(Widened(parameter.shape), parameter.name);
    arguments.push_back(Convert(wide, parameter.shape.type));
  }
  Tensors results = Unpack(builder.Inline(reducer, arguments));
  for (Tensor& result : results) result = Convert(result, WideType(result.type()));
  return builder.Finish(Pack(results));
}

// The type that a dot or a convolution multiplies and adds in.
ElementType AccumulatorType(ElementType result, ElementType lhs, ElementType rhs) {
  if (result == kF64 || lhs == kF64 || rhs == kF64) return kF64;
  if (IsFloat(result) || IsFloat(lhs) || IsFloat(rhs)) return kF32;
  return BitWidth(result) < 32 ? kS32 : result;
}

std::optional<Tensor> WidenIndices(Tensor op, int64_t begin, int64_t end) {
  Tensors operands = op.operands();
  std::span<Tensor> indices(operands.begin() + begin, operands.begin() + end);
  if (std::ranges::none_of(indices, IsNarrow, &Tensor::type)) return std::nullopt;
  for (Tensor& index : indices) index = Convert(index, WideType(index.type()));
  return op.builder().Copy(op.instruction(), operands);
}

// The rule for one computation.
class Widener {
 public:
  std::optional<Tensor> Apply(Tensor op) {
    auto count = static_cast<int64_t>(op.instruction().operands.size());
    switch (op.opcode()) {
      case kConvert:
      case kBitcastConvert:
      case kSelect:
        return std::nullopt;
      case kIota:
        if (!IsNarrow(op.type())) return std::nullopt;
        return Convert(Iota(op.builder(), IndexType(op.shape().element_count()), op.dims(),
                            op.attrs<IotaAttrs>().iota_dimension),
                       op.type());
      case kDot:
      case kConvolution:
        return Contraction(op);
      case kReduce:
      case kReduceWindow:
        return Reduction(op);
      case kGetTupleElement:
        return ForwardTupleElement(op);
      case kDynamicSlice:
      case kGather:
        return WidenIndices(op, 1, count);
      case kDynamicUpdateSlice:
        return WidenIndices(op, 2, count);
      case kScatter:
        return WidenIndices(op, count / 2, count / 2 + 1);
      default:
        if (!IsElementwise(op.opcode()) || !IsNarrow(op.operand(0).type())) return std::nullopt;
        return Elementwise(op);
    }
  }

 private:
  Tensor Elementwise(Tensor op) {
    if (op.opcode() == kReducePrecision) return WidenReducePrecision(op);
    if (std::optional<Tensor> bits = WidenBitOp(op)) return Convert(*bits, op.type());
    Tensors operands = op.operands();
    for (Tensor& x : operands) {
      x = NeedsRoundedOperands(op.opcode()) ? Convert(x, WideType(x.type())) : Unrounded(x);
    }
    return Round(Reissue(op.builder(), op.instruction(), operands, op.instruction().attrs,
                         Widened(op.shape())),
                 op.type());
  }

  // The operands are plain converts, which a back end can fold into its bf16 or int8 instructions.
  std::optional<Tensor> Contraction(Tensor op) {
    Tensor lhs = op.operand(0), rhs = op.operand(1);
    ElementType type = AccumulatorType(op.type(), lhs.type(), rhs.type());
    if (IsComplex(op.type()) || (op.type() == type && lhs.type() == type && rhs.type() == type)) {
      return std::nullopt;
    }
    return Round(Reissue(op.builder(), op.instruction(), {Convert(lhs, type), Convert(rhs, type)},
                         op.instruction().attrs, Shape::Array(type, op.dims())),
                 op.type());
  }

  std::optional<Tensor> Reduction(Tensor op) {
    Tensors operands = op.operands();
    if (std::ranges::none_of(operands, IsNarrow, &Tensor::type)) return std::nullopt;
    Module& module = op.builder().module();
    Instruction wide = op.instruction();
    bool is_sum = MatchCombiner(module[wide.Callees()[0]]) == kAdd;
    for (Tensor& x : operands) x = is_sum ? Unrounded(x) : Convert(x, WideType(x.type()));
    wide.ForEachCallee([&](ComputationId& id) { id = WidenReducer(module, module[id]); });
    Tensors results =
        Unpack(Reissue(op.builder(), wide, operands, wide.attrs, Widened(wide.shape)));
    for (size_t i = 0; i < results.size(); ++i)
      results[i] = Round(results[i], op.operand(i).type());
    return Pack(results);
  }

  Tensor Round(Tensor wide, ElementType type) {
    Tensor narrow = Convert(wide, type);
    if (IsHalf(type) && wide.type() == kF32) optional_roundings_.insert(narrow.id());
    return narrow;
  }

  // Several users must all see one value, so only a sole user may skip the rounding.
  Tensor Unrounded(Tensor x) const {
    Tensor source = x.opcode() == kReshape && UseCount(x) == 1 ? x.operand(0) : x;
    if (optional_roundings_.contains(source.id()) && UseCount(source) == 1) {
      return Reshape(source.operand(0), x.dims());
    }
    return Convert(x, WideType(x.type()));
  }

  absl::flat_hash_set<InstId> optional_roundings_;
};

bool MayNeedWidening(const Computation& computation) {
  return std::ranges::any_of(computation.instructions, [&](const Instruction& op) {
    if (op.opcode != kDot && op.opcode != kConvolution) return IsNarrow(op.shape.type);
    return BitWidth(op.shape.type) < 32 ||
           std::ranges::any_of(
               op.operands, [&](InstId id) { return computation[id].shape.type != op.shape.type; });
  });
}

}  // namespace

absl::Status WidenNarrowTypes(Module& module, const PassOptions& /*options*/) {
  ForEachComputation(module, [&](ComputationId id) {
    if (!MayNeedWidening(module[id])) return;
    Widener widener;
    RewriteComputation(module, id, [&](Tensor op) { return widener.Apply(op); });
  });
  return absl::OkStatus();
}

}  // namespace xjitc
