#include "passes/lowering/inline_calls.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/traversal.h"

namespace xjitc {
namespace {

bool IsInlined(const Instruction& instruction) {
  return instruction.opcode == kCall || instruction.opcode == kAsyncStart ||
         (instruction.opcode == kFusion && !IsKernel(instruction));
}

// Copies one computation with its calls inlined.
class Inliner {
 public:
  Inliner(Module& module, const Computation& source) : builder_(module, source.name) {}

  Computation Run(const Computation& source) {
    Computation result = builder_.Release(CopyBody(source, nullptr));
    result.execution_thread = source.execution_thread;
    result.location = source.location;
    return result;
  }

 private:
  // `call`, if there is one, already refers to the new computation.
  Tensor CopyBody(const Computation& body, const Instruction* call) {
    Tensors values;
    // What stands for a call as a control predecessor, besides its result.
    absl::flat_hash_map<InstId, std::vector<InstId>> effects_of;
    for (InstId id : body.ids()) {
      Instruction copy = body[id];
      for (InstId& operand : copy.operands) operand = values[operand.index].id();
      for (InstId before : std::exchange(copy.control_predecessors, {})) {
        Follow(copy, {values[before.index].id()});
        Follow(copy, effects_of[before]);
      }
      if (call != nullptr) {
        Follow(copy, call->control_predecessors);
        if (!copy.requested.is_set()) copy.requested = call->requested;
        if (!copy.assigned.is_set()) copy.assigned = call->assigned;
      }
      int64_t first_effect = std::ssize(effects_);
      values.push_back(Emit(std::move(copy), call));
      if (IsInlined(body[id]))
        effects_of[id].assign(effects_.begin() + first_effect, effects_.end());
    }
    return values[body.root.index];
  }

  Tensor Emit(Instruction instruction, const Instruction* call) {
    if (instruction.opcode == kParameter && call != nullptr) {
      InstId argument = call->operands[instruction.as<ParameterAttrs>().number];
      return WithLayoutOf(instruction, {builder_, argument});
    }
    if (IsInlined(instruction)) {
      Tensor result = CopyBody(builder_.module()[instruction.Callees()[0]], &instruction);
      return instruction.opcode == kAsyncStart ? AsyncState(instruction, result)
                                               : WithLayoutOf(instruction, result);
    }
    if (instruction.opcode == kAsyncUpdate) return {builder_, instruction.operands[0]};
    if (instruction.opcode == kAsyncDone) {
      return WithLayoutOf(instruction, GetTupleElement({builder_, instruction.operands[0]}, 1));
    }
    Tensor copy = builder_.Add(std::move(instruction));
    if (HasEffect(builder_.module(), copy.instruction())) effects_.push_back(copy.id());
    return copy;
  }

  static void Follow(Instruction& instruction, const std::vector<InstId>& predecessors) {
    std::vector<InstId>& list = instruction.control_predecessors;
    for (InstId id : predecessors) {
      if (std::ranges::count(list, id) == 0) list.push_back(id);
    }
  }

  // ((arguments), result, context): the work is done at the start.
  Tensor AsyncState(const Instruction& start, Tensor result) {
    Builder::Scope scope(builder_);
    scope.DerivedFrom(start);
    Tensors arguments;
    for (InstId operand : start.operands) arguments.emplace_back(builder_, operand);
    Tensors parts = {MakeTuple(builder_, arguments), result};
    for (size_t i = parts.size(); i < start.shape.elements.size(); ++i) {
      parts.push_back(Zeros(builder_, start.shape.elements[i]));
    }
    return MakeTuple(builder_, parts);
  }

  // A `bitcast` reads the layout that is written on its operand.
  Tensor WithLayoutOf(const Instruction& replaced, Tensor value) {
    if (replaced.shape.layout == value.shape().layout) return value;
    Builder::Scope scope(builder_);
    scope.DerivedFrom(replaced);
    return builder_.Add({.opcode = kCopy, .shape = replaced.shape, .operands = {value.id()}});
  }

  Builder builder_;
  std::vector<InstId> effects_;
};

}  // namespace

absl::Status InlineCalls(Module& module, const PassOptions& /*options*/) {
  auto replace = [&](ComputationId& id) {
    id = module.Add(Inliner(module, module[id]).Run(module[id]));
  };
  replace(module.entry_id);
  ForEachComputation(module, [&](ComputationId id) {
    for (Instruction& instruction : module[id].instructions) {
      if (!IsKernel(instruction)) instruction.ForEachCallee(replace);
    }
  });
  RemoveDeadComputations(module);
  return absl::OkStatus();
}

}  // namespace xjitc
