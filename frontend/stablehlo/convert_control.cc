// Calls, loops and branches. A region of MLIR sees the values around it, and a computation of HLO
// does not, so what a region captures is passed to it in a tuple.

#include "frontend/stablehlo/converters.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"

namespace xjitc::stablehlo {
namespace {

using mlir::ValueId;

void CollectUses(const mlir::Region& region, std::set<ValueId>& defined, std::set<ValueId>& free) {
  defined.insert(region.arguments.begin(), region.arguments.end());
  for (const mlir::Operation& operation : region.operations) {
    for (ValueId operand : operation.operands) {
      if (!defined.contains(operand)) free.insert(operand);
    }
    for (const mlir::Region& inner : operation.regions) CollectUses(inner, defined, free);
    defined.insert(operation.results.begin(), operation.results.end());
  }
}

// The tuple that some regions are given: their arguments, all that they capture but for constants,
// and any ranged sizes.
struct Inputs {
  size_t argument_count;
  std::vector<ValueId> captured;
  std::vector<Facts> facts;  // Of the first two. Only the sizes of an argument stay as they are.
  Tensor tuple;
};

absl::StatusOr<Inputs> InputsOf(Op& op, std::span<const mlir::Region> regions, Tensors values) {
  std::set<ValueId> defined;
  std::set<ValueId> free;
  for (const mlir::Region& region : regions) CollectUses(region, defined, free);
  Frame& frame = op.frame();
  Inputs inputs = {values.size()};
  for (Tensor value : values) inputs.facts.push_back({.sizes = frame.FactsOf(value).sizes});
  for (ValueId id : free) {
    std::optional<Tensor> value = op.frame().Find(id);
    if (!value || op.frame().IsConstant(*value)) continue;
    inputs.captured.push_back(id);
    inputs.facts.push_back(frame.FactsOf(*value));
    values.push_back(*value);
  }
  for (Tensor& value : values) value = frame.Stored(value);
  ASSIGN_OR_RETURN(inputs.tuple, frame.CheckedTuple(Join(values, frame.RangedSizes())));
  return inputs;
}

Tensors AssumeEach(Tensors values, const std::vector<Facts>& facts, Frame& frame) {
  for (size_t i = 0; i < values.size(); ++i) values[i] = frame.Assume(values[i], facts[i]);
  return values;
}

enum class Role : uint8_t { kCondition, kBody, kBranch };

// `agreed` has the sizes of the results, as far as they are known yet.
absl::StatusOr<ComputationId> OutlineOver(Op& op, const mlir::Region& region, const Inputs& inputs,
                                          Role role, std::vector<Facts>& agreed) {
  Importer& importer = op.importer();
  constexpr const char* kNames[] = {"condition.", "body.", "branch."};
  Frame frame(importer.module(),
              absl::StrCat(kNames[static_cast<int>(role)], importer.NextNumber()), &op.frame());
  Builder::Scope scope(frame);
  scope.DerivedFrom(Prototype(op.operation(), "state"));
  Tensors values = Untuple(frame.Parameter(inputs.tuple.shape()));
  auto count = static_cast<int64_t>(inputs.argument_count);
  Tensors unchanged = Subrange(values, count, std::ssize(values));
  if (RangedValues* outer = op.frame().ranged()) {
    frame.TakeRangedSizes(outer->algebra(),
                          Subrange(values, std::ssize(inputs.facts), std::ssize(values)));
  }
  for (size_t i = 0; i < inputs.facts.size(); ++i)
    values[i] = frame.Assume(values[i], inputs.facts[i]);
  for (size_t i = 0; i < inputs.captured.size(); ++i)
    frame.Bind(inputs.captured[i], values[count + i]);
  ASSIGN_OR_RETURN(Tensors results,
                   importer.Inline(frame, op.operation(), region, Subrange(values, 0, count)));
  for (size_t i = 0; i < results.size() && role != Role::kCondition; ++i) {
    Dims sizes = frame.FactsOf(results[i]).sizes;
    if (i == agreed.size()) agreed.push_back({.sizes = sizes});
    if (sizes != agreed[i].sizes)
      return op.Error("gives result %d sizes that do not always agree", i);
    results[i] = frame.Stored(results[i]);
  }
  if (role == Role::kBody) results = Join(std::move(results), unchanged);
  ASSIGN_OR_RETURN(Tensor root, role == Role::kCondition ? OneOrTuple(frame, results)
                                                         : frame.CheckedTuple(results));
  return frame.Finish(root);
}

Results ConvertWhile(Op& op) {
  const std::vector<mlir::Region>& regions = op.operation().regions;
  if (regions.size() != 2) return op.Error("needs a condition and a body");
  ASSIGN_OR_RETURN(Inputs inputs, InputsOf(op, regions, op.operands));
  WhileAttrs attrs;
  ASSIGN_OR_RETURN(attrs.condition,
                   OutlineOver(op, regions[0], inputs, Role::kCondition, inputs.facts));
  ASSIGN_OR_RETURN(attrs.body, OutlineOver(op, regions[1], inputs, Role::kBody, inputs.facts));
  ASSIGN_OR_RETURN(Tensor loop, op.Emit(kWhile, {inputs.tuple}, attrs));
  Tensors results;
  for (int64_t i = 0; i < std::ssize(op.operands); ++i)
    results.push_back(op.frame().Assume(GetTupleElement(loop, i), inputs.facts[i]));
  return results;
}

// Where the choice is known, as that of a platform is, the other branches are not even read.
Results ConvertBranch(Op& op) {
  const std::vector<mlir::Region>& regions = op.operation().regions;
  if (op.operands.size() != 1 || regions.empty() || op.operands[0].rank() != 0)
    return op.Error("needs one scalar, and branches");
  if (const Literal* known = op.frame().Known(op.operands[0])) {
    auto index = static_cast<uint64_t>(known->GetInteger(0));
    if (known->shape().type == kPred) index = 1 - index;
    return op.importer().Inline(op.frame(), op.operation(),
                                regions[std::min<uint64_t>(index, regions.size() - 1)], {});
  }
  ConditionalAttrs attrs;
  Tensors operands = op.operands;
  std::vector<Facts> facts;
  for (const mlir::Region& region : regions) {
    ASSIGN_OR_RETURN(Inputs inputs, InputsOf(op, {&region, 1}, {}));
    ASSIGN_OR_RETURN(attrs.branches.emplace_back(),
                     OutlineOver(op, region, inputs, Role::kBranch, facts));
    operands.push_back(inputs.tuple);
  }
  ASSIGN_OR_RETURN(Tensor branch, op.Emit(kConditional, operands, attrs));
  return AssumeEach(Untuple(branch), facts, op.frame());
}

Results ConvertCall(Op& op) { return Call(op, op.Text("callee")); }

Results ConvertComposite(Op& op) {
  std::string decomposition = op.Text("decomposition");
  mlir::Fields attributes = op.TakeFields("composite_attributes");
  std::optional<std::string> native = NativeOperation(op.Text("name"));
  if (!native) return Call(op, decomposition);
  op.name = *native;
  for (const auto& [key, value] : attributes) op.Set(key, value);
  return Convert(op);
}

// Its one region runs at once.
Results ConvertAsyncStart(Op& op) {
  const std::vector<mlir::Region>& regions = op.operation().regions;
  if (regions.size() != 1) return op.Error("needs one region");
  Tensors arguments = regions[0].arguments.empty() ? Tensors() : op.operands;
  ASSIGN_OR_RETURN(Tensors results,
                   op.importer().Inline(op.frame(), op.operation(), regions[0], arguments));
  if (results.size() == op.results.size()) return results;
  ASSIGN_OR_RETURN(Tensor future, op.frame().CheckedTuple(results));
  return Tensors{future};
}

Results ConvertAsyncDone(Op& op) {
  return op.operands.size() == 1 ? op.Split(op.operands[0]) : op.operands;
}

Results ConvertBarrier(Op& op) {
  if (op.operands.empty() || op.frame().ranged()) return op.operands;
  ASSIGN_OR_RETURN(Tensor all, OneOrTuple(op.frame(), op.operands));
  return op.Split(op.Emit(kOptBarrier, {all}));
}

Results ConvertScan(Op& op) {
  Dims counts = op.Integers("operandSegmentSizes");
  if (counts.size() != 2)
    return op.Error("must say which operands are inputs and which are carries");
  op.Set("num_carries", op.pool().Integer(counts[1]));
  return ConvertTo(kScan, op);
}

constexpr Converter kConverters[] = {
    {"chlo.scan", ConvertScan},
    {"func.call", ConvertCall},
    {"stablehlo.async_done", ConvertAsyncDone},
    {"stablehlo.async_start", ConvertAsyncStart},
    {"stablehlo.case", ConvertBranch},
    {"stablehlo.composite", ConvertComposite},
    {"stablehlo.create_token", As<kAfterAll>},
    {"stablehlo.if", ConvertBranch},
    {"stablehlo.optimization_barrier", ConvertBarrier},
    {"stablehlo.while", ConvertWhile},
};

}  // namespace

Results Call(Op& op, const std::string& function) {
  RETURN_IF_ERROR(op.status());
  ASSIGN_OR_RETURN(const mlir::Operation* definition, op.Function(function));
  ASSIGN_OR_RETURN(Importer::Callee callee,
                   op.importer().Specialize(*definition, op.frame(), op.operands));
  Tensors operands = op.operands;
  for (Tensor& operand : operands) operand = op.frame().Static(operand);
  ASSIGN_OR_RETURN(Tensor call,
                   op.Emit(kCall, Join(operands, op.frame().RangedSizes()), CallAttrs{callee.id}));
  return AssumeEach(callee.results.size() == 1 ? Tensors{call} : Untuple(call), callee.results,
                    op.frame());
}

std::span<const Converter> ControlConverters() { return kConverters; }

}  // namespace xjitc::stablehlo
