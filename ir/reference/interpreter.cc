#include "ir/reference/interpreter.h"

#include <algorithm>

#include "ir/definitions/definitions.h"
#include "ir/reference/dynamic_sizes.h"
#include "ir/reference/element.h"
#include "ir/reference/expansion.h"
#include "ir/reference/linalg/evaluate.h"
#include "ir/reference/ops.h"
#include "ir/reference/positions.h"

namespace xjitc {
namespace interpreter {
namespace {

// Ops that hand values on whole, and so do not care for their sizes.
bool IsStructural(Opcode opcode) {
  constexpr Opcode kStructural[] = {kMakeTuple,
                                    kGetTupleElement,
                                    kCall,
                                    kFusion,
                                    kWhile,
                                    kConditional,
                                    kCopy,
                                    kCopyStart,
                                    kCopyDone,
                                    kAsyncStart,
                                    kAsyncUpdate,
                                    kAsyncDone,
                                    kDomain,
                                    kOptBarrier,
                                    kAddDependency,
                                    kGetDimensionSize,
                                    kSetDimensionSize,
                                    kDynamicReshape};
  return std::ranges::count(kStructural, opcode) > 0;
}

Literal WithSize(const Op& op) {
  int64_t dimension = op.attrs<DimensionsAttrs>().dimensions[0];
  Dims dims = op.dims(0);
  dims[dimension] =
      std::clamp<int64_t>(op.operands[1].GetInteger(0), 0, op.shape().dims[dimension]);
  return Resized(op.operands[0], dims);
}

Literal Regrouped(const Literal& array, const Dims& dims) {
  Literal flat =
      array.Reinterpret(Shape::Array(array.shape().type, {array.shape().element_count()}));
  return Resized(flat, {Product(dims)}).Reinterpret(Shape::Array(array.shape().type, dims));
}

Literal DynamicReshape(const Op& op) {
  Dims dims = op.shape().dims;
  for (size_t d = 0; d < dims.size(); ++d) {
    dims[d] = std::clamp<int64_t>(op.operands[d + 1].GetInteger(0), 0, dims[d]);
  }
  return Regrouped(op.operands[0], dims);
}

// A tuple of `shape` that starts with `first`. The rest is context, which nothing reads.
Literal WithContext(const Shape& shape, std::vector<Literal> first) {
  while (first.size() < shape.elements.size()) first.emplace_back(shape.elements[first.size()]);
  return Literal::Tuple(std::move(first));
}

class Machine final : public Caller {
 public:
  Machine(const Module& module, Environment* environment)
      : module_(module), environment_(environment) {
    auto [low, high] = environment ? environment->FirstRngState() : xjitc_v2::RngState();
    rng_counter_ = __uint128_t{high} << 64 | low;
  }

  const Module& module() const override { return module_; }

  Literal Call(ComputationId callee, std::vector<Literal> arguments) override {
    const Computation& computation = module_[callee];
    const std::vector<InstId>& last_users = LastUsers(callee);
    std::vector<Literal> values(computation.size());
    for (InstId id = {0}; id.index < computation.size() && failure_.ok(); ++id.index) {
      const Instruction& instruction = computation[id];
      if (instruction.opcode == kParameter) {
        values[id.index] = std::move(arguments[instruction.as<ParameterAttrs>().number]);
        continue;
      }
      std::vector<Literal> operands;
      for (InstId operand : instruction.operands) operands.push_back(values[operand.index]);
      for (InstId operand : instruction.operands) {
        if (last_users[operand.index] == id) values[operand.index] = {};
      }
      absl::StatusOr<Literal> value = Step(computation, instruction, operands);
      failure_.Update(value.status());
      if (value.ok()) values[id.index] = *std::move(value);
    }
    if (!failure_.ok()) return Literal(computation.result_shape());
    return std::move(values[computation.root.index]);
  }

  absl::StatusOr<Literal> Apply(const Instruction& instruction,
                                const std::vector<Literal>& operands);

  // `value`, unless a call failed on the way to it.
  absl::StatusOr<Literal> Checked(absl::StatusOr<Literal> value) const {
    RETURN_IF_ERROR(failure_);
    return value;
  }

 private:
  // After which instruction each value can be dropped.
  const std::vector<InstId>& LastUsers(ComputationId id) {
    auto [entry, is_new] = last_users_.try_emplace(id, module_[id].size());
    if (!is_new) return entry->second;
    for (InstId user : module_[id].ids()) {
      for (InstId operand : module_[id][user].operands) entry->second[operand.index] = user;
    }
    entry->second[module_[id].root.index] = {};
    return entry->second;
  }

  // `Apply`, with what only the operands' instructions know: their layouts and their bounds.
  absl::StatusOr<Literal> Step(const Computation& computation, const Instruction& instruction,
                               std::vector<Literal>& operands) {
    auto declared = [&](size_t i) -> const Shape& {
      return computation[instruction.operands[i]].shape;
    };
    bool is_short = false;
    for (size_t i = 0; i < operands.size(); ++i) {
      is_short |= operands[i].shape().dims != declared(i).dims;
    }
    if (is_short && !IsStructural(instruction.opcode)) {
      std::vector<Shape> bounds;
      for (size_t i = 0; i < operands.size(); ++i) bounds.push_back(declared(i));
      Instruction live = instruction;
      ASSIGN_OR_RETURN(live.shape, LiveShape(module_, instruction, bounds, operands));
      return Apply(live, operands);
    }
    if (instruction.opcode == kBitcast) operands[0] = operands[0].Reinterpret(declared(0));
    return Apply(instruction, operands);
  }

  Literal While(const Op& op) {
    const auto& attrs = op.attrs<WhileAttrs>();
    Literal state = op.operands[0];
    while (Call(attrs.condition, {state}).GetBits(0) != 0) state = Call(attrs.body, {state});
    return state;
  }

  Literal Conditional(const Op& op) {
    const std::vector<ComputationId>& branches = op.attrs<ConditionalAttrs>().branches;
    uint64_t index = op.operands[0].GetInteger(0);
    if (op.operands[0].shape().type == kPred) index = 1 - index;
    index = std::min<uint64_t>(index, branches.size() - 1);
    return Call(branches[index], {op.operands[index + 1]});
  }

  absl::StatusOr<Literal> ReachOutside(const Op& op) {
    const Instruction& instruction = op.instruction;
    if (environment_ != nullptr) return environment_->Perform(module_, instruction, op.operands);
    if (instruction.opcode == kReplicaId || instruction.opcode == kPartitionId) {
      return Literal(op.shape());
    }
    return ErrorAt(instruction, "is a `%s`, which reaches outside of a module that runs alone",
                   Spelling(instruction.opcode));
  }

  const Module& module_;
  Environment* environment_;
  absl::Status failure_;
  std::map<ComputationId, std::vector<InstId>> last_users_;
  __uint128_t rng_counter_;
};

absl::StatusOr<Literal> Machine::Apply(const Instruction& instruction,
                                       const std::vector<Literal>& operands) {
  Op op = {instruction, operands, *this};
  const Shape& shape = instruction.shape;
  if (CanEvaluateLinearAlgebra(instruction)) return EvaluateLinearAlgebra(instruction, operands);
  if (HasDefinition(instruction)) return EvaluateExpansion(instruction, operands, ExpandDefinition);
  // clang-format off
  switch (instruction.opcode) {
    case kConstant:
      if (!op.attrs<ConstantAttrs>().elided) return op.attrs<ConstantAttrs>().literal;
      return ErrorAt(instruction, "was printed as `{...}`, which loses its values");
    case kIota:                 return Iota(op);
    case kRng:                  return Rng(op, rng_counter_);
    case kRngBitGenerator:      return RngBitGenerator(op);
    case kRngGetAndUpdateState: return RngGetAndUpdateState(op, rng_counter_);

    case kBroadcast:          return Broadcast(op);
    case kReshape:            return Regrouped(operands[0], shape.dims);
    case kTranspose:          return operands[0].Transposed(op.attrs<DimensionsAttrs>().dimensions);
    case kReverse:            return Reverse(op);
    case kSlice:              return Slice(op);
    case kPad:                return Pad(op);
    case kConcatenate:        return Concatenate(op);
    case kDynamicSlice:       return DynamicSlice(op);
    case kDynamicUpdateSlice: return DynamicUpdateSlice(op);
    case kGather:             return Gather(op);
    case kScatter:            return Scatter(op);
    case kBitcast:            return Bitcast(op);
    case kBitcastConvert:     return BitcastConvert(op);
    case kSetDimensionSize:   return WithSize(op);
    case kDynamicReshape:     return DynamicReshape(op);
    case kGetDimensionSize:
      return Literal::FromInteger(kS32, op.dims(0)[op.attrs<DimensionsAttrs>().dimensions[0]]);

    case kMap:              return Map(*this, op.attrs<ReduceAttrs>().to_apply, operands);
    case kReduce:           return Reduce(op);
    case kReduceWindow:     return ReduceWindow(op);
    case kSelectAndScatter: return SelectAndScatter(op);
    case kScan:             return Scan(op);
    case kSort:             return Sort(op);
    case kTopK:             return TopK(operands[0], op.attrs<TopKAttrs>());
    case kDot:              return Dot(op);
    case kRaggedDot:        return RaggedDot(op);
    case kScaledDot:        return ScaledDot(op);
    case kConvolution:      return Convolution(op);
    case kFft:              return Fft(op);
    case kBatchNormTraining:
    case kBatchNormInference:
    case kBatchNormGrad:    return BatchNorm(op);

    case kMakeTuple:       return Literal::Tuple(operands);
    case kGetTupleElement: return operands[0].elements()[op.attrs<TupleIndexAttrs>().index];
    case kCall:            return Call(op.attrs<CallAttrs>().to_apply, operands);
    case kFusion:          return Call(op.attrs<FusionAttrs>().calls, operands);
    case kWhile:           return While(op);
    case kConditional:     return Conditional(op);
    case kAfterAll:        return Literal(shape);
    case kCopy:
    case kDomain:
    case kOptBarrier:
    case kAddDependency:   return operands[0];

    // Asynchronous ops do all their work at the start.
    case kCopyStart: return WithContext(shape, {operands[0], operands[0]});
    case kAsyncStart:
      return WithContext(shape, {Literal::Tuple(operands),
                                 Call(op.attrs<AsyncAttrs>().calls, operands)});
    case kAsyncUpdate:
    case kAllReduceDone:         return operands[0];
    case kCopyDone:
    case kAsyncDone:
    case kAllGatherDone:
    case kCollectivePermuteDone: return operands[0].elements()[1];

    case kCustomCall:
      if (auto result = KnownCustomCall(op)) return *std::move(result);
      return ReachOutside(op);
    default:
      return IsElementwise(instruction.opcode) ? Elementwise(op) : ReachOutside(op);
  }
  // clang-format on
}

void Flatten(const Shape& shape, const Literal& value, std::vector<Literal>& arrays) {
  if (shape.is_array()) {
    arrays.push_back(Resized(value, shape.dims).Reinterpret(Shape::Array(shape.type, shape.dims)));
  }
  for (size_t i = 0; i < shape.elements.size(); ++i) {
    Flatten(shape.elements[i], value.elements()[i], arrays);
  }
}

absl::Status CheckArguments(const Module& module, const Shape& parameters,
                            const std::vector<Literal>& arguments) {
  Shape wanted = Shape::Tuple(parameters.Arrays());
  Shape given = Literal::Tuple(arguments).shape();
  if (given == wanted) return absl::OkStatus();
  return ErrorAt(module.location, "`%s` takes %s, but gets %s", module.name, wanted.ToString(),
                 given.ToString());
}

}  // namespace
}  // namespace interpreter

absl::StatusOr<std::vector<Literal>> Interpret(const Module& module,
                                               const std::vector<Literal>& arguments,
                                               Environment* environment) {
  const Computation& entry = module.entry();
  Shape parameters = entry.TupleOf(entry.Parameters());
  RETURN_IF_ERROR(interpreter::CheckArguments(module, parameters, arguments));
  Literal tuple = Literal::FromArrays(parameters, arguments);
  interpreter::Machine machine(module, environment);
  ASSIGN_OR_RETURN(Literal value, machine.Checked(machine.Call(module.entry_id, tuple.elements())));
  std::vector<Literal> results;
  interpreter::Flatten(entry.result_shape(), value, results);
  return results;
}

absl::StatusOr<Literal> Evaluate(const Module& module, const Instruction& instruction,
                                 const std::vector<Literal>& operands) {
  interpreter::Machine machine(module, /*environment=*/nullptr);
  return machine.Checked(machine.Apply(instruction, operands));
}

absl::StatusOr<Literal> MapElements(const Module& module, ComputationId function,
                                    const std::vector<Literal>& arrays) {
  interpreter::Machine machine(module, /*environment=*/nullptr);
  return machine.Checked(interpreter::Map(machine, function, arrays));
}

}  // namespace xjitc
