#include "frontend/stablehlo/ranged_values.h"

#include <algorithm>

#include "frontend/stablehlo/frame.h"
#include "ir/rewrite/ops.h"

namespace xjitc::stablehlo {
namespace {

using Formula = xjitc_formula;
constexpr int64_t kUnknown = SizeAlgebra::kUnknown;

bool FitsType(Interval range, ElementType type) {
  int value_bits = std::min(BitWidth(type) - (IsSigned(type) ? 1 : 0), 62);
  int64_t most = type == kPred ? 1 : (int64_t{1} << value_bits) - 1;
  return range.Within(IsSigned(type) ? -most - 1 : 0, most);
}

int64_t Compared(SizeAlgebra& algebra, Direction direction, int64_t a, int64_t b) {
  switch (direction) {
    case Direction::kEq:
      return algebra.Apply(Formula::kEqual, a, b);
    case Direction::kNe:
      return algebra.Not(algebra.Apply(Formula::kEqual, a, b));
    case Direction::kLt:
      return algebra.Less(a, b);
    case Direction::kGt:
      return algebra.Less(b, a);
    case Direction::kLe:
      return algebra.Not(algebra.Less(b, a));
    default:
      return algebra.Not(algebra.Less(a, b));
  }
}

}  // namespace

RangedValues::RangedValues(Frame& frame, SizeAlgebra& algebra, Tensors sizes)
    : frame_(frame), algebra_(algebra), sizes_(std::move(sizes)) {
  for (int64_t i = 0; i < std::ssize(sizes_); ++i) {
    elements_[sizes_[i].id()] = {i};
    emitted_[i] = sizes_[i];
  }
}

Dims RangedValues::ElementsOf(Tensor value) {
  if (auto found = elements_.find(value.id()); found != elements_.end()) return found->second;
  const Literal* known = frame_.Known(value);
  Dims formulas(known != nullptr ? known->shape().element_count() : 0);
  for (int64_t i = 0; i < std::ssize(formulas); ++i) {
    int64_t number = known->GetInteger(i);
    formulas[i] = number >= 0 || IsSigned(value.type()) ? algebra_.Constant(number) : kUnknown;
  }
  return Contains(formulas, kUnknown) ? Dims() : formulas;
}

void RangedValues::SetElements(Tensor value, const Dims& formulas) {
  if (formulas.empty() || Contains(formulas, kUnknown)) return;
  Literal literal(Shape::Array(value.type(), value.dims()));
  bool is_constant = true;
  for (int64_t i = 0; i < std::ssize(formulas); ++i) {
    if (!FitsType(algebra_.Range(formulas[i]), value.type())) return;
    std::optional<int64_t> number = algebra_.AsConstant(formulas[i]);
    is_constant &= number.has_value();
    literal.SetInteger(i, number.value_or(0));
  }
  if (is_constant) return frame_.SetKnown(value, literal);
  elements_[value.id()] = formulas;
}

int64_t RangedValues::Elementwise(Tensor op, const Dims& x) {
  bool is_pred = op.type() == kPred;
  int64_t zero = algebra_.Constant(0);
  switch (op.opcode()) {
    case kConvert:
      return is_pred ? algebra_.Not(algebra_.Not(x[0])) : x[0];
    case kAdd:
      return algebra_.Add(x[0], x[1]);
    case kSubtract:
      return algebra_.Subtract(x[0], x[1]);
    case kMultiply:
      return algebra_.Multiply(x[0], x[1]);
    case kDivide:
      return algebra_.Apply(Formula::kDivide, x[0], x[1]);
    case kRemainder:
      return algebra_.Apply(Formula::kRemainder, x[0], x[1]);
    case kNegate:
      return algebra_.Subtract(zero, x[0]);
    case kAbs:
      return algebra_.Max(x[0], algebra_.Subtract(zero, x[0]));
    case kSign: {
      int64_t is_positive = algebra_.Less(zero, x[0]);
      return algebra_.Subtract(is_positive, algebra_.Less(x[0], zero));
    }
    case kMinimum:
      return algebra_.Min(x[0], x[1]);
    case kMaximum:
      return algebra_.Max(x[0], x[1]);
    case kClamp:
      return algebra_.Min(algebra_.Max(x[0], x[1]), x[2]);
    case kSelect:
      return algebra_.Apply(Formula::kSelect, x[0], x[1], x[2]);
    case kCompare:
      return Compared(algebra_, op.attrs<CompareAttrs>().direction, x[0], x[1]);
    case kAnd:
      return is_pred ? algebra_.Min(x[0], x[1]) : kUnknown;
    case kOr:
      return is_pred ? algebra_.Max(x[0], x[1]) : kUnknown;
    case kNot:
      return is_pred ? algebra_.Not(x[0]) : kUnknown;
    default:
      return kUnknown;
  }
}

void RangedValues::NoteElements(Tensor op) {
  Tensors operands = op.operands();
  if (std::ranges::none_of(operands, [&](Tensor x) { return elements_.contains(x.id()); })) return;
  std::vector<Dims> inputs;
  for (Tensor operand : operands) {
    if (inputs.emplace_back(ElementsOf(operand)).empty()) return;
  }
  int64_t count = op.shape().element_count();
  Dims formulas;
  if (op.opcode() == kReshape) {
    formulas = inputs[0];
  } else if (op.opcode() == kConcatenate && op.attrs<DimensionsAttrs>().dimensions[0] == 0) {
    for (const Dims& part : inputs) formulas = Join(std::move(formulas), part);
  } else if (op.opcode() == kSlice && op.rank() == 1) {
    auto [start, limit, stride] = op.attrs<SliceAttrs>().slice[0];
    for (int64_t i = start; i < limit; i += stride) formulas.push_back(inputs[0][i]);
  } else if (op.opcode() == kBroadcast && inputs[0].size() == 1) {
    formulas.assign(count, inputs[0][0]);
  } else if (IsElementwise(op.opcode()) && op.opcode() != kBitcastConvert) {
    for (int64_t i = 0; i < count; ++i) {
      Dims x;
      for (const Dims& input : inputs) x.push_back(input[input.size() == 1 ? 0 : i]);
      formulas.push_back(Elementwise(op, x));
    }
  }
  SetElements(op, formulas);
}

Tensor RangedValues::Emit(int64_t formula) {
  if (auto found = emitted_.find(formula); found != emitted_.end()) return found->second;
  auto [op, a, b, c] = algebra_.sizes().formulas[formula];
  if (op == Formula::kConstant) return emitted_[formula] = Scalar(frame_, kS32, a);
  Tensor x = Emit(a);
  Tensor y = Emit(b);
  if (op == Formula::kSelect) {
    Tensor otherwise = Emit(c);
    return emitted_[formula] = Select(Ne(x, 0), y, otherwise);
  }
  if (op == Formula::kLess) return emitted_[formula] = Convert(x < y, kS32);
  if (op == Formula::kEqual) return emitted_[formula] = Convert(Eq(x, y), kS32);
  constexpr Opcode kOpcodes[] = {kAdd, kSubtract, kMultiply, kDivide, kRemainder};
  return emitted_[formula] = Binary(kOpcodes[op - Formula::kAdd], x, y);
}

Dims RangedValues::SizesOf(Tensor array) {
  Padded padded = Padded::Of(array);
  Dims formulas;
  for (int64_t d = 0; d < array.rank(); ++d) {
    Dims own = padded.sizes[d].valid() ? ElementsOf(padded.sizes[d])
                                       : Dims{algebra_.Constant(array.dim(d))};
    formulas.push_back(own.empty() ? kUnknown : own[0]);
  }
  return formulas;
}

Dims RangedValues::Bounds(const Dims& formulas) {
  Dims bounds;
  for (int64_t formula : formulas) bounds.push_back(algebra_.Range(formula).max);
  return bounds;
}

Tensor RangedValues::WithSizes(Tensor data, const Dims& formulas) {
  Dims bounds = Bounds(formulas);
  Sizes sizes(data.rank());
  for (int64_t d = 0; d < data.rank(); ++d) {
    data = bounds[d] <= data.dim(d) ? SliceInDim(data, d, 0, bounds[d])
                                    : PadInDim(data, 0, d, {.high = bounds[d] - data.dim(d)});
    if (!algebra_.AsConstant(formulas[d])) sizes[d] = Emit(formulas[d]);
  }
  return AttachSizes(data, sizes);
}

}  // namespace xjitc::stablehlo
