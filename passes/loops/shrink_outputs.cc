#include "passes/loops/shrink_outputs.h"

#include <map>

#include "ir/rewrite/ops.h"
#include "passes/common/control_flow.h"
#include "passes/common/regions.h"
#include "passes/loops/hoist_invariants.h"
#include "passes/loops/invariants.h"
#include "passes/loops/remove_dead_state.h"
#include "passes/loops/sink_invariants.h"
#include "passes/loops/stacked_output.h"
#include "passes/simplify/simplify.h"

namespace xjitc {
namespace {

// The results of `loop`, if its trips hand on the `skipped` elements as they came.
Tensors WithoutWriting(Tensor loop, const Dims& skipped) {
  return Untuple(
      WithNewBody(loop, loop.operand(0).operands(), [&](Builder& b, const Tensors& state) {
        Tensors next = Untuple(InlineRegion(b, BodyOf(loop), state));
        for (int64_t i : skipped) next[i] = state[i];
        return MakeTuple(b, next);
      }));
}

Tensor RepeatRow(Tensor row, const Dims& stacked) {
  Dims others = Sequence(1, std::ssize(stacked));
  return Broadcast(Reshape(row, Pick(stacked, others)), stacked, others);
}

std::optional<Tensor> Shrink(Tensor loop) {
  if (loop.opcode() != kWhile) return std::nullopt;
  Builder& builder = loop.builder();
  auto counter = MatchInduction(builder.module(), builder.computation(), loop.instruction());
  if (!counter || counter->trip_count == 0) return std::nullopt;
  const Computation& body = BodyOf(loop);
  std::vector<bool> is_invariant = FindInvariants(builder.module(), body, /*surely_runs=*/false);
  std::map<StackedOutput, int64_t> first_elements;
  std::map<int64_t, StackedOutput> needless;
  for (int64_t i = 0; i < std::ssize(loop.shape().elements); ++i) {
    std::optional<StackedOutput> output = MatchStackedOutput(body, *counter, i);
    if (!output || !IsOnlyWritten(loop, i)) continue;
    if (is_invariant[output->row.index] || !first_elements.emplace(*output, i).second)
      needless[i] = *output;
  }
  if (needless.empty()) return std::nullopt;

  Tensors outside = CopyInvariants(loop, is_invariant);
  Dims skipped;
  for (const auto& [i, output] : needless) skipped.push_back(i);
  Tensors results = WithoutWriting(loop, skipped);
  for (const auto& [i, output] : needless) {
    results[i] = is_invariant[output.row.index]
                     ? RepeatRow(outside[output.row.index], results[i].dims())
                     : results[first_elements.at(output)];
  }
  return MakeTuple(builder, results);
}

}  // namespace

absl::Status ShrinkOutputs(Module& module, const PassOptions& options) {
  bool has_shrunk = false;
  RewriteControlFlow(module, RegionOrder::kInnermostFirst, [&](Tensor loop) {
    std::optional<Tensor> results = Shrink(loop);
    has_shrunk |= results.has_value();
    return results;
  });
  if (!has_shrunk) return absl::OkStatus();
  // In the loops that read them, the rows of a broadcast become invariants too.
  RETURN_IF_ERROR(SinkInvariants(module, options));
  RETURN_IF_ERROR(RemoveDeadState(module, options));
  RETURN_IF_ERROR(Simplify(module, options));
  return HoistInvariants(module, options);
}

}  // namespace xjitc
