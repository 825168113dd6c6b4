#include "passes/lowering/inline_calls.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "ir/dead_code.h"
#include "ir/ops.h"
#include "passes/lowering/values.h"

namespace xjitc {
namespace {

// A few lines of calls that each call the next one twice would otherwise fill any memory.
constexpr int64_t kMaxInlinedSize = int64_t{1} << 22;

bool IsInlined(const Instruction& instruction) {
  return instruction.opcode == kCall || instruction.opcode == kAsyncStart ||
         (instruction.opcode == kFusion && !IsKernel(instruction));
}

absl::Status CheckInlinedSize(const Module& module) {
  std::vector<int64_t> sizes(module.computations.size());
  for (ComputationId id : module.PostOrder()) {
    int64_t& size = sizes[id.index];
    for (const Instruction& instruction : module[id].instructions) {
      ++size;
      for (ComputationId callee : instruction.Callees()) size += sizes[callee.index];
      if (size <= kMaxInlinedSize) continue;
      return ErrorAt(instruction, "takes the program over %d instructions once calls are inlined",
                     kMaxInlinedSize)
          .Hint("write repeated work as a loop, such as `jax.lax.scan`");
    }
  }
  return absl::OkStatus();
}

// Copies one computation with its calls inlined. The stack is explicit because calls nest freely.
class Inliner {
 public:
  Inliner(Module& module, const Computation& source) : builder_(module, source.name) {
    stack_.push_back({.body = &source});
  }

  Computation Run() {
    while (stack_.size() > 1 || !stack_.back().done()) stack_.back().done() ? Return() : Step();
    const Computation& source = *stack_.back().body;
    Computation result = builder_.Release(stack_.back().values[source.root.index]);
    result.execution_thread = source.execution_thread;
    result.location = source.location;
    return result;
  }

 private:
  struct Frame {
    const Computation* body;
    std::optional<Instruction> call;  // With its references already into the new computation.
    Tensors values;                   // Of the body's instructions so far.
    size_t first_effect = 0;          // In `effects_`.
    // For each call in the body, the range of `effects_` that it made.
    absl::flat_hash_map<InstId, std::pair<size_t, size_t>> effects_of;

    InstId next() const { return InstId{static_cast<int32_t>(values.size())}; }
    bool done() const { return next().index == body->size(); }
  };

  void Step() {
    Frame& frame = stack_.back();
    Instruction instruction = Translate(frame, (*frame.body)[frame.next()]);
    if (!IsInlined(instruction)) return frame.values.push_back(Emit(frame, std::move(instruction)));
    const Computation& callee = builder_.module()[instruction.Callees()[0]];
    stack_.push_back({.body = &callee, .call = instruction, .first_effect = effects_.size()});
  }

  void Return() {
    Frame callee = std::move(stack_.back());
    stack_.pop_back();
    const Instruction& call = *callee.call;
    Builder::Scope scope(builder_);
    scope.DerivedFrom(call);
    Tensor result = callee.values[callee.body->root.index];
    Frame& caller = stack_.back();
    caller.effects_of[caller.next()] = {callee.first_effect, effects_.size()};
    caller.values.push_back(call.opcode == kAsyncStart ? AsyncHandle(call, result)
                                                       : WithLayoutOf(call, result));
  }

  Instruction Translate(const Frame& frame, const Instruction& original) const {
    Instruction copy = original;
    for (InstId& operand : copy.operands) operand = frame.values[operand.index].id();
    std::vector<InstId>& before = copy.control_predecessors;
    before = frame.call ? frame.call->control_predecessors : std::vector<InstId>{};
    for (InstId id : original.control_predecessors) {
      before.push_back(frame.values[id.index].id());
      if (auto range = frame.effects_of.find(id); range != frame.effects_of.end()) {
        before.insert(before.end(), effects_.begin() + range->second.first,
                      effects_.begin() + range->second.second);
      }
    }
    std::ranges::sort(before);
    before.erase(std::unique(before.begin(), before.end()), before.end());
    if (frame.call && !copy.requested.is_set()) copy.requested = frame.call->requested;
    if (frame.call && !copy.assigned.is_set()) copy.assigned = frame.call->assigned;
    return copy;
  }

  Tensor Emit(const Frame& frame, Instruction instruction) {
    if (instruction.opcode == kParameter && frame.call) {
      InstId argument = frame.call->operands[instruction.as<ParameterAttrs>().number];
      return WithLayoutOf(instruction, {builder_, argument});
    }
    if (instruction.opcode == kAsyncUpdate) return {builder_, instruction.operands[0]};
    if (instruction.opcode == kAsyncDone) {
      return WithLayoutOf(instruction, GetTupleElement({builder_, instruction.operands[0]}, 1));
    }
    Tensor copy = builder_.Add(std::move(instruction));
    if (HasEffect(builder_.module(), copy.instruction())) effects_.push_back(copy.id());
    return copy;
  }

  // ((arguments), result, context): the work is done at the start.
  Tensor AsyncHandle(const Instruction& start, Tensor result) {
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
  std::vector<Frame> stack_;
  std::vector<InstId> effects_;
};

}  // namespace

absl::Status InlineCalls(Module& module, const PassOptions& /*options*/) {
  RETURN_IF_ERROR(CheckInlinedSize(module));
  size_t next = module.computations.size();
  auto replace = [&](ComputationId& id) { id = module.Add(Inliner(module, module[id]).Run()); };
  replace(module.entry_id);
  for (; next < module.computations.size(); ++next) {
    for (Instruction& instruction : module.computations[next].instructions) {
      if (!IsKernel(instruction)) instruction.ForEachCallee(replace);
    }
  }
  RemoveDeadComputations(module);
  return absl::OkStatus();
}

}  // namespace xjitc
