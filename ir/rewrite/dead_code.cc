#include "ir/rewrite/dead_code.h"

#include <algorithm>

namespace xjitc {
namespace {

bool HasOwnEffect(const Instruction& instruction) {
  return IsEffect(instruction.opcode) ||
         (instruction.opcode == kCustomCall && instruction.as<CustomCallAttrs>().has_side_effect);
}

std::vector<bool> FindLive(const Module& module, const Computation& computation) {
  std::vector<bool> live(computation.size());
  live[computation.root.index] = true;
  for (int32_t i = computation.size() - 1; i >= 0; --i) {
    const Instruction& instruction = computation.instructions[i];
    live[i] = live[i] || instruction.opcode == kParameter || HasEffect(module, instruction);
    if (!live[i]) continue;
    for (InstId operand : instruction.operands) live[operand.index] = true;
  }
  return live;
}

}  // namespace

bool HasEffect(const Module& module, const Instruction& instruction) {
  if (HasOwnEffect(instruction)) return true;
  for (ComputationId callee : instruction.Callees()) {
    for (ComputationId id : module.PostOrder(callee)) {
      if (std::ranges::any_of(module[id].instructions, HasOwnEffect)) return true;
    }
  }
  return false;
}

bool HasEffect(const Module& module, const Computation& computation) {
  return std::ranges::any_of(computation.instructions,
                             [&](const Instruction& op) { return HasEffect(module, op); });
}

void RemoveDeadInstructions(const Module& module, Computation& computation) {
  std::vector<bool> live = FindLive(module, computation);
  if (std::ranges::count(live, false) == 0) return;
  std::deque<Instruction> old = std::exchange(computation.instructions, {});
  std::vector<InstId> new_ids(old.size());
  for (size_t i = 0; i < old.size(); ++i) {
    Instruction& instruction = old[i];
    std::vector<InstId> predecessors;
    for (InstId id : instruction.control_predecessors) {
      const std::vector<InstId>& inherited = old[id.index].control_predecessors;
      if (live[id.index]) predecessors.push_back(new_ids[id.index]);
      if (!live[id.index])
        predecessors.insert(predecessors.end(), inherited.begin(), inherited.end());
    }
    std::ranges::sort(predecessors);
    predecessors.erase(std::unique(predecessors.begin(), predecessors.end()), predecessors.end());
    instruction.control_predecessors = std::move(predecessors);
    if (!live[i]) continue;
    for (InstId& operand : instruction.operands) operand = new_ids[operand.index];
    new_ids[i] = computation.Append(std::move(instruction));
  }
  computation.root = new_ids[computation.root.index];
}

void RemoveDeadComputations(Module& module) {
  std::vector<ComputationId> order = module.PostOrder();
  std::deque<Computation> old = std::exchange(module.computations, {});
  std::vector<ComputationId> new_ids(old.size());
  for (ComputationId id : order) {
    for (Instruction& instruction : old[id.index].instructions) {
      instruction.ForEachCallee([&](ComputationId& callee) { callee = new_ids[callee.index]; });
    }
    new_ids[id.index] = module.Add(std::move(old[id.index]));
  }
  module.entry_id = new_ids[module.entry_id.index];
}

}  // namespace xjitc
