// The custom calls whose meaning xjitc knows. No shape rule has checked them, so each checks
// itself.

#include <algorithm>

#include "ir/calls/call_options.h"
#include "ir/calls/needed_box.h"
#include "ir/hlo/shape_inference.h"
#include "ir/reference/ops.h"

namespace xjitc::interpreter {
namespace {

// Whether the first `count` operands suit `opcode`.
bool Suits(const Op& op, size_t count, Opcode opcode, Attrs attrs) {
  Computation holder;
  Instruction instruction = {.opcode = opcode, .attrs = std::move(attrs)};
  for (size_t i = 0; i < count; ++i) {
    instruction.operands.push_back(holder.Append({.shape = op.operands[i].shape()}));
  }
  return InferShape(op.caller.module(), holder, instruction).ok();
}

std::optional<Literal> FirstOperand(const Op& op) {
  return op.operands.empty() ? std::nullopt : std::optional(op.operands[0]);
}

std::optional<Literal> Identity(const Op& op) {
  if (op.operands.size() == 1 && op.operands[0].shape() == op.shape()) return op.operands[0];
  return Literal::Tuple(op.operands);
}

std::optional<Literal> Zeros(const Op& op) { return Literal(op.shape()); }

std::optional<Literal> LargestK(const Op& op) {
  const std::vector<Shape>& results = op.shape().elements;
  if (results.empty() || results[0].rank() == 0) return std::nullopt;
  TopKAttrs attrs = {.k = results[0].dims.back()};
  if (!Suits(op, op.operands.size(), kTopK, attrs)) return std::nullopt;
  return TopK(op.operands[0], attrs);
}

// An exact answer is a valid approximation.
std::optional<Literal> ApproxTopK(const Op& op) {
  std::optional<int64_t> found = ReductionDimension(op.instruction);
  if (!found) return std::nullopt;
  int64_t dimension = *found;
  std::vector<ComputationId> callees = op.instruction.Callees();
  std::vector<Shape> results = op.shape().Leaves();
  size_t count = op.operands.size() / 2;
  if (callees.size() != 1 || results.empty() || dimension >= results[0].rank()) return std::nullopt;
  SortAttrs attrs = {.dimensions = {dimension}, .to_apply = callees[0]};
  int64_t k = results[0].dims[dimension];
  if (!Suits(op, count, kSort, attrs) || k > op.dims(0)[dimension]) return std::nullopt;
  return op.Pack(
      SortedPrefix(op.caller, {op.operands.begin(), op.operands.begin() + count}, attrs, k));
}

std::optional<Literal> Threefry(const Op& op) {
  auto fits = [&](const Literal& x) { return x.shape() == Shape::Array(kU32, op.dims(0)); };
  if (op.operands.size() != 4 || !std::ranges::all_of(op.operands, fits)) return std::nullopt;
  return Threefry2x32(op);
}

struct Known {
  absl::string_view target;
  std::optional<Literal> (*evaluate)(const Op& op);
};

constexpr Known kKnown[] = {
    {"Sharding", Identity},
    {"xla.sdy.FuncResultSharding", Identity},
    {"xla.sdy.PropagationBarrier", Identity},
    {"xla.sdy.ShardingGroup", Zeros},
    {"SPMDFullToShardShape", Identity},  // On one device.
    {"SPMDShardToFullShape", Identity},
    {"LayoutConstraint", Identity},
    {"annotate_device_placement", Identity},
    {"MoveToDevice", Identity},
    {"MoveToHost", Identity},
    {"AllocateBuffer", Zeros},
    {kNeededBoxTarget, FirstOperand},
    {"TopK", LargestK},
    {"ApproxTopK", ApproxTopK},
    {"PartialReduce", ApproxTopK},
    {"cu_threefry2x32", Threefry},
    {"cu_threefry2x32_ffi", Threefry},
};

}  // namespace

std::optional<absl::StatusOr<Literal>> KnownCustomCall(const Op& op) {
  absl::string_view target = op.attrs<CustomCallAttrs>().target;
  const Known* known = std::ranges::find(kKnown, target, &Known::target);
  if (known == std::end(kKnown)) return std::nullopt;
  std::optional<Literal> result = known->evaluate(op);
  if (result && result->shape() == op.shape()) return *result;
  return absl::Status(
      ErrorAt(op.instruction, "has operands or results that do not fit `%s`", target));
}

}  // namespace xjitc::interpreter
