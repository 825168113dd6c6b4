// Small questions about a module and its instructions.

#pragma once

#include "absl/functional/function_ref.h"
#include "ir/hlo/module.h"

namespace xjitc {

inline int64_t ReplicaCount(const Module& module) { return module.replica_count.value_or(1); }
inline int64_t PartitionCount(const Module& module) { return module.partition_count.value_or(1); }
inline int64_t InstanceCount(const Module& module) {
  return ReplicaCount(module) * PartitionCount(module);
}

// The instructions that the entry reaches and `wanted` picks, callees first.
std::vector<const Instruction*> FindInstructions(
    const Module& module, absl::FunctionRef<bool(const Instruction&)> wanted);
void ForEachInstruction(Module& module, absl::FunctionRef<void(Instruction&)> visit);

bool IsCallOf(const Instruction& instruction, absl::string_view target);
// Empty if the instruction has none of that name.
std::string FrontendAttribute(const Instruction& instruction, const std::string& name);
void SetFrontendAttribute(Instruction& instruction, const std::string& name, std::string value);

// The root, or the operands of a tuple there.
std::vector<InstId> ResultsOf(const Computation& computation);

}  // namespace xjitc
