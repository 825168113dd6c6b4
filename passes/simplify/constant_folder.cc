#include "passes/simplify/constant_folder.h"

#include <algorithm>
#include <map>
#include <set>

#include "ir/reference/interpreter.h"
#include "passes/simplify/matchers.h"
#include "passes/simplify/work.h"

namespace xjitc {
namespace {

// Results this small are always folded, and this few steps are free.
constexpr int64_t kSmallBytes = 256;
constexpr double kFreeSteps = 256;
// Tables up to this size, such as the sines of a position encoding, are read from cache.
constexpr int64_t kMaxTableBytes = 256 << 10;
constexpr double kMaxStepsOfOneValue = 1 << 20;

bool CanEvaluate(const Instruction& op) {
  constexpr Opcode kOthers[] = {kIota,   kPad,     kConcatenate, kDynamicSlice, kDynamicUpdateSlice,
                                kGather, kScatter, kReduce,      kReduceWindow, kSort,
                                kTopK,   kDot,     kConvolution};
  return IsElementwise(op.opcode) || IsView(op.opcode) ||
         std::ranges::count(kOthers, op.opcode) > 0;
}

// A large constant with other users would be stored twice.
bool CanReplace(Tensor constant) {
  return HasOneUse(constant) || constant.shape().size_bytes() <= kMaxTableBytes;
}

// An iota, or a multiple of one. A kernel has it as an index, where a constant would be a load.
bool IsCount(Tensor op) {
  if (op.opcode() == kIota) return true;
  if (!IsInteger(op.type())) return false;
  if (op.opcode() == kConvert) return IsInteger(op.operand(0).type()) && IsCount(op.operand(0));
  auto scales = [&](int i) { return SplatOf(op.operand(1 - i)) && IsCount(op.operand(i)); };
  return op.opcode() == kMultiply && (scales(0) || scales(1));
}

Tensor ToConstants(Builder& builder, const Literal& value) {
  if (!value.shape().is_tuple()) return Constant(builder, value);
  Tensors elements;
  for (const Literal& element : value.elements()) elements.push_back(Constant(builder, element));
  return MakeTuple(builder, elements);
}

// `x`, and all that it needs.
std::set<InstId> SourcesOf(Tensor x) {
  std::set<InstId> sources;
  for (std::vector<InstId> pending = {x.id()}; !pending.empty();) {
    InstId id = pending.back();
    pending.pop_back();
    const std::vector<InstId>& operands = x.builder().computation()[id].operands;
    if (sources.insert(id).second) pending.insert(pending.end(), operands.begin(), operands.end());
  }
  return sources;
}

std::optional<Literal> EvaluateLast(const Builder& builder, const std::set<InstId>& sources) {
  const Computation& computation = builder.computation();
  std::map<InstId, InstId> last_users;
  for (InstId id : sources) {
    for (InstId operand : computation[id].operands) last_users[operand] = id;
  }
  std::map<InstId, Literal> values;
  for (InstId id : sources) {
    std::vector<Literal> operands;
    for (InstId operand : computation[id].operands) operands.push_back(values.at(operand));
    absl::StatusOr<Literal> result = Evaluate(builder.module(), computation[id], operands);
    if (!result.ok()) return std::nullopt;
    values[id] = *std::move(result);
    for (InstId operand : computation[id].operands) {
      if (last_users[operand] == id) values.erase(operand);
    }
  }
  return values.at(*sources.rbegin());
}

}  // namespace

Derivation ConstantFolder::Derive(Tensor op) {
  if (op.opcode() == kConstant) {
    if (op.attrs<ConstantAttrs>().elided) return {};
    return {true, 0, static_cast<double>(op.shape().size_bytes())};
  }
  if (!CanEvaluate(op.instruction())) return {};
  Derivation derivation = {.is_known = true};
  for (Tensor operand : op.operands()) {
    const Derivation& source = Of(operand);
    if (!source.is_known) return {};
    derivation.steps += source.steps;
    derivation.stored_bytes = std::max(derivation.stored_bytes, source.stored_bytes);
  }
  Builder& builder = op.builder();
  derivation.steps += CountSteps(builder.module(), builder.computation(), op.instruction());
  return derivation;
}

bool ConstantFolder::IsWorthFolding(Tensor op) {
  if (!Of(op).is_known) return false;
  if (op.opcode() == kBroadcast || IsCount(op)) return ElementCount(op) == 1;
  int64_t bytes = op.shape().size_bytes();
  if (bytes <= (IsCheap(op.opcode()) ? kSmallBytes : kMaxTableBytes)) return true;
  double replaced_bytes = 0;
  for (Tensor operand : op.operands()) {
    if (operand.opcode() == kConstant && !CanReplace(operand)) return false;
    replaced_bytes += Of(operand).stored_bytes;
  }
  return static_cast<double>(bytes) <= replaced_bytes;
}

std::optional<Literal> ConstantFolder::ValueOf(Tensor x) {
  const Derivation& derivation = Of(x);
  if (!derivation.is_known) return std::nullopt;
  if (derivation.steps > kFreeSteps) {
    if (derivation.steps > std::min(budget_.steps, kMaxStepsOfOneValue)) return std::nullopt;
    budget_.steps -= derivation.steps;
  }
  return EvaluateLast(x.builder(), SourcesOf(x));
}

std::optional<Literal> ConstantFolder::ValueOfTable(Tensor x) {
  if (!IsKnown(x) || 8 * Of(x).stored_bytes > static_cast<double>(x.shape().size_bytes()))
    return std::nullopt;
  const Builder& builder = x.builder();
  std::set<InstId> sources = SourcesOf(x);
  double steps = 0;  // A derivation counts a source once for each way to it.
  for (InstId id : sources)
    steps += CountSteps(builder.module(), builder.computation(), builder.computation()[id]);
  if (steps > budget_.steps) return std::nullopt;
  budget_.steps -= steps;
  return EvaluateLast(builder, sources);
}

std::optional<Tensor> ConstantFolder::Fold(Tensor op) {
  if (op.opcode() == kConstant) {
    const Literal& literal = op.attrs<ConstantAttrs>().literal;
    if (ElementCount(op) == 1 || !literal.IsSplat()) return std::nullopt;
    Literal element(Shape::Array(op.type()));
    element.SetBits(0, literal.GetBits(0));
    return Splat(op.builder(), element, op.dims());
  }
  if (!IsWorthFolding(op)) return std::nullopt;
  if (op.opcode() == kReshape && op.operand(0).opcode() == kConstant) {
    const Literal& literal = op.operand(0).attrs<ConstantAttrs>().literal;
    return Constant(op.builder(), literal.Reinterpret(op.shape()));
  }
  std::optional<Literal> value = ValueOf(op);
  return value ? std::optional(ToConstants(op.builder(), *value)) : std::nullopt;
}

}  // namespace xjitc
