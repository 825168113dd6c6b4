#include "passes/loops/hoist_invariants.h"

#include <algorithm>

#include "ir/dead_code.h"
#include "ir/ops.h"
#include "passes/loops/regions.h"
#include "passes/loops/trip_count.h"
#include "passes/lowering/control_flow.h"
#include "passes/lowering/values.h"
#include "passes/simplify/work.h"

namespace xjitc {
namespace {

// Says which instructions of a body are the same on every trip, and which of those to store.
class Invariants {
 public:
  // Unless the loop `surely_runs`, nothing that could fail or take long may move out of it.
  Invariants(const Module& module, const Computation& body, bool surely_runs)
      : body_(body), values_(body.size()) {
    for (InstId id : body.ids()) {
      const Instruction& op = body[id];
      if (std::optional<int64_t> element = ElementRead(body, id)) {
        values_[id.index] = {IsUnchanged(body, *element), false, op.shape.size_bytes()};
        continue;
      }
      bool is_opaque = IsControlFlow(op) || op.opcode == kCustomCall;
      bool can_move = op.opcode != kParameter && op.opcode != kAfterAll && id != body.root &&
                      !IsUninitialized(op) && (surely_runs || !is_opaque);
      if (can_move && std::ranges::all_of(op.operands, [&](InstId x) { return Has(x); }) &&
          !HasEffect(module, op)) {
        values_[id.index] = Describe(op);
      }
    }
  }

  bool Has(InstId id) const { return values_[id.index].is_invariant; }

  // The stored values that what stays in the loop reads.
  std::vector<InstId> Hoisted() const {
    std::vector<InstId> hoisted;
    std::vector<bool> is_read(body_.size());
    for (int32_t i = body_.size() - 1; i >= 0; --i) {
      if (values_[i].is_invariant && !is_read[i]) continue;
      if (values_[i].is_stored) {
        hoisted.push_back({i});
        continue;
      }
      for (InstId operand : body_.instructions[i].operands) is_read[operand.index] = true;
    }
    std::ranges::reverse(hoisted);
    return hoisted;
  }

 private:
  struct Value {
    bool is_invariant = false;
    bool is_stored = false;
    int64_t bytes_read = 0;  // To get it inside the loop.
  };

  Value Describe(const Instruction& op) const {
    int64_t bytes = op.shape.size_bytes();
    if (op.opcode == kConstant) return {true, false, bytes};
    int64_t source_bytes = 0;
    for (InstId x : op.operands) source_bytes = std::max(source_bytes, values_[x.index].bytes_read);
    bool is_stored = op.shape.is_array() && !IsView(op.opcode) && !op.operands.empty() &&
                     (bytes <= source_bytes || !IsCheap(op.opcode));
    return {true, is_stored, is_stored ? bytes : std::min(bytes, source_bytes)};
  }

  const Computation& body_;
  std::vector<Value> values_;
};

// The values of the invariants, built before `loop`.
Tensors CopyInvariants(Tensor loop, const Computation& body, const Invariants& invariants) {
  Tensors values(body.size());
  for (InstId id : body.ids()) {
    if (!invariants.Has(id)) continue;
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

std::optional<Tensor> Hoist(Tensor loop) {
  if (loop.opcode() != kWhile) return std::nullopt;
  Builder& builder = loop.builder();
  const Module& module = builder.module();
  const Computation& condition = module[loop.attrs<WhileAttrs>().condition];
  const Computation& body = module[loop.attrs<WhileAttrs>().body];
  auto counter = MatchInduction(module, builder.computation(), loop.instruction());
  Invariants invariants(module, body, counter && counter->trip_count > 0);
  std::vector<InstId> hoisted = invariants.Hoisted();
  if (hoisted.empty()) return std::nullopt;

  Tensors outside = CopyInvariants(loop, body, invariants);
  Tensors state = loop.operand(0).operands();
  int64_t old_count = std::ssize(state);
  for (InstId id : hoisted) state.push_back(outside[id.index]);
  Tensor rebuilt = RebuildWhile(
      builder, loop.instruction(), state,
      [&](Builder& b, const Tensors& s) {
        return InlineRegion(b, condition, Subrange(s, 0, old_count));
      },
      [&](Builder& b, const Tensors& s) {
        Tensors added = Subrange(s, old_count, std::ssize(s));
        Tensors known(body.size());
        for (size_t i = 0; i < hoisted.size(); ++i) known[hoisted[i].index] = added[i];
        Tensor next = InlineRegion(b, body, Subrange(s, 0, old_count), known);
        return MakeTuple(b, Join(Untuple(next), added));
      });
  return MakeTuple(builder, Subrange(Untuple(rebuilt), 0, old_count));
}

}  // namespace

absl::Status HoistInvariants(Module& module, const PassOptions& /*options*/) {
  RewriteControlFlow(module, RegionOrder::kInnermostFirst, Hoist);
  return absl::OkStatus();
}

}  // namespace xjitc
