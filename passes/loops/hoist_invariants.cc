#include "passes/loops/hoist_invariants.h"

#include <algorithm>

#include "ir/analysis/index_map.h"
#include "ir/analysis/trip_count.h"
#include "ir/rewrite/ops.h"
#include "passes/common/regions.h"
#include "passes/loops/invariants.h"
#include "passes/loops/split_products.h"
#include "passes/simplify/work.h"

namespace xjitc {
namespace {

// Storing a value this small pays even if it only puts pieces together, as the swaps that make a
// permutation of pivots do. A larger one would be a second copy of them.
constexpr int64_t kMaxSmallBytes = 4096;

// A product reads its factor many times over, and can have it packed if it is an array of its own.
constexpr int64_t kMaxFactorBytes = 8 << 20;

// The concatenation that `operand` is a view of, if it is one of no more than that.
std::optional<InstId> JoinedFactor(const Computation& body, InstId operand) {
  while (body[operand].opcode == kReshape || body[operand].opcode == kTranspose)
    operand = body[operand].operands[0];
  bool is_joined =
      body[operand].opcode == kConcatenate && body[operand].shape.size_bytes() <= kMaxFactorBytes;
  return is_joined ? std::optional(operand) : std::nullopt;
}

std::vector<bool> FindWorthStoring(const Computation& body, const std::vector<bool>& is_invariant) {
  std::vector<bool> stored(body.size());
  std::vector<int64_t> bytes_read(body.size());  // To get each value inside the loop.
  for (InstId id : body.ids()) {
    const Instruction& op = body[id];
    for (InstId x : op.operands) {
      if (!IsContraction(op.opcode) || !is_invariant[x.index]) continue;
      if (std::optional<InstId> joined = JoinedFactor(body, x)) stored[joined->index] = true;
    }
    if (!is_invariant[id.index]) continue;
    int64_t bytes = bytes_read[id.index] = op.shape.size_bytes();
    if (op.opcode == kConstant || ElementRead(body, id)) continue;
    int64_t source_bytes = 0;
    for (InstId x : op.operands) {
      source_bytes = bytes <= kMaxSmallBytes ? source_bytes + bytes_read[x.index]
                                             : std::max(source_bytes, bytes_read[x.index]);
    }
    stored[id.index] = op.shape.is_array() && !IsView(op.opcode) && !op.operands.empty() &&
                       (bytes <= source_bytes || !IsCheap(op.opcode));
    if (!stored[id.index]) bytes_read[id.index] = std::min(bytes, source_bytes);
  }
  return stored;
}

std::optional<Tensor> Hoist(Tensor loop) {
  if (loop.opcode() != kWhile) return std::nullopt;
  Builder& builder = loop.builder();
  const Computation& body = BodyOf(loop);
  auto counter = MatchInduction(builder.module(), builder.computation(), loop.instruction());
  std::vector<bool> is_invariant =
      FindInvariants(builder.module(), body, counter && counter->trip_count > 0);
  // The rewriter offers the new loop in turn.
  if (auto split = SplitOffInvariants(loop, is_invariant)) return split;
  std::vector<InstId> hoisted =
      FindFrontier(body, is_invariant, FindWorthStoring(body, is_invariant));
  if (hoisted.empty()) return std::nullopt;
  Tensors outside = CopyInvariants(loop, is_invariant), added;
  for (InstId id : hoisted) added.push_back(outside[id.index]);
  auto itself = [](const Tensors& /*old_state*/, Tensor value) { return value; };
  return MakeTuple(builder, ExtendLoop(loop, added, hoisted, itself));
}

}  // namespace

absl::Status HoistInvariants(Module& module, const PassOptions& /*options*/) {
  RewriteControlFlow(module, RegionOrder::kInnermostFirst, Hoist);
  return absl::OkStatus();
}

}  // namespace xjitc
