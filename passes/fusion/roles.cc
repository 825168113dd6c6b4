#include "passes/fusion/roles.h"

#include <algorithm>
#include "ir/analysis/cumulative.h"
#include "ir/analysis/index_map.h"
#include "passes/bodies/make_nest.h"

namespace xjitc {
namespace {

InstId SourceOfReshapes(const Computation& computation, InstId id) {
  while (computation[id].opcode == kReshape) id = computation[id].operands[0];
  return id;
}

Role RoleOf(const Computation& computation, const Instruction& op, const std::vector<Role>& roles) {
  if (op.opcode == kSort || op.opcode == kTopK || MatchCumulative(computation, op)) {
    return Role::kAlone;
  }
  if (NeedsReductionLoop(computation, op) || UpdatesInPlace(computation, op)) return Role::kAnchor;
  if (UnpacksWords(computation, op)) return Role::kFree;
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

std::vector<bool> FindExpansions(const Computation& computation) {
  constexpr Opcode kArithmetic[] = {kConvert, kAdd, kSubtract, kMultiply, kFma};
  std::vector<bool> is_quantized;  // It is that, or such elements themselves.
  std::vector<bool> expands;
  for (const Instruction& op : computation.instructions) {
    auto is_source = [&](InstId id) -> bool { return is_quantized[id.index]; };
    auto is_repeated = [&](InstId id) {
      return computation[SourceOfReshapes(computation, id)].opcode == kBroadcast;
    };
    bool is_cheap = std::ranges::count(kArithmetic, op.opcode) > 0 || IsView(op.opcode);
    expands.push_back(is_cheap && std::ranges::count_if(op.operands, is_source) == 1 &&
                      std::ranges::all_of(op.operands, [&](InstId id) {
                        return is_source(id) || is_repeated(id);
                      }));
    bool is_byte = op.shape.is_array() && op.shape.type != kPred && ByteWidth(op.shape.type) == 1;
    is_quantized.push_back(op.opcode != kBroadcast && (expands.back() || is_byte));
  }
  return expands;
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
