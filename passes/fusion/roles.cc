#include "passes/fusion/roles.h"

#include "ir/analysis/cumulative.h"
#include "ir/analysis/index_map.h"
#include "passes/bodies/make_nest.h"

namespace xjitc {
namespace {

Role RoleOf(const Computation& computation, const Instruction& op, const std::vector<Role>& roles) {
  if (op.opcode == kSort || op.opcode == kTopK || MatchCumulative(computation, op)) {
    return Role::kAlone;
  }
  if (NeedsReductionLoop(computation, op) || UpdatesInPlace(computation, op)) return Role::kAnchor;
  switch (op.opcode) {
    case kConstant:
      return op.shape.is_array() && op.shape.element_count() == 1 ? Role::kFree : Role::kOutside;
    case kGetTupleElement: {
      Role tuple = roles[op.operands[0].index];
      return tuple == Role::kAnchor || tuple == Role::kComputed ? Role::kFree : Role::kOutside;
    }
    case kCopy:
    case kReshape:
      return op.shape.is_array() && op.shape.element_count() > 0 ? Role::kFree : Role::kOutside;
    case kIota:
    case kDynamicSlice:
      return Role::kFree;
    case kConvert: {
      ElementType from = computation[op.operands[0]].shape.type;
      return ByteWidth(from) < ByteWidth(op.shape.type) && ByteWidth(from) <= 2 ? Role::kFree
                                                                                : Role::kComputed;
    }
    case kPad:
    case kConcatenate:
    case kDynamicUpdateSlice:
    case kGather:
      return Role::kComputed;
    default:
      if (IsView(op.opcode)) return Role::kFree;
      return IsElementwise(op.opcode) || IsReduction(op.opcode) ? Role::kComputed : Role::kOutside;
  }
}

}  // namespace

std::vector<Role> AssignRoles(const Computation& computation) {
  std::vector<Role> roles;
  for (const Instruction& op : computation.instructions) {
    roles.push_back(RoleOf(computation, op, roles));
  }
  return roles;
}

bool IsAlias(const Instruction& instruction) {
  return instruction.opcode == kReshape || instruction.opcode == kCopy ||
         instruction.opcode == kGetTupleElement;
}

InstId Owner(const Computation& computation, const std::vector<Role>& roles, InstId id) {
  while (roles[id.index] == Role::kFree && IsAlias(computation[id])) {
    id = computation[id].operands[0];
  }
  return id;
}

int64_t TargetCount(const Computation& computation, const Instruction& instruction) {
  if (!UpdatesInPlace(computation, instruction)) return 0;
  return instruction.opcode == kScatter ? std::ssize(instruction.operands) / 2 : 1;
}

}  // namespace xjitc
