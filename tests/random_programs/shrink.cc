#include "tests/random_programs/shrink.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "ir/analysis/verifier.h"
#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/rewrite.h"

namespace xjitc::random_programs {
namespace {

int64_t Size(const Module& module) {
  int64_t size = std::ssize(module.aliases);
  for (ComputationId id : module.PostOrder()) {
    for (const Instruction& op : module[id].instructions) {
      size += (op.opcode == kParameter  ? 2
               : op.opcode == kConstant ? 3
                                        : 4) +
              std::ssize(op.operands) + (op.shared_annotations ? 1 : 0);
    }
  }
  return size;
}

// Drops dead code, and the entry's unused parameters.
void Tidy(Module& module) {
  for (ComputationId id : module.PostOrder()) RemoveDeadInstructions(module, module[id]);
  Computation& entry = module.entry();
  std::vector<std::vector<InstId>> users = entry.Users();
  int64_t count = 0;
  std::vector<InputOutputAlias> aliases;
  for (InstId id : entry.Parameters()) {
    int64_t& number = entry[id].as<ParameterAttrs>().number;
    auto alias = std::ranges::find(module.aliases, number, &InputOutputAlias::parameter);
    if (alias != module.aliases.end()) {
      aliases.push_back({.output_index = alias->output_index, .parameter = count});
    } else if (users[id.index].empty()) {
      entry[id] = {.opcode = kMakeTuple};
      continue;
    }
    number = count++;
  }
  module.aliases = std::move(aliases);
  RemoveDeadInstructions(module, entry);
}

// The indices of a scatter that overwrites must stay distinct.
std::vector<bool> Pinned(const Computation& computation) {
  std::vector<bool> pinned(computation.size());
  for (const Instruction& op : computation.instructions) {
    if (op.opcode != kScatter) continue;
    InstId indices = op.operands[op.operands.size() / 2];
    if (computation[indices].shape.type != kS64) continue;
    pinned[indices.index] = true;
    for (InstId operand : computation[indices].operands) pinned[operand.index] = true;
  }
  return pinned;
}

class Shrinker {
 public:
  Shrinker(Module module, absl::FunctionRef<bool(const Module&)> still_fails)
      : best_(std::move(module)), still_fails_(still_fails) {}

  Module Run() {
    Attempt([](Module&) {});
    Attempt([](Module& module) { module.aliases.clear(); });
    Attempt([](Module& module) {
      for (Computation& computation : module.computations) {
        for (Instruction& op : computation.instructions) op.shared_annotations = nullptr;
      }
    });
    for (int64_t size = INT64_MAX; Size(best_) < size;) {
      size = Size(best_);
      DropResults();
      Cut(best_.entry_id);
    }
    return best_;
  }

 private:
  bool Attempt(absl::FunctionRef<void(Module&)> edit) {
    Module candidate = best_;
    edit(candidate);
    Tidy(candidate);
    if (Size(candidate) >= Size(best_) || !Verify(candidate).ok() || !still_fails_(candidate)) {
      return false;
    }
    best_ = std::move(candidate);
    return true;
  }

  bool AttemptResults(const std::vector<InstId>& results) {
    return Attempt([&](Module& module) {
      Computation& entry = module.entry();
      const std::vector<InstId>& old = entry[entry.root].operands;
      Instruction root = {.opcode = kMakeTuple, .operands = results, .name = "results"};
      for (InstId id : results) root.shape.elements.push_back(entry[id].shape);
      for (InputOutputAlias& alias : module.aliases) {
        alias.output_index[0] =
            std::ranges::find(results, old[alias.output_index[0]]) - results.begin();
      }
      std::erase_if(module.aliases,
                    [&](auto& alias) { return alias.output_index[0] == results.size(); });
      entry.root = entry.Append(std::move(root));
    });
  }

  void DropResults() {
    auto results = [&] { return best_.entry()[best_.entry().root].operands; };
    for (InstId result : results()) {
      if (AttemptResults({result})) break;
    }
    for (int64_t i = std::ssize(results()) - 1; i >= 0; --i) {
      std::vector<InstId> fewer = results();
      fewer.erase(fewer.begin() + i);
      if (!fewer.empty()) AttemptResults(fewer);
    }
    // The first value that goes wrong.
    for (InstId id = {0}; id < best_.entry().root; ++id.index) {
      const Instruction& op = best_.entry()[id];
      if (op.shape.is_array() && !op.operands.empty() && AttemptResults({id})) break;
    }
  }

  // Replaces a loop by one turn of it, and a conditional or a call by a body.
  bool AttemptInlining(ComputationId where, InstId id) {
    Instruction op = best_[where][id];
    if (op.opcode != kWhile && op.opcode != kConditional && op.opcode != kCall) return false;
    std::vector<ComputationId> callees = op.Callees();
    for (size_t i = op.opcode == kWhile ? 1 : 0; i < callees.size(); ++i) {
      auto inline_callee = [&](Tensor x) -> std::optional<Tensor> {
        if (x.opcode() == kGetTupleElement && x.operand(0).opcode() == kMakeTuple) {
          return x.operand(0).operand(x.attrs<TupleIndexAttrs>().index);
        }
        if (x.instruction().Callees() != callees) return std::nullopt;
        Tensors arguments = op.opcode == kConditional ? Tensors{x.operand(i + 1)} : x.operands();
        return x.builder().Inline(x.builder().module()[callees[i]], arguments);
      };
      if (Attempt([&](Module& module) { RewriteComputation(module, where, inline_callee); }))
        return true;
    }
    return false;
  }

  // Replaces an array by a new parameter, by an earlier value, or by a constant.
  bool AttemptReplacing(ComputationId where, InstId id) {
    Instruction op = best_[where][id];
    if (!op.shape.is_array() || op.operands.empty() || Pinned(best_[where])[id.index]) return false;
    auto replace_by = [&](Opcode opcode, Attrs attrs) {
      return Attempt([&](Module& module) {
        module[where][id] = {.opcode = opcode,
                             .shape = op.shape,
                             .attrs = attrs,
                             .name = absl::StrCat("q", ++parameter_count_)};
      });
    };
    if (where == best_.entry_id &&
        replace_by(kParameter, ParameterAttrs{std::ssize(best_.entry().Parameters())})) {
      return true;
    }
    std::vector<InstId> candidates = op.operands;
    for (InstId other = {0}; other < id && where != best_.entry_id; ++other.index) {
      if (best_[where][other].opcode == kGetTupleElement) candidates.push_back(other);
    }
    for (InstId other : candidates) {
      if (best_[where][other].shape != op.shape) continue;
      auto bypass = [&](Module& module) {
        for (Instruction& user : module[where].instructions)
          std::ranges::replace(user.operands, id, other);
      };
      if (Attempt(bypass)) return true;
    }
    return where != best_.entry_id && op.opcode != kGetTupleElement && op.shape.rank() > 0 &&
           replace_by(kIota, IotaAttrs{op.shape.rank() - 1});
  }

  void Cut(ComputationId where) {
    // Counting from the end is stable, since a cut only removes what comes before it.
    for (int32_t from_end = 1; from_end <= best_[where].size(); ++from_end) {
      InstId id = {best_[where].size() - from_end};
      if (AttemptInlining(where, id) || AttemptReplacing(where, id)) continue;
      Attempt([&](Module& module) { module[where][id].shared_annotations = nullptr; });
    }
    std::vector<ComputationId> bodies;
    for (const Instruction& op : best_[where].instructions) {
      if (op.opcode == kWhile) bodies.push_back(op.as<WhileAttrs>().body);
      if (op.opcode == kConditional) std::ranges::copy(op.Callees(), std::back_inserter(bodies));
    }
    for (ComputationId body : bodies) Cut(body);
  }

  Module best_;
  absl::FunctionRef<bool(const Module&)> still_fails_;
  int64_t parameter_count_ = 0;
};

}  // namespace

Module Shrink(Module module, absl::FunctionRef<bool(const Module&)> still_fails) {
  return Shrinker(std::move(module), still_fails).Run();
}

}  // namespace xjitc::random_programs
