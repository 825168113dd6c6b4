#include "passes/loops/skip_output_fill.h"

#include "ir/rewrite/ops.h"
#include "passes/common/regions.h"
#include "passes/loops/stacked_output.h"

namespace xjitc {
namespace {

std::optional<Tensor> SkipFill(Tensor loop) {
  if (loop.opcode() != kWhile) return std::nullopt;
  Builder& builder = loop.builder();
  auto counter = MatchInduction(builder.module(), builder.computation(), loop.instruction());
  if (!counter) return std::nullopt;
  const Computation& body = BodyOf(loop);
  Tensors state = loop.operand(0).operands();
  bool changed = false;
  for (int64_t i = 0; i < std::ssize(state); ++i) {
    if (IsUninitialized(state[i].instruction()) || !MatchStackedOutput(body, *counter, i) ||
        !IsOnlyWritten(loop, i)) {
      continue;
    }
    state[i] = Uninitialized(builder, state[i].shape());
    changed = true;
  }
  if (!changed) return std::nullopt;
  return builder.Copy(loop.instruction(), {MakeTuple(builder, state)});
}

}  // namespace

absl::Status SkipOutputFill(Module& module, const PassOptions& /*options*/) {
  RewriteControlFlow(module, RegionOrder::kInnermostFirst, SkipFill);
  return absl::OkStatus();
}

}  // namespace xjitc
