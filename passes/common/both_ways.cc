#include "passes/common/both_ways.h"

#include <algorithm>

namespace xjitc {
namespace {

// A smaller matrix is read twice from a near cache at no loss.
constexpr int64_t kMinMatrixBytes = 112 << 10;
// With shorter rows, folding the lanes of each row's sum costs more than a second pass.
constexpr int64_t kMinRowBytes = 160;

}  // namespace

bool PaysToReadOnce(int64_t size_bytes, int64_t row_bytes) {
  return size_bytes >= kMinMatrixBytes && row_bytes >= kMinRowBytes;
}

bool IsReadBothWays(const Computation& computation, InstId matrix) {
  const Shape& shape = computation[matrix].shape;
  if (!shape.is_array() || shape.rank() != 2 ||
      !PaysToReadOnce(shape.size_bytes(), shape.dims[1] * ByteWidth(shape.type)))
    return false;
  auto is_summed_along = [&](int64_t dimension) {
    return std::ranges::any_of(computation.instructions, [&](const Instruction& op) {
      if (op.opcode != kDot || op.shape.element_count() != shape.dims[1 - dimension]) return false;
      const auto& attrs = op.as<DotAttrs>();
      return (op.operands[0] == matrix && attrs.lhs_contracting_dims == Dims{dimension}) ||
             (op.operands[1] == matrix && attrs.rhs_contracting_dims == Dims{dimension});
    });
  };
  return is_summed_along(0) && is_summed_along(1);
}

}  // namespace xjitc
