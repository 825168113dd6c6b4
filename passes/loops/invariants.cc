#include "passes/loops/invariants.h"

#include <algorithm>
#include <map>

#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/control_flow.h"
#include "passes/common/regions.h"

namespace xjitc {

std::vector<bool> FindInvariants(const Module& module, const Computation& body, bool surely_runs) {
  std::vector<bool> is_invariant;
  for (InstId id : body.ids()) {
    const Instruction& op = body[id];
    if (std::optional<int64_t> element = ElementRead(body, id)) {
      is_invariant.push_back(IsUnchanged(body, *element));
      continue;
    }
    bool is_opaque = IsControlFlow(op) || op.opcode == kCustomCall;
    bool can_move = op.opcode != kParameter && op.opcode != kAfterAll && id != body.root &&
                    !IsUninitialized(op) && (surely_runs || !is_opaque);
    is_invariant.push_back(
        can_move &&
        std::ranges::all_of(op.operands, [&](InstId x) { return is_invariant[x.index]; }) &&
        !HasEffect(module, op));
  }
  return is_invariant;
}

Tensors CopyInvariants(Tensor loop, const std::vector<bool>& is_invariant) {
  const Computation& body = BodyOf(loop);
  Tensors values(body.size());
  for (InstId id : body.ids()) {
    if (!is_invariant[id.index]) continue;
    if (std::optional<int64_t> element = ElementRead(body, id)) {
      values[id.index] = loop.operand(0).operand(*element);
      continue;
    }
    Tensors operands;
    for (InstId operand : body[id].operands) operands.push_back(values[operand.index]);
    values[id.index] = loop.builder().Copy(body[id], operands);
  }
  return values;
}

std::vector<InstId> FindFrontier(const Computation& body, const std::vector<bool>& movable,
                                 const std::vector<bool>& stored) {
  std::vector<InstId> frontier;
  std::vector<bool> is_read(body.size());
  for (int32_t i = body.size() - 1; i >= 0; --i) {
    if (movable[i] && !is_read[i]) continue;
    if (stored[i]) {
      frontier.push_back({i});
    } else {
      for (InstId operand : body.instructions[i].operands) is_read[operand.index] = true;
    }
  }
  std::ranges::reverse(frontier);
  return frontier;
}

Tensors ExtendLoop(Tensor loop, const Tensors& added, const std::vector<InstId>& replaced,
                   StandIn stand_in) {
  Tensors state = loop.operand(0).operands();
  int64_t count = std::ssize(state);
  Tensor rebuilt = WithNewBody(loop, Join(state, added), [&](Builder& b, const Tensors& s) {
    Tensors old_state = Subrange(s, 0, count);
    std::map<InstId, Tensor> stand_ins;
    for (size_t i = 0; i < replaced.size(); ++i)
      stand_ins[replaced[i]] = stand_in(old_state, s[count + i]);
    auto substitute = [&](InstId id, const Tensors& /*operands*/) {
      return stand_ins.contains(id) ? std::optional(stand_ins[id]) : std::nullopt;
    };
    Tensors next = Untuple(InlineRegion(b, BodyOf(loop), old_state, substitute));
    return MakeTuple(b, Join(next, Subrange(s, count, std::ssize(s))));
  });
  return Subrange(Untuple(rebuilt), 0, count);
}

}  // namespace xjitc
