#include "ir/hlo/queries.h"

namespace xjitc {

std::vector<const Instruction*> FindInstructions(
    const Module& module, absl::FunctionRef<bool(const Instruction&)> wanted) {
  std::vector<const Instruction*> found;
  for (ComputationId id : module.PostOrder()) {
    for (const Instruction& instruction : module[id].instructions) {
      if (wanted(instruction)) found.push_back(&instruction);
    }
  }
  return found;
}

void ForEachInstruction(Module& module, absl::FunctionRef<void(Instruction&)> visit) {
  for (ComputationId id : module.PostOrder()) {
    for (Instruction& instruction : module[id].instructions) visit(instruction);
  }
}

bool IsCallOf(const Instruction& instruction, absl::string_view target) {
  return instruction.opcode == kCustomCall && instruction.as<CustomCallAttrs>().target == target;
}

std::string FrontendAttribute(const Instruction& instruction, const std::string& name) {
  const FrontendAttributes& attributes = instruction.annotations().frontend_attributes;
  auto found = attributes.find(name);
  return found == attributes.end() ? "" : found->second;
}

void SetFrontendAttribute(Instruction& instruction, const std::string& name, std::string value) {
  Annotations annotations = instruction.annotations();
  annotations.frontend_attributes[name] = std::move(value);
  instruction.set_annotations(std::move(annotations));
}

std::vector<InstId> ResultsOf(const Computation& computation) {
  const Instruction& root = computation[computation.root];
  return root.opcode == kMakeTuple ? root.operands : std::vector{computation.root};
}

}  // namespace xjitc
