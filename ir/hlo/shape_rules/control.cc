// The shape rules of tuples, calls, loops, branches, tokens and asynchronous pairs.

#include "ir/hlo/shape_rules/rules.h"

namespace xjitc::shape_rules {
namespace {

// The first operand is `((arguments), result, context)`.
absl::Status ExpectAsyncState(const Use& use) {
  const std::vector<Shape>& state = use.operand(0).elements;
  if (state.size() >= 2 && state[0].is_tuple()) return absl::OkStatus();
  return use.Error("needs the result of an `async-start`, but gets %s", use.Describe(0));
}

}  // namespace

absl::StatusOr<Shape> InferMakeTuple(const Use& use) { return Shape::Tuple(use.operands()); }

absl::StatusOr<Shape> InferGetTupleElement(const Use& use) {
  const Shape& tuple = use.operand(0);
  if (!tuple.is_tuple()) return use.Error("indexes %s, which is no tuple", use.Describe(0));
  int64_t index = use.attrs<TupleIndexAttrs>().index;
  if (index >= 0 && index < std::ssize(tuple.elements)) return tuple.elements[index];
  return use
      .Error("takes element %d of %s, which has %d", index, use.Describe(0), tuple.elements.size())
      .Hint("elements count from 0");
}

absl::StatusOr<Shape> InferCall(const Use& use) {
  return use.CallResult("to_apply", use.attrs<CallAttrs>().to_apply, use.operands());
}

absl::StatusOr<Shape> InferFusion(const Use& use) {
  return use.CallResult("calls", use.attrs<FusionAttrs>().calls, use.operands());
}

absl::StatusOr<Shape> InferWhile(const Use& use) {
  const auto& attrs = use.attrs<WhileAttrs>();
  std::vector<Shape> state = use.operands();
  RETURN_IF_ERROR(use.ExpectSignature("condition", attrs.condition, state, Shape::Array(kPred)));
  RETURN_IF_ERROR(use.ExpectSignature("body", attrs.body, state, state[0]));
  return std::move(state[0]);
}

absl::StatusOr<Shape> InferConditional(const Use& use) {
  const std::vector<ComputationId>& branches = use.attrs<ConditionalAttrs>().branches;
  if (branches.empty()) return use.Error("has no branches");
  RETURN_IF_ERROR(use.ExpectOperandCount(1 + std::ssize(branches)));
  if (branches.size() != 2 || use.operand(0) != Shape::Array(kPred)) {
    RETURN_IF_ERROR(use.ExpectOperand(0, Shape::Array(kS32), "the number of the branch to take"));
  }
  constexpr absl::string_view kAttribute = "branch_computations";
  ASSIGN_OR_RETURN(Shape shape, use.CallResult(kAttribute, branches[0], {use.operand(1)}));
  for (int64_t i = 1; i < std::ssize(branches); ++i) {
    RETURN_IF_ERROR(use.ExpectSignature(kAttribute, branches[i], {use.operand(i + 1)}, shape));
  }
  return shape;
}

absl::StatusOr<Shape> InferAsyncStart(const Use& use) {
  ASSIGN_OR_RETURN(Shape result,
                   use.CallResult("calls", use.attrs<AsyncAttrs>().calls, use.operands()));
  // The context is the producer's own business, and may be absent.
  std::vector<Shape> state = use.declared().elements;
  if (state.size() < 2) state.assign(3, Shape::Array(kS32));
  state[0] = Shape::Tuple(use.operands());
  state[1] = std::move(result);
  return Shape::Tuple(std::move(state));
}

absl::StatusOr<Shape> InferAsyncUpdate(const Use& use) {
  RETURN_IF_ERROR(use.ExpectOperandCount(1));
  RETURN_IF_ERROR(ExpectAsyncState(use));
  return use.operand(0);
}

absl::StatusOr<Shape> InferAsyncDone(const Use& use) {
  RETURN_IF_ERROR(ExpectAsyncState(use));
  return use.operand(0).elements[1];
}

absl::StatusOr<Shape> InferCopyStart(const Use& use) {
  return Shape::Tuple({use.operand(0), use.operand(0), Shape::Array(kU32)});
}

absl::StatusOr<Shape> InferCopyDone(const Use& use) {
  const std::vector<Shape>& state = use.operand(0).elements;
  if (state.size() == 3 && state[0] == state[1]) return state[0];
  return use.Error("needs the result of a `copy-start`, but gets %s", use.Describe(0));
}

absl::StatusOr<Shape> InferAddDependency(const Use& use) { return use.operand(0); }

absl::StatusOr<Shape> InferAfterAll(const Use& use) {
  for (int64_t i = 0; i < use.operand_count(); ++i) {
    RETURN_IF_ERROR(use.ExpectOperand(i, Shape::Token(), "each operand"));
  }
  return Shape::Token();
}

}  // namespace xjitc::shape_rules
