#include "passes/lowering/linalg/tall_svd.h"

#include "ir/calls/matrix_ops.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"

namespace xjitc {
namespace {

constexpr int64_t kMinRowsPerColumn = 8;  // In a block.
constexpr int64_t kMinBlocks = 4;

}  // namespace

std::optional<Tensors> SvdByBlocks(const RoutineCall& call, const CpuTarget& cpu,
                                   absl::FunctionRef<Tensors(const RoutineCall&)> build) {
  if (call.routine != Routine::kGesvdThin && call.routine != Routine::kGesvdValues)
    return std::nullopt;
  Tensor a = call.operands[0];
  int64_t batch = a.dim(0), m = a.dim(1), n = a.dim(2);
  int64_t rows =
      std::max<int64_t>(kMinRowsPerColumn * n, cpu.l2_bytes / 4 / (n * ByteWidth(a.type())));
  int64_t blocks = m / rows;
  // The last block needs n rows of its own, or part of its Q would lie in the padding.
  while (blocks >= kMinBlocks && RoundUp(m, blocks) - m > CeilDiv(m, blocks) - n) --blocks;
  if (blocks < kMinBlocks) return std::nullopt;
  rows = CeilDiv(m, blocks);

  a = Reshape(PadInDim(a, 0, 1, {0, blocks * rows - m}), {batch * blocks, rows, n});
  Tensors reflectors = build({Routine::kGeqrf, {a}});
  Tensor r = SliceInDim(reflectors[0], 1, 0, n);
  Tensor row = Positions(r, 1);
  r = Reshape(Select(row <= Positions(r, 2), r, 0), {batch, blocks * n, n});
  Tensors results = build({call.routine, {r}, call.options});
  if (call.routine == Routine::kGesvdValues) return results;
  Tensor q = build({Routine::kOrgqr, reflectors})[0];
  Tensor& u = results[kLeftVectors];
  // Fused into its reader, a product of few terms would have a division in each address.
  u = Stored(MatrixProduct(q, Reshape(u, {batch * blocks, n, n})));
  u = SliceInDim(Reshape(u, {batch, blocks * rows, n}), 1, 0, m);
  return results;
}

}  // namespace xjitc
