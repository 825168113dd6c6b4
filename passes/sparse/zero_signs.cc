#include "passes/sparse/zero_signs.h"

#include <cmath>
#include <map>

#include "ir/rewrite/ops.h"
#include "passes/common/regions.h"

namespace xjitc {
namespace {

constexpr int kMaxDepth = 64;

struct Proof {
  bool Holds(InstId id, int depth = 0) {
    if (auto found = known.find(id); found != known.end()) return found->second;
    return known[id] = depth < kMaxDepth && Derive(id, depth);
  }

  // A sum is -0 only if all its terms are.
  bool Derive(InstId id, int depth) {
    const Instruction& op = region[id];
    auto operand = [&](int i) { return Holds(op.operands[i], depth + 1); };
    if (!op.shape.is_array()) return false;
    switch (op.opcode) {
      case kConstant:
        return op.shape.element_count() == 1 &&
               !std::signbit(op.as<ConstantAttrs>().literal.GetDouble(0));
      case kGetTupleElement:
        return assumed.contains(ElementRead(region, id).value_or(-1));
      case kAdd:
        return operand(0) || operand(1);
      case kSubtract:
      case kBroadcast:
      case kReshape:
      case kDynamicSlice:
      case kGather:
      case kOptBarrier:
        return operand(0);
      case kSelect:
        return operand(1) && operand(2);
      case kDynamicUpdateSlice:
        return operand(0) && operand(1);
      case kScatter: {
        const Computation& combiner = module[op.as<ScatterAttrs>().to_apply];
        return operand(0) && (MatchCombiner(combiner) == kAdd ||
                              (combiner[combiner.root].opcode == kParameter && operand(2)));
      }
      default:
        return false;
    }
  }

  const Module& module;
  const Computation& region;
  const std::set<int64_t>& assumed;
  std::map<InstId, bool> known;
};

}  // namespace

bool LacksNegativeZero(const Module& module, const Computation& region, InstId id,
                       const std::set<int64_t>& assumed) {
  return Proof{module, region, assumed}.Holds(id);
}

bool KeepsOutNegativeZero(const Module& module, const Computation& body, int64_t element) {
  return LacksNegativeZero(module, body, body[body.root].operands[element], {element});
}

}  // namespace xjitc
