#include "passes/scheduling/gpu/library_call.h"

#include <bit>

#include "passes/scheduling/gpu/accesses.h"

namespace xjitc::gpu {
namespace {

// A smaller product takes a few microseconds either way, and gains from its fused epilogue.
constexpr int64_t kMinMultiplyAdds = int64_t{1} << 25;
// So does one up to this size, if its epilogue would need a launch of its own.
constexpr int64_t kMinMultiplyAddsForEpilogue = int64_t{1} << 29;
// That launch also takes the sums through memory, which only so many terms repay.
constexpr int64_t kMinTermsForEpilogue = 256;
constexpr int64_t kMinTensorTermsForEpilogue = 1024;
constexpr int64_t kMinSide = 32;

struct ProductAxes {
  std::optional<int> batch;
  int row = 0;
  int column = 0;
  int sum = 0;
};

std::optional<int64_t> LibraryType(ElementType type) {
  constexpr std::pair<ElementType, int64_t> kTypes[] = {
      {kF16, XJITC_F16}, {kBF16, XJITC_BF16}, {kF32, XJITC_F32},           {kF64, XJITC_F64},
      {kS8, XJITC_S8},   {kS32, XJITC_S32},   {kF8E4M3FN, XJITC_F8E4M3FN}, {kF8E5M2, XJITC_F8E5M2}};
  const auto* found = std::ranges::find(kTypes, type, [](auto row) { return row.first; });
  return found == std::end(kTypes) ? std::nullopt : std::optional(found->second);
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
  xjitc_gpu_matrix matrix{.type = *LibraryType(type),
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

// Whether the library multiplies such factors into sums of `sum`.
bool TakesFactors(ElementType left, ElementType right, ElementType sum) {
  if (!LibraryType(left) || !LibraryType(right)) return false;
  if (sum == kS32) return left == kS8 && right == kS8;
  if (BitWidth(left) == 8) return BitWidth(right) == 8 && (left == kF8E4M3FN || right == kF8E4M3FN);
  return left == right && IsFloat(left);
}

bool RoundsToTf32(const Node& factor) {
  return factor.IsOp(kReducePrecision) &&
         factor.instruction->as<ReducePrecisionAttrs>() == ReducePrecisionAttrs{8, 10};
}

// The load of a vector that `total` adds to each row of `sum`.
const Node* MatchBias(const Nest& nest, NodeId total, NodeId sum, int column) {
  const Node& node = nest[total];
  if (!node.IsOp(kAdd) || std::ranges::count(node.inputs, sum) != 1) return nullptr;
  const Node* bias = &nest[node.inputs[node.inputs[0] == sum ? 1 : 0]];
  if (bias->IsOp(kConvert)) bias = &nest[bias->inputs[0]];
  bool is_vector = bias->kind == Node::Kind::kLoad && bias->inputs.empty() &&
                   bias->index == nest.Coordinate(column);
  return is_vector ? bias : nullptr;
}

// The only store's matrix, if it holds the product, perhaps with a bias and rounded to a type that
// goes with the factors' `type`. Notes the bias in `call`.
std::optional<xjitc_gpu_matrix> MatchStoredProduct(const Nest& nest, NodeId sum, ElementType type,
                                                   const ProductAxes& axes, LibraryCall& call) {
  const Store& store = nest.stores[0];
  const Node& value = nest[store.value];
  bool is_f8 = IsFloat(type) && BitWidth(type) == 8;
  bool rounds = value.IsOp(kConvert) && BitWidth(value.type) == 16 && IsFloat(value.type) &&
                (is_f8 || value.type == type);
  NodeId total = rounds ? value.inputs[0] : store.value;
  const Node* bias = MatchBias(nest, total, sum, axes.column);
  bool takes_bias =
      bias != nullptr && bias->type == type && value.type == type && type != kF64 && !axes.batch;
  if (nest.stores.size() > 1 || (total != sum && !takes_bias)) return std::nullopt;
  auto matrix = MatchMatrix(nest, store.address, value.type, axes.column, axes.row, axes.batch);
  if (!matrix || matrix->is_transposed) return std::nullopt;
  // cuBLAS leaves open what happens if the matrices of a batch interleave.
  bool interleaves = axes.batch && matrix->batch_stride < matrix->column_stride * matrix->columns;
  if (interleaves) return std::nullopt;
  if (takes_bias) call.bias = {static_cast<int>(bias->number), 0};
  call.product.has_bias = takes_bias;
  return matrix;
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
      !left || !right || !TakesFactors(left->type, right->type, nest[contraction.reduced].type)) {
    return std::nullopt;
  }
  bool is_tf32 = RoundsToTf32(nest[contraction.left]) && RoundsToTf32(nest[contraction.right]);
  if (!is_tf32 && (nest[contraction.left].IsOp(kReducePrecision) ||
                   nest[contraction.right].IsOp(kReducePrecision))) {
    return std::nullopt;
  }
  ProductAxes axes{.row = std::countr_zero(contraction.rows),
                   .column = std::countr_zero(contraction.columns),
                   .sum = std::countr_zero(sum)};
  if (contraction.batch) axes.batch = std::countr_zero(contraction.batch);
  auto a = MatchMatrix(nest, right->index, right->type, axes.column, axes.sum, axes.batch);
  auto b = MatchMatrix(nest, left->index, left->type, axes.sum, axes.row, axes.batch);
  if (!a || !b) return std::nullopt;
  LibraryCall call{.product = {nest.PointCount(contraction.batch), {*a, *b}, is_tf32},
                   .operands = {{static_cast<int>(right->number), right->index.constant()},
                                {static_cast<int>(left->number), left->index.constant()}}};
  if (auto stored = MatchStoredProduct(nest, contraction.reduced, left->type, axes, call)) {
    call.product.matrices[2] = *stored;
    call.result = {nest.stores[0].result, nest.stores[0].address.constant()};
    return call;
  }
  bool is_narrow = is_tf32 || BitWidth(left->type) < 32;
  if (nest.PointCount(nest.LoopAxes()) < kMinMultiplyAddsForEpilogue ||
      nest.axes[axes.sum].extent < (is_narrow ? kMinTensorTermsForEpilogue : kMinTermsForEpilogue))
    return std::nullopt;
  int64_t rows = nest.axes[axes.column].extent;
  int64_t columns = nest.axes[axes.row].extent;
  call.product.matrices[2] = {.type = *LibraryType(nest[contraction.reduced].type),
                              .rows = rows,
                              .columns = columns,
                              .column_stride = rows,
                              .batch_stride = rows * columns};
  call.epilogue.emplace();
  return call;
}

}  // namespace xjitc::gpu
