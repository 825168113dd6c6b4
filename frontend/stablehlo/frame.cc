#include "frontend/stablehlo/frame.h"

#include "frontend/canonical.h"
#include "ir/definitions/padded_ops.h"
#include "ir/hlo/shape_inference.h"
#include "ir/reference/interpreter.h"
#include "ir/rewrite/ops.h"
#include "ir/support/limits.h"

namespace xjitc::stablehlo {
namespace {

// As large as the paddings of the highest rank.
bool CouldBeSizes(const Shape& shape) {
  return (IsInteger(shape.type) || shape.type == kPred) && shape.dynamic_mask == 0 &&
         shape.element_count() <= 2 * kMaxRank;
}

// From its operands alone, and quickly.
bool IsFoldable(Opcode opcode) {
  return IsElementwise(opcode) || IsView(opcode) || opcode == kConstant || opcode == kIota ||
         opcode == kConcatenate || opcode == kPad || opcode == kDynamicSlice || opcode == kGather;
}

bool HasRangedDimension(Tensor x) {
  return x.opcode() == kSetDimensionSize ||
         (x.opcode() == kMakeTuple && std::ranges::any_of(x.operands(), HasRangedDimension));
}

}  // namespace

Tensor Frame::Add(Instruction instruction) {
  Tensor value = Builder::Add(std::move(instruction));
  if (ranged_) {
    if (std::optional<Tensor> lowered = PushSizesDown(value)) return *lowered;
    bool holds_sizes = value.opcode() == kSetDimensionSize || value.opcode() == kMakeTuple;
    if (!holds_sizes && !refused_ && std::ranges::any_of(value.operands(), HasRangedDimension)) {
      refused_ = value.opcode();
    }
  }
  if (!IsFoldable(value.opcode()) || !CouldBeSizes(value.shape())) return value;
  Fold(value);
  if (ranged_) ranged_->NoteElements(value);
  return value;
}

void Frame::Fold(Tensor op) {
  std::vector<Literal> operands;
  for (Tensor operand : op.operands()) {
    if (Known(operand) == nullptr) return;
    operands.push_back(*Known(operand));
  }
  absl::StatusOr<Literal> result = Evaluate(module_, op.instruction(), operands);
  if (result.ok()) SetKnown(op, *result);
}

void Frame::TakeRangedSizes(SizeAlgebra& algebra, Tensors sizes) {
  ranged_ = std::make_unique<RangedValues>(*this, algebra, std::move(sizes));
}

Facts Frame::FactsOf(Tensor value) const {
  if (const Literal* known = Known(value)) return {*known};
  if (!ranged_) return {};
  if (value.opcode() == kSetDimensionSize) return {.sizes = ranged_->SizesOf(value)};
  return {.elements = ranged_->ElementsOf(value)};
}

Tensor Frame::Assume(Tensor value, const Facts& facts) {
  if (facts.value) SetKnown(value, *facts.value);
  if (!ranged_) return value;
  ranged_->SetElements(value, facts.elements);
  return facts.sizes.empty() ? value : ranged_->WithSizes(value, facts.sizes);
}

absl::StatusOr<Tensor> Frame::Check(Instruction instruction) {
  if (instruction.name.empty()) instruction.name = defaults_.origin_name;
  if (!instruction.location.source) instruction.location = defaults_.location;
  CanonicalizeAttrs(instruction, computation_);
  ASSIGN_OR_RETURN(instruction.shape, InferShape(module_, computation_, instruction));
  return Add(std::move(instruction));
}

absl::StatusOr<Tensor> Frame::CheckedTuple(const Tensors& elements) {
  Instruction tuple = {.opcode = kMakeTuple};
  for (Tensor element : elements) tuple.operands.push_back(element.id());
  return Check(std::move(tuple));
}

absl::StatusOr<Tensor> Frame::CheckedParameter(Shape shape, std::string name) {
  return Check({.opcode = kParameter,
                .shape = std::move(shape),
                .attrs = ParameterAttrs{parameter_count_},
                .name = std::move(name)});
}

std::optional<Tensor> Frame::Find(mlir::ValueId id) {
  if (auto own = values_.find(id); own != values_.end()) return own->second;
  std::optional<Tensor> outside = outer_ != nullptr ? outer_->Find(id) : std::nullopt;
  if (!outside || !outer_->IsConstant(*outside)) return std::nullopt;
  return values_[id] = Rebuild(*outside);
}

bool Frame::IsConstant(Tensor value) const {
  constexpr int kMaxSteps = 4;
  for (int step = 0; step < kMaxSteps; ++step) {
    if (value.opcode() == kConstant || Known(value) != nullptr) return true;
    if (!IsView(value.opcode()) && value.opcode() != kConvert) break;
    value = value.operand(0);
  }
  return false;
}

Tensor Frame::Rebuild(Tensor outer_value) {
  if (const Literal* known = outer_->Known(outer_value)) return Constant(*this, *known);
  if (outer_value.opcode() == kConstant) return Copy(outer_value.instruction(), {});
  return Copy(outer_value.instruction(), {Rebuild(outer_value.operand(0))});
}

const Literal* Frame::Known(Tensor value) const {
  auto known = known_.find(value.id());
  return known != known_.end() ? &known->second : nullptr;
}

}  // namespace xjitc::stablehlo
