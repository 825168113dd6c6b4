#include "passes/scheduling/gpu/library_call.h"

#include <bit>

#include "passes/scheduling/gpu/accesses.h"

namespace xjitc::gpu {
namespace {

// A smaller product takes a few microseconds either way, and gains from its fused epilogue.
constexpr int64_t kMinMultiplyAdds = int64_t{1} << 25;
constexpr int64_t kMinSide = 32;

struct ProductAxes {
  std::optional<int> batch;
  int row = 0;
  int column = 0;
  int sum = 0;
};

int64_t LibraryType(ElementType type) {
  if (type == kF16) return XJITC_F16;
  if (type == kBF16) return XJITC_BF16;
  return type == kF32 ? XJITC_F32 : XJITC_F64;
}

// The matrix with elements at `address`, whose rows go with axis `rows` in the product.
std::optional<xjitc_gpu_matrix> MatchMatrix(const Nest& nest, const IndexExpr& address,
                                            ElementType type, int rows, int columns,
                                            std::optional<int> batch) {
  for (const IndexExpr::Term& term : address.terms()) {
    if (!term.atom->is_variable() || term.atom->variable < 0 || term.coefficient < 0) {
      return std::nullopt;
    }
  }
  bool is_transposed = address.Stride(rows) != 1;
  if (is_transposed) std::swap(rows, columns);
  xjitc_gpu_matrix matrix{.type = LibraryType(type),
                          .rows = nest.axes[rows].extent,
                          .columns = nest.axes[columns].extent,
                          .column_stride = *address.Stride(columns),
                          .batch_stride = batch ? *address.Stride(*batch) : 0,
                          .is_transposed = is_transposed};
  bool fits = address.Stride(rows) == 1 && matrix.column_stride >= matrix.rows &&
              address.constant() * ByteWidth(type) % kVectorBytes == 0;
  return fits ? std::optional(matrix) : std::nullopt;
}

// The plain load that `factor` is, or widens.
const Node* LoadOf(const Nest& nest, NodeId factor) {
  const Node& node = NarrowTypeOf(nest, factor) ? nest[nest[factor].inputs[0]] : nest[factor];
  return node.kind == Node::Kind::kLoad && node.inputs.empty() ? &node : nullptr;
}

// The only store's matrix, if it holds the product itself, or that rounded to the factors' `type`.
std::optional<xjitc_gpu_matrix> MatchStoredProduct(const Nest& nest, NodeId sum, ElementType type,
                                                   const ProductAxes& axes) {
  const Store& store = nest.stores[0];
  const Node& value = nest[store.value];
  bool rounds = value.kind == Node::Kind::kOp && value.opcode == kConvert && value.type == type &&
                value.inputs[0] == sum;
  if (nest.stores.size() > 1 || (store.value != sum && !rounds)) return std::nullopt;
  auto matrix = MatchMatrix(nest, store.address, value.type, axes.column, axes.row, axes.batch);
  if (!matrix || matrix->is_transposed) return std::nullopt;
  // cuBLAS leaves open what happens if the matrices of a batch interleave.
  bool interleaves = axes.batch && matrix->batch_stride < matrix->column_stride * matrix->columns;
  return interleaves ? std::nullopt : matrix;
}

}  // namespace

// The library's matrices are column-major, so it computes the transposed result: right by left.
std::optional<LibraryCall> MatchLibraryCall(const Nest& nest, const Contraction& contraction) {
  AxisSet sum = nest.AxesOfKind(Axis::Kind::kReduced);
  for (AxisSet side : {contraction.rows, contraction.columns, sum}) {
    if (!std::has_single_bit(side) || nest.PointCount(side) < kMinSide) return std::nullopt;
  }
  const Node* left = LoadOf(nest, contraction.left);
  const Node* right = LoadOf(nest, contraction.right);
  if (std::popcount(contraction.batch) > 1 || nest.PointCount(nest.LoopAxes()) < kMinMultiplyAdds ||
      !left || !right || left->type != right->type || !IsFloat(left->type)) {
    return std::nullopt;
  }
  ProductAxes axes{.row = std::countr_zero(contraction.rows),
                   .column = std::countr_zero(contraction.columns),
                   .sum = std::countr_zero(sum)};
  if (contraction.batch) axes.batch = std::countr_zero(contraction.batch);
  auto a = MatchMatrix(nest, right->index, right->type, axes.column, axes.sum, axes.batch);
  auto b = MatchMatrix(nest, left->index, left->type, axes.sum, axes.row, axes.batch);
  if (!a || !b) return std::nullopt;
  LibraryCall call{.product = {nest.PointCount(contraction.batch), {*a, *b}},
                   .operands = {{static_cast<int>(right->number), right->index.constant()},
                                {static_cast<int>(left->number), left->index.constant()}}};
  if (auto stored = MatchStoredProduct(nest, contraction.reduced, left->type, axes)) {
    call.product.matrices[2] = *stored;
    call.result = {nest.stores[0].result, nest.stores[0].address.constant()};
    return call;
  }
  int64_t rows = nest.axes[axes.column].extent;
  int64_t columns = nest.axes[axes.row].extent;
  call.product.matrices[2] = {.type = LibraryType(nest[contraction.reduced].type),
                              .rows = rows,
                              .columns = columns,
                              .column_stride = rows,
                              .batch_stride = rows * columns};
  call.epilogue.emplace();
  return call;
}

}  // namespace xjitc::gpu
