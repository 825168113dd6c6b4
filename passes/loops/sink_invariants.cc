#include "passes/loops/sink_invariants.h"

#include <algorithm>
#include <map>

#include "ir/analysis/trip_count.h"
#include "ir/rewrite/ops.h"
#include "passes/common/control_flow.h"
#include "passes/common/regions.h"

namespace xjitc {
namespace {

// What a region takes in place of its old inputs, and how it gets each of those back.
class Inputs {
 public:
  // For an input that keeps its value.
  void AddFixed(Tensor value) {
    Recipe recipe;
    if (value.opcode() == kBroadcast) {
      recipe.broadcast = &value.instruction();
      value = value.operand(0);
    }
    if (value.opcode() == kConstant || value.opcode() == kIota) {
      recipe.source = &value.instruction();
    } else {
      recipe.slot = SharedSlot(value, 0);
    }
    recipes_.push_back(recipe);
  }
  void AddCounter(Tensor start, int64_t step) {
    recipes_.push_back({.slot = SharedSlot(start, step)});
  }
  void AddVariable(Tensor start) {
    recipes_.push_back({.slot = std::ssize(values_)});
    values_.push_back(start);
  }

  bool Differs() const {
    return values_.size() != recipes_.size() ||
           std::ranges::any_of(recipes_, [](const Recipe& r) { return r.broadcast != nullptr; });
  }
  const Tensors& values() const { return values_; }

  // The old inputs, from the new.
  Tensors Expand(Builder& builder, const Tensors& slots) const {
    Tensors inputs;
    for (const Recipe& recipe : recipes_) {
      Tensor x = recipe.source != nullptr ? builder.Copy(*recipe.source, {}) : slots[recipe.slot];
      inputs.push_back(recipe.broadcast != nullptr ? builder.Copy(*recipe.broadcast, {x}) : x);
    }
    return inputs;
  }

  // The new state after a trip, from what it was before and from the old state after.
  Tensors Advance(Tensors slots, const Tensors& next, const std::vector<bool>& fixed) const {
    for (size_t i = 0; i < next.size(); ++i) {
      if (!fixed[i]) slots[recipes_[i].slot] = next[i];
    }
    return slots;
  }

 private:
  struct Recipe {
    int64_t slot = 0;                        // Where the value arrives,
    const Instruction* source = nullptr;     // unless this makes it.
    const Instruction* broadcast = nullptr;  // Applied to it, if there is one.
  };

  int64_t SharedSlot(Tensor start, int64_t step) {
    auto [entry, is_new] = shared_.try_emplace({start.id(), step}, std::ssize(values_));
    if (is_new) values_.push_back(start);
    return entry->second;
  }

  std::vector<Recipe> recipes_;
  Tensors values_;
  std::map<std::pair<InstId, int64_t>, int64_t> shared_;
};

// Whether each trip stores the constant that the element began with.
bool IsReset(const Computation& body, int64_t element, Tensor start) {
  const Instruction& next = body[body[body.root].operands[element]];
  return next.opcode == kConstant && next.attrs == start.instruction().attrs;
}

std::optional<Tensor> SinkIntoLoop(Tensor loop) {
  Builder& builder = loop.builder();
  const Computation& condition = ConditionOf(loop);
  const Computation& body = BodyOf(loop);
  Inputs inputs;
  std::vector<bool> fixed;
  for (Tensor start : loop.operand(0).operands()) {
    int64_t element = std::ssize(fixed);
    fixed.push_back(IsUnchanged(body, element) || IsReset(body, element, start));
    if (fixed.back()) {
      inputs.AddFixed(start);
    } else if (std::optional<int64_t> step = MatchStep(builder.module(), body, element)) {
      inputs.AddCounter(start, *step);
    } else {
      inputs.AddVariable(start);
    }
  }
  if (!inputs.Differs()) return std::nullopt;
  Tensor rebuilt = RebuildWhile(
      builder, loop.instruction(), inputs.values(),
      [&](Builder& b, const Tensors& s) { return InlineRegion(b, condition, inputs.Expand(b, s)); },
      [&](Builder& b, const Tensors& s) {
        Tensors next = Untuple(InlineRegion(b, body, inputs.Expand(b, s)));
        return MakeTuple(b, inputs.Advance(s, next, fixed));
      });
  return MakeTuple(builder, inputs.Expand(builder, Untuple(rebuilt)));
}

std::optional<Tensor> SinkIntoBranches(Tensor conditional) {
  const std::vector<ComputationId>& branches = conditional.attrs<ConditionalAttrs>().branches;
  std::vector<Inputs> inputs(branches.size());
  std::vector<Tensors> operands;
  for (size_t i = 0; i < branches.size(); ++i) {
    for (Tensor value : conditional.operand(i + 1).operands()) inputs[i].AddFixed(value);
    operands.push_back(inputs[i].values());
  }
  if (std::ranges::none_of(inputs, &Inputs::Differs)) return std::nullopt;
  return RebuildConditional(conditional.instruction(), conditional.operand(0), operands,
                            [&](int64_t i, Builder& b, const Tensors& s) {
                              const Computation& branch = b.module()[branches[i]];
                              return InlineRegion(b, branch, inputs[i].Expand(b, s));
                            });
}

}  // namespace

absl::Status SinkInvariants(Module& module, const PassOptions& /*options*/) {
  RewriteControlFlow(module, RegionOrder::kOutermostFirst, [](Tensor op) {
    return op.opcode() == kWhile ? SinkIntoLoop(op) : SinkIntoBranches(op);
  });
  return absl::OkStatus();
}

}  // namespace xjitc
