#include "ir/rewrite/clone.h"

namespace xjitc {
namespace {

// A computation's copy, which still calls the original's callees.
struct Copy {
  Computation computation;
  std::vector<InstId> new_ids;
};

// Points `references`, which `user` holds, at the copies made so far.
absl::Status Redirect(std::vector<InstId>& references, const Instruction& user,
                      absl::string_view relation, const Computation& original,
                      const std::vector<InstId>& new_ids) {
  for (InstId& id : references) {
    if (!new_ids[id.index].valid()) {
      return ErrorAt(user, "%s `%s`, which the clone of `%s` leaves out", relation,
                     original[id].name, original.name);
    }
    id = new_ids[id.index];
  }
  return absl::OkStatus();
}

absl::StatusOr<Copy> CopyInstructions(const Computation& original, const CloneOptions& options) {
  Copy copy{.computation = {.name = original.name + options.suffix,
                            .execution_thread = original.execution_thread,
                            .location = original.location},
            .new_ids = std::vector<InstId>(original.size())};
  for (InstId id : original.ids()) {
    auto replacement = options.replacements.find(id);
    bool replaced = replacement != options.replacements.end();
    if (replaced && !replacement->second) continue;
    Instruction instruction = replaced ? *replacement->second : original[id];
    RETURN_IF_ERROR(Redirect(instruction.operands, instruction, "uses", original, copy.new_ids));
    RETURN_IF_ERROR(Redirect(instruction.control_predecessors, instruction, "control-depends on",
                             original, copy.new_ids));
    copy.new_ids[id.index] = copy.computation.Append(std::move(instruction));
  }
  InstId root = options.root.valid() ? options.root : original.root;
  copy.computation.root = copy.new_ids[root.index];
  if (!copy.computation.root.valid()) {
    return ErrorAt(original[root], "is the root of `%s`, but its clone leaves it out",
                   original.name);
  }
  return copy;
}

// Adds clones to a module. A callee is added as soon as it is met and has its own callees cloned
// later, so that the depth of calls costs no stack.
class Cloner {
 public:
  Cloner(const Module& source, Module& target, std::string suffix, CloneMap& map)
      : source_(source), target_(target), whole_{.suffix = std::move(suffix)}, map_(map) {}

  ComputationId Add(ComputationId original, Copy copy) {
    ComputationId clone = target_.Add(std::move(copy.computation));
    map_.computations[original] = {clone, std::move(copy.new_ids)};
    unfinished_.push_back(clone);
    return clone;
  }

  void RedirectCallees(Instruction& instruction) {
    instruction.ForEachCallee([&](ComputationId& callee) {
      callee = map_.computations.contains(callee)
                   ? map_[callee]
                   : Add(callee, *CopyInstructions(source_[callee], whole_));
    });
  }

  void Finish() {
    for (; !unfinished_.empty(); unfinished_.pop_front()) {
      for (Instruction& instruction : target_[unfinished_.front()].instructions) {
        RedirectCallees(instruction);
      }
    }
  }

 private:
  const Module& source_;
  Module& target_;
  CloneOptions whole_;  // For the callees, which lose nothing.
  CloneMap& map_;
  std::deque<ComputationId> unfinished_;
};

}  // namespace

absl::StatusOr<ComputationId> CloneComputation(const Module& source, ComputationId original,
                                               Module& target, const CloneOptions& options,
                                               CloneMap* map) {
  ASSIGN_OR_RETURN(Copy copy, CopyInstructions(source[original], options));
  CloneMap own_map;
  Cloner cloner(source, target, options.suffix, map != nullptr ? *map : own_map);
  ComputationId clone = cloner.Add(original, std::move(copy));
  cloner.Finish();
  return clone;
}

void CloneCallees(const Module& source, Instruction& instruction, Module& target, CloneMap& map) {
  Cloner cloner(source, target, "", map);
  cloner.RedirectCallees(instruction);
  cloner.Finish();
}

}  // namespace xjitc
