#include "passes/loops/stacked_output.h"

#include <algorithm>

#include "ir/rewrite/ops.h"
#include "passes/common/regions.h"

namespace xjitc {
namespace {

// The counter as `id` sees it, after constants are added to it or it is subtracted from them.
std::optional<Induction> Follow(const Computation& body, InstId id, Induction counter) {
  constexpr int kMaxSteps = 4;
  int64_t offset = 0, sign = 1;
  auto constant = [&](InstId x) -> std::optional<int64_t> {
    if (body[x].opcode != kConstant || !IsSigned(body[x].shape.type)) return std::nullopt;
    int64_t value = body[x].as<ConstantAttrs>().literal.GetInteger(0);
    return value == static_cast<int32_t>(value) ? std::optional(value) : std::nullopt;
  };
  for (int step = 0; ElementRead(body, id) != counter.element; ++step) {
    const Instruction& op = body[id];
    if (step == kMaxSteps || (op.opcode != kAdd && op.opcode != kSubtract)) return std::nullopt;
    int side = op.opcode == kAdd ? 1 : 0;
    std::optional<int64_t> term = constant(op.operands[side]);
    if (!term) return std::nullopt;
    offset += sign * *term;
    if (op.opcode == kSubtract) sign = -sign;
    id = op.operands[1 - side];
  }
  counter.start = offset + sign * counter.start;
  counter.step *= sign;
  return counter;
}

}  // namespace

Tensor StackedOutput::FromRows(Tensor rows, const Dims& dims) const {
  Tensor stacked = Reshape(rows, dims);
  return reverse ? Reverse(stacked, {0}) : stacked;
}

std::optional<StackedOutput> MatchStackedOutput(const Computation& body, const Induction& counter,
                                                int64_t element) {
  const Instruction& write = body[body[body.root].operands[element]];
  if (write.opcode != kDynamicUpdateSlice || write.shape.rank() == 0 ||
      ElementRead(body, write.operands[0]) != element ||
      BitWidth(body[write.operands[2]].shape.type) < 32 || counter.trip_count > INT32_MAX) {
    return std::nullopt;
  }
  Dims stacked = body[write.operands[1]].shape.dims;
  bool is_row = std::exchange(stacked[0], counter.trip_count) == 1;
  std::optional<Induction> index = Follow(body, write.operands[2], counter);
  if (!is_row || stacked != write.shape.dims || !index || std::abs(index->step) != 1 ||
      index->start != (index->step > 0 ? 0 : counter.trip_count - 1)) {
    return std::nullopt;
  }
  return StackedOutput{write.operands[1], index->step < 0};
}

bool IsOnlyWritten(Tensor loop, int64_t element) {
  const Computation& body = BodyOf(loop);
  InstId write = body[body.root].operands[element];
  int64_t uses = 0;
  for (const Instruction& op : body.instructions) uses += std::ranges::count(op.operands, write);
  return uses == 1 && CountReads(body, ConditionOf(loop))[element] == 1;
}

}  // namespace xjitc
