#include "ir/hlo/module.h"

#include "absl/container/flat_hash_set.h"

namespace xjitc {

InstId Computation::Append(Instruction instruction) {
  instructions.push_back(std::move(instruction));
  return InstId{size() - 1};
}

void Computation::Reorder(const std::vector<InstId>& order) {
  std::deque<Instruction> old = std::exchange(instructions, {});
  std::vector<InstId> new_ids(old.size());
  for (InstId id : order) {
    Instruction& instruction = old[id.index];
    for (InstId& operand : instruction.operands) operand = new_ids[operand.index];
    for (InstId& before : instruction.control_predecessors) before = new_ids[before.index];
    new_ids[id.index] = Append(std::move(instruction));
  }
  root = new_ids[root.index];
}

std::vector<InstId> Computation::Parameters() const {
  std::vector<InstId> parameters;
  for (InstId id : ids()) {
    if ((*this)[id].opcode != kParameter) continue;
    int64_t number = (*this)[id].as<ParameterAttrs>().number;
    if (number >= std::ssize(parameters)) parameters.resize(number + 1);
    parameters[number] = id;
  }
  return parameters;
}

Shape Computation::TupleOf(const std::vector<InstId>& values) const {
  Shape tuple;
  for (InstId id : values) tuple.elements.push_back((*this)[id].shape);
  return tuple;
}

std::vector<std::vector<InstId>> Computation::Users() const {
  std::vector<std::vector<InstId>> users(size());
  for (InstId id : ids()) {
    for (InstId operand : (*this)[id].operands) {
      std::vector<InstId>& list = users[operand.index];
      if (list.empty() || list.back() != id) list.push_back(id);
    }
  }
  return users;
}

ComputationId Module::Add(Computation computation) {
  computations.push_back(std::move(computation));
  return ComputationId{static_cast<int32_t>(computations.size() - 1)};
}

std::vector<ComputationId> Module::PostOrder(ComputationId top) const {
  struct Visit {
    ComputationId id;
    bool callees_done;
  };
  std::vector<ComputationId> order;
  absl::flat_hash_set<ComputationId> seen;
  std::vector<Visit> stack = {{top, false}};
  while (!stack.empty()) {
    Visit visit = stack.back();
    stack.pop_back();
    if (visit.callees_done) {
      order.push_back(visit.id);
    } else if (seen.insert(visit.id).second) {
      stack.push_back({visit.id, true});
      const std::deque<Instruction>& instructions = (*this)[visit.id].instructions;
      for (auto caller = instructions.rbegin(); caller != instructions.rend(); ++caller) {
        std::vector<ComputationId> callees = caller->Callees();
        for (; !callees.empty(); callees.pop_back()) stack.push_back({callees.back(), false});
      }
    }
  }
  return order;
}

}  // namespace xjitc
