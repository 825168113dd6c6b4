#include "ir/rewrite/rewrite.h"

#include <unordered_map>

#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/equivalence.h"
#include "ir/rewrite/ops.h"

namespace xjitc {
namespace {

// Rules that push an op along a chain would otherwise recurse on the length of the program.
constexpr int kMaxRuleDepth = 100;

class Rewriter final : public Builder {
 public:
  Rewriter(Module& module, Rule rule, RewriteOptions options)
      : Builder(module, ""), rule_(rule), options_(options) {}

  bool Run(Computation& old) {
    std::vector<std::vector<InstId>> users = old.Users();
    std::vector<InstId> new_ids;
    for (InstId id : old.ids()) {
      Instruction instruction = old[id];
      for (InstId& operand : instruction.operands) operand = new_ids[operand.index];
      for (InstId& before : instruction.control_predecessors) before = new_ids[before.index];
      current_use_count_ = static_cast<int>(users[id.index].size()) + (id == old.root ? 1 : 0);
      int32_t first_new = computation_.size();
      InstId new_id = Add(std::move(instruction)).id();
      use_counts_[new_id.index] =
          current_use_count_ + (new_id.index < first_new ? use_counts_[new_id.index] : 0);
      new_ids.push_back(new_id);
    }
    old.root = new_ids[old.root.index];
    old.instructions = std::move(computation_.instructions);
    RemoveDeadInstructions(module_, old);
    return changed_;
  }

  Tensor Add(Instruction instruction) override {
    Tensor op = Builder::Add(std::move(instruction));
    use_counts_.push_back(1);
    if (!CanMerge(op.instruction())) return ApplyRule(op);
    size_t hash = EquivalenceHash(op.instruction());
    for (auto [entry, end] = known_.equal_range(hash); entry != end; ++entry) {
      if (!Equivalent(module_, computation_[entry->second.op], op.instruction())) continue;
      computation_.instructions.pop_back();
      use_counts_.pop_back();
      changed_ = changed_ || depth_ == 0;
      return {*this, entry->second.result};
    }
    Tensor result = ApplyRule(op);
    known_.emplace(hash, Known{op.id(), result.id()});
    return result;
  }

  int use_count(InstId id) const { return use_counts_[id.index]; }

 private:
  struct Known {
    InstId op;
    InstId result;  // What the rule made of it.
  };

  bool CanMerge(const Instruction& instruction) const {
    return options_.merge_equal && instruction.control_predecessors.empty() &&
           !IsUninitialized(instruction) && !HasEffect(module_, instruction);
  }

  Tensor ApplyRule(Tensor op) {
    if (depth_ == kMaxRuleDepth) return op;
    if (depth_ == 0) use_counts_[op.id().index] = current_use_count_;
    Scope scope(*this);
    scope.DerivedFrom(op.instruction());
    for (InstId before : op.instruction().control_predecessors) scope.After({*this, before});
    ++depth_;
    std::optional<Tensor> replacement = rule_(op);
    --depth_;
    if (!replacement || replacement->id() == op.id()) return op;
    changed_ = true;
    // An op with an effect would outlive its uses, so it becomes one that has none.
    if (HasEffect(module_, op.instruction())) computation_[op.id()] = {.opcode = kMakeTuple};
    return *replacement;
  }

  Rule rule_;
  RewriteOptions options_;
  std::unordered_multimap<size_t, Known> known_;
  std::vector<int> use_counts_;
  int current_use_count_ = 0;
  int depth_ = 0;
  bool changed_ = false;
};

}  // namespace

bool RewriteComputation(Module& module, ComputationId id, Rule rule, RewriteOptions options) {
  return Rewriter(module, rule, options).Run(module[id]);
}

bool Rewrite(Module& module, Rule rule, RewriteOptions options) {
  bool changed = false;
  std::vector<bool> done;
  for (bool found = true; found;) {
    found = false;
    done.resize(module.computations.size());
    for (ComputationId id : module.PostOrder()) {
      if (done[id.index]) continue;
      done[id.index] = true;
      changed |= RewriteComputation(module, id, rule, options);
      found = done.size() < module.computations.size();
    }
  }
  return changed;
}

std::optional<Tensor> ForwardTupleElement(Tensor op) {
  if (op.opcode() != kGetTupleElement || op.operand(0).opcode() != kMakeTuple) return std::nullopt;
  return op.operand(0).operand(op.attrs<TupleIndexAttrs>().index);
}

int UseCount(Tensor x) {
  const auto* rewriter = dynamic_cast<const Rewriter*>(&x.builder());
  CHECK(rewriter != nullptr);
  return rewriter->use_count(x.id());
}

}  // namespace xjitc
