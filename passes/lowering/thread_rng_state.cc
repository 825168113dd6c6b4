#include "passes/lowering/thread_rng_state.h"

#include <algorithm>

#include "ir/calls/runtime_call.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/control_flow.h"
#include "passes/lowering/random_bits.h"

namespace xjitc {
namespace {

class Threader {
 public:
  explicit Threader(Module& module) : module_(module), uses_counter_(module.computations.size()) {
    for (ComputationId id : module.PostOrder()) {
      uses_counter_[id.index] = std::ranges::any_of(
          module[id].instructions, [&](const Instruction& op) { return UsesCounter(op); });
    }
  }

  void Run() {
    if (!uses_counter_[module_.entry_id.index]) return;
    const Computation& entry = module_.entry();
    Builder builder(module_, entry.name);
    Tensors parameters;
    for (InstId id : entry.Parameters()) parameters.push_back(builder.Copy(entry[id], {}));
    Tensor counter =
        CallRuntime(builder, {RuntimeCall::Kind::kRngState}, {}, Shape::Array(kU64, {2}));
    module_.entry_id = builder.Finish(Inline(entry, parameters, counter));
  }

 private:
  bool UsesCounter(const Instruction& instruction) const {
    return instruction.opcode == kRngGetAndUpdateState ||
           std::ranges::any_of(instruction.Callees(),
                               [&](ComputationId id) { return uses_counter_[id.index]; });
  }

  Tensor Inline(const Computation& computation, const Tensors& arguments, Tensor& counter) {
    Builder& builder = counter.builder();
    Tensors values;
    for (const Instruction& op : computation.instructions) {
      Tensors operands;
      for (InstId operand : op.operands) operands.push_back(values[operand.index]);
      Builder::Scope scope(builder);
      scope.DerivedFrom(op);
      values.push_back(op.opcode == kParameter ? arguments[op.as<ParameterAttrs>().number]
                                               : Thread(op, operands, counter));
    }
    return values[computation.root.index];
  }

  Tensor Thread(const Instruction& op, const Tensors& operands, Tensor& counter) {
    if (op.opcode == kRngGetAndUpdateState) {
      return std::exchange(counter, AdvanceCounter(counter, op.as<RngStateAttrs>().delta));
    }
    if (op.opcode == kGetTupleElement) {
      return GetTupleElement(operands[0], op.as<TupleIndexAttrs>().index);
    }
    if ((op.opcode != kWhile && op.opcode != kConditional) || !UsesCounter(op)) {
      return counter.builder().Copy(op, operands);
    }
    Tensors results = Untuple(op.opcode == kWhile ? ThreadWhile(op, operands[0], counter)
                                                  : ThreadConditional(op, operands, counter));
    counter = results[0];
    return MakeTuple(counter.builder(), Subrange(results, 1, 1 + std::ssize(op.shape.elements)));
  }

  // The state is (counter, old state..., whether to go on): a condition cannot change the counter,
  // so it is computed before the loop and at the end of the body.
  Tensor ThreadWhile(const Instruction& loop, Tensor initial, Tensor counter) {
    const WhileAttrs& attrs = loop.as<WhileAttrs>();
    auto extend = [&](Tensor state, Tensor at) {
      Tensor goes_on = Inline(module_[attrs.condition], {state}, at);
      return Join(Join({at}, Untuple(state)), {goes_on});
    };
    return RebuildWhile(
        counter.builder(), loop, extend(initial, counter),
        [](Builder&, const Tensors& state) { return state.back(); },
        [&](Builder& builder, const Tensors& state) {
          Tensor at = state[0];
          Tensor old_state = MakeTuple(builder, Subrange(state, 1, std::ssize(state) - 1));
          Tensor next = Inline(module_[attrs.body], {old_state}, at);
          return MakeTuple(builder, extend(next, at));
        });
  }

  Tensor ThreadConditional(const Instruction& conditional, const Tensors& operands,
                           Tensor counter) {
    std::vector<Tensors> inputs;
    for (size_t i = 1; i < operands.size(); ++i)
      inputs.push_back(Join({counter}, Untuple(operands[i])));
    return RebuildConditional(
        conditional, operands[0], inputs, [&](int64_t i, Builder& builder, const Tensors& input) {
          Tensor at = input[0];
          Tensor argument = MakeTuple(builder, Subrange(input, 1, std::ssize(input)));
          Tensor result = Inline(module_[conditional.Callees()[i]], {argument}, at);
          return MakeTuple(builder, Join({at}, Untuple(result)));
        });
  }

  Module& module_;
  std::vector<bool> uses_counter_;  // By computation.
};

}  // namespace

absl::Status ThreadRngState(Module& module, const PassOptions& /*options*/) {
  Threader(module).Run();
  return absl::OkStatus();
}

}  // namespace xjitc
