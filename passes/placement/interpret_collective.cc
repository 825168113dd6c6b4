// Collectives as copies of blocks and as element-wise folds.

#include "passes/placement/interpret_collective.h"

#include <algorithm>

#include "ir/reference/interpreter.h"
#include "ir/rewrite/ops.h"
#include "passes/placement/collective_groups.h"
#include "passes/placement/communication.h"

namespace xjitc {
namespace {

// Copies `count` rows along `dimension`. The arrays agree in their other dimensions.
void CopyRows(Literal& to, int64_t to_row, const Literal& from, int64_t from_row, int64_t count,
              int64_t dimension) {
  const Dims& dims = to.shape().dims;
  int64_t row_bytes = RowMajorStrides(dims)[dimension] * ByteWidth(to.shape().type);
  int64_t from_rows = from.shape().dims[dimension];
  for (int64_t outer = 0; outer < Product(Pick(dims, Sequence(0, dimension))); ++outer) {
    std::ranges::copy(
        from.bytes().subspan((outer * from_rows + from_row) * row_bytes, count * row_bytes),
        to.mutable_bytes().begin() + (outer * dims[dimension] + to_row) * row_bytes);
  }
}

absl::StatusOr<Literal> Fold(const Module& module, ComputationId reducer,
                             const std::vector<Literal>& arrays) {
  Literal result = arrays[0];
  ElementType type = result.shape().type;
  if (IsFloat(type) && IsNarrow(type) && MatchCombiner(module[reducer]) == kAdd) {
    for (int64_t i = 0; i < result.shape().element_count(); ++i) {
      double sum = -0.0;
      for (const Literal& array : arrays) sum += array.GetDouble(i);
      result.SetDouble(i, sum);
    }
    return result;
  }
  for (size_t i = 1; i < arrays.size(); ++i) {
    ASSIGN_OR_RETURN(result, MapElements(module, reducer, {result, arrays[i]}));
  }
  return result;
}

// Rows that lie outside either array are not moved.
Literal RaggedAllToAll(const std::vector<std::vector<Literal>>& operands, int64_t self) {
  Literal output = operands[self][1];
  int64_t runs = operands[self][2].shape().element_count() / std::ssize(operands);
  for (const std::vector<Literal>& sender : operands) {
    for (int64_t run = self * runs; run < (self + 1) * runs; ++run) {
      int64_t from = sender[2].GetInteger(run);
      int64_t to = sender[4].GetInteger(run);
      if (from < 0 || to < 0) continue;
      int64_t count = std::min({sender[3].GetInteger(run), sender[0].shape().dims[0] - from,
                                output.shape().dims[0] - to});
      if (count > 0) CopyRows(output, to, sender[0], from, count, 0);
    }
  }
  return output;
}

// One array of the result, from the matching operand of each member.
absl::StatusOr<Literal> Combine(const Module& module, const Instruction& collective,
                                const Shape& shape, const std::vector<Literal>& arrays,
                                int64_t self, int64_t root) {
  Opcode opcode = SynchronousOpcode(collective.opcode);
  Literal result(Shape::Array(shape.type, shape.dims));
  if (arrays.empty()) return result;
  if (opcode == kCollectivePermute) return arrays[0];
  if (opcode == kCollectiveBroadcast)
    return root >= 0 && root < std::ssize(arrays) ? arrays[root] : result;
  const auto& attrs = collective.as<CollectiveAttrs>();
  if (opcode == kCollectiveReduce)
    return self == root ? Fold(module, attrs.to_apply, arrays) : result;
  if (opcode == kAllReduce) return Fold(module, attrs.to_apply, arrays);
  int64_t dimension = attrs.dimensions[0];
  if (opcode == kReduceScatter) {
    ASSIGN_OR_RETURN(Literal whole, Fold(module, attrs.to_apply, arrays));
    CopyRows(result, 0, whole, self * shape.dims[dimension], shape.dims[dimension], dimension);
    return result;
  }
  int64_t rows = shape.dims[dimension] / std::ssize(arrays);
  for (int64_t i = 0; i < std::ssize(arrays); ++i) {
    CopyRows(result, i * rows, arrays[i], opcode == kAllToAll ? self * rows : 0, rows, dimension);
  }
  return result;
}

}  // namespace

absl::StatusOr<Literal> InterpretCollective(const Module& module, const Instruction& collective,
                                            const std::vector<std::vector<Literal>>& operands,
                                            int64_t self) {
  if (collective.opcode == kRaggedAllToAll) return RaggedAllToAll(operands, self);
  auto of_each_member = [&](int64_t operand) {
    std::vector<Literal> arrays;
    for (const std::vector<Literal>& member : operands) arrays.push_back(member[operand]);
    return arrays;
  };
  const Shape& shape = CollectiveResult(collective);
  if (collective.opcode == kAllToAll && shape.is_tuple()) {
    return Literal::Tuple(of_each_member(self));
  }
  bool names_roots =
      !operands.empty() && HasRoot(collective) && collective.as<CollectiveAttrs>().has_dynamic_root;
  std::vector<Literal> results;
  for (const Shape& array : shape.Leaves()) {
    int64_t operand = std::ssize(results);
    int64_t root = names_roots ? operands[self].back().GetInteger(operand) : 0;
    ASSIGN_OR_RETURN(Literal result,
                     Combine(module, collective, array, of_each_member(operand), self, root));
    results.push_back(std::move(result));
  }
  return shape.is_tuple() ? Literal::Tuple(std::move(results)) : results[0];
}

}  // namespace xjitc
