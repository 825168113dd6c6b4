#include "passes/lowering/decompose.h"

#include <cmath>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/scalar_computations.h"
#include "passes/common/traversal.h"
#include "passes/lowering/batch_norm.h"
#include "passes/lowering/builtin_calls.h"
#include "passes/lowering/random_bits.h"
#include "passes/lowering/reinterpret.h"
#include "passes/lowering/select_and_scatter.h"
#include "passes/lowering/special_dots.h"

namespace xjitc {
namespace {

// Truncates, then moves away from zero with the probability of the fraction that was cut off.
Tensor StochasticConvert(Tensor op) {
  Tensor x = Convert(op.operand(0), op.operand(0).type() == kF64 ? kF64 : kF32);
  Tensor random = op.operand(1);
  Tensor magnitude = Abs(x);
  Tensor whole = Unary(kFloor, magnitude);
  Tensor threshold =
      Convert((magnitude - whole) * std::ldexp(1.0, BitWidth(random.type())), random.type());
  Tensor rounded = whole + Convert(random < threshold, x.type());
  Tensor is_negative = x < 0;
  return Convert(Select(is_negative, -rounded, rounded), op.type());
}

// A loop over the state (inputs..., outputs..., carries...).
std::optional<Tensor> Scan(Tensor op) {
  const ScanAttrs& attrs = op.attrs<ScanAttrs>();
  int64_t along = attrs.dimensions[0];
  int64_t length = op.operand(0).dim(along);
  if (!CanLoopOver({length})) return std::nullopt;
  Tensors state = op.operands();
  std::vector<Shape> results = op.shape().Leaves();
  int64_t inputs = std::ssize(state) - attrs.num_carries;
  int64_t outputs = std::ssize(results) - attrs.num_carries;
  for (int64_t i = 0; i < outputs; ++i) {
    state.insert(state.begin() + inputs + i, Uninitialized(op.builder(), results[i]));
  }
  auto step = [&](Tensor counter, Tensors next) {
    Tensor index = attrs.is_reverse ? (length - 1) - counter : counter;
    Tensors arguments = Subrange(next, 0, inputs);
    for (Tensor& argument : arguments) argument = RowAt(argument, along, index);
    arguments = Join(arguments, Subrange(next, inputs + outputs, std::ssize(next)));
    Builder& body = counter.builder();
    Tensors values = Unpack(body.Inline(body.module()[attrs.to_apply], arguments));
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      Tensor& slot = next[inputs + i];
      slot = i < outputs ? WithRowAt(slot, along, index, values[i]) : values[i];
    }
    return next;
  };
  if (length > 0) state = For(length, state, step);
  return PackLike(op, Subrange(state, inputs, std::ssize(state)));
}

std::optional<Tensor> Map(Tensor op) {
  const Computation& body = op.builder().module()[op.attrs<ReduceAttrs>().to_apply];
  if (!IsSingleElementMath(body) && !CanLoopOver(op.dims())) return std::nullopt;
  return ApplyToElements(op.builder(), body, op.operands(), op.dims())[0];
}

// An old form gives the start indices as one vector.
std::optional<Tensor> SplitStartIndices(Tensor op, int64_t first_index) {
  Tensors operands = op.operands();
  if (std::ssize(operands) == first_index || operands.back().rank() == 0) return std::nullopt;
  Tensor starts = operands.back();
  operands.pop_back();
  for (int64_t d = 0; d < op.rank(); ++d) operands.push_back(ElementOf(starts, d));
  return op.builder().Copy(op.instruction(), operands);
}

std::optional<Tensor> PromoteToComplex(Tensor op) {
  if (!IsComplex(op.type())) return std::nullopt;
  if (op.operand(0).type() == op.type() && op.operand(1).type() == op.type()) return std::nullopt;
  return op.builder().Copy(op.instruction(),
                           {Convert(op.operand(0), op.type()), Convert(op.operand(1), op.type())});
}

// A float whose total order is the weak order of `x`.
Tensor WeakOrderKey(Tensor x) {
  x = Convert(x, x.type() == kF64 ? kF64 : kF32);
  Tensor one_zero = Select(Eq(x, 0), 0, x);
  return Select(Ne(x, x), kNan, one_zero);
}

std::optional<Tensor> DecomposeElementwise(Tensor op) {
  Tensor x = op.operand(0);
  switch (op.opcode()) {
    case kClamp:
      return Min(Max(op.operand(1), x), op.operand(2));
    case kSelect:
      if (x.rank() == op.rank()) return std::nullopt;
      return Select(x, op.operand(1), op.operand(2));
    case kAdd:
    case kMaximum:
      return op.type() == kPred ? std::optional(x | op.operand(1)) : std::nullopt;
    case kMultiply:
    case kMinimum:
      return op.type() == kPred ? std::optional(x & op.operand(1)) : std::nullopt;
    case kReal:
      return IsComplex(x.type()) ? std::nullopt : std::optional(x);
    case kImag:
      return IsComplex(x.type()) ? std::nullopt : std::optional(Zeros(op.builder(), op.shape()));
    case kCompare: {
      CompareAttrs attrs = op.attrs<CompareAttrs>();
      if (attrs.order == CompareOrder::kWeak) {
        Tensor first = WeakOrderKey(x);
        return Compare(attrs.direction, first, WeakOrderKey(op.operand(1)),
                       CompareType::kTotalOrder);
      }
      if (attrs.type != CompareType::kTotalOrder || IsFloat(x.type())) return std::nullopt;
      return Compare(attrs.direction, x, op.operand(1));
    }
    case kBitcastConvert:
      if (x.type() == op.type()) return x;
      if (x.rank() == op.rank() && x.type() != kPred && op.type() != kPred) return std::nullopt;
      if (!CanReinterpret(x.shape(), op.shape())) return std::nullopt;
      return Reinterpret(x, op.type(), op.dims());
    case kStochasticConvert:
      return IsInteger(op.type()) ? std::optional(StochasticConvert(op)) : std::nullopt;
    default:
      return std::nullopt;
  }
}

std::optional<Tensor> DecomposeOp(Tensor op) {
  switch (op.opcode()) {
    case kBatchNormTraining:
    case kBatchNormInference:
    case kBatchNormGrad:
      return DecomposeBatchNorm(op);
    case kDot:
    case kConvolution:
      return PromoteToComplex(op);
    case kRaggedDot:
      return CanLoopOver(op.operand(2).dims()) ? std::optional(DecomposeRaggedDot(op))
                                               : std::nullopt;
    case kScaledDot:
      return DecomposeScaledDot(op);
    case kRng:
      return DecomposeRng(op);
    case kRngBitGenerator:
      return DecomposeRngBitGenerator(op);
    case kSelectAndScatter:
      return DecomposeSelectAndScatter(op);
    case kScan:
      return Scan(op);
    case kMap:
      return Map(op);
    case kDynamicSlice:
      return SplitStartIndices(op, 1);
    case kDynamicUpdateSlice:
      return SplitStartIndices(op, 2);
    case kCustomCall:
      return DecomposeBuiltinCall(op);
    default:
      return IsElementwise(op.opcode()) ? DecomposeElementwise(op) : std::nullopt;
  }
}

}  // namespace

absl::Status Decompose(Module& module, const PassOptions& /*options*/) {
  ForEachComputation(module,
                     [&](ComputationId id) { RewriteComputation(module, id, DecomposeOp); });
  return absl::OkStatus();
}

}  // namespace xjitc
