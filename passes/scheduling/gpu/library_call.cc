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

// The one node that uses `id`, if no store does.
std::optional<NodeId> SoleUser(const Nest& nest, NodeId id) {
  auto uses = [&](NodeId user) { return std::ranges::count(ReadBy(nest[user]), id) > 0; };
  if (std::ranges::count_if(nest.order, uses) != 1 ||
      std::ranges::count(nest.stores, id, &Store::value) > 0)
    return std::nullopt;
  return *std::ranges::find_if(nest.order, uses);
}

// The plain load that `total` adds to `sum`, perhaps widened.
const Node* AddedLoad(const Nest& nest, NodeId total, NodeId sum) {
  const Node& node = nest[total];
  if (!node.IsOp(kAdd) || std::ranges::count(node.inputs, sum) != 1) return nullptr;
  const Node* load = &nest[node.inputs[node.inputs[0] == sum ? 1 : 0]];
  if (load->IsOp(kConvert)) load = &nest[load->inputs[0]];
  return load->kind == Node::Kind::kLoad && load->inputs.empty() ? load : nullptr;
}

// One that the library can write, or add to what it writes.
std::optional<xjitc_gpu_matrix> MatchResult(const Nest& nest, const IndexExpr& address,
                                            ElementType type, const ProductAxes& axes) {
  auto matrix = MatchMatrix(nest, address, type, axes.column, axes.row, axes.batch);
  // cuBLAS leaves open what happens if the matrices of a batch interleave.
  bool suits = matrix && !matrix->is_transposed &&
               (!axes.batch || matrix->batch_stride >= matrix->column_stride * matrix->columns);
  return suits ? matrix : std::nullopt;
}

// The rounding of `value`, if the library can give that from factors of `type`. Else `value`.
NodeId Rounded(const Nest& nest, NodeId value, ElementType type) {
  std::optional<NodeId> user = SoleUser(nest, value);
  if (!user || !nest[*user].IsOp(kConvert)) return value;
  ElementType narrow = nest[*user].type;
  bool is_f8 = IsFloat(type) && BitWidth(type) == 8;
  return BitWidth(narrow) == 16 && IsFloat(narrow) && (is_f8 || narrow == type) ? *user : value;
}

// Gives `call` as much as the library can do of what follows the sum: it adds a bias and a matrix,
// both of the factors' `type`, and then rounds.
LibraryCall WithFinish(LibraryCall call, const Nest& nest, ElementType type,
                       const ProductAxes& axes) {
  LibraryCall best = call;
  best.value = Rounded(nest, call.value, type);
  while (std::optional<NodeId> total = SoleUser(nest, call.value)) {
    const Node* load = AddedLoad(nest, *total, call.value);
    if (load == nullptr || load->type != type || !IsFloat(type) || BitWidth(type) == 8) break;
    LibraryCall::Place place = {static_cast<int>(load->number), load->index.constant()};
    if (load->index == nest.Coordinate(axes.column) && !call.bias && type != kF64 && !axes.batch) {
      call.bias = place;
      call.product.has_bias = true;
    } else if (auto matrix = MatchResult(nest, load->index, type, axes); matrix && !call.addend) {
      call.addend = place;
      call.product.has_addend = true;
      call.product.matrices[XJITC_GPU_ADDEND] = *matrix;
    } else {
      break;
    }
    call.value = *total;
    if (NodeId rounded = Rounded(nest, *total, type); nest[rounded].type == type) {
      best = call;
      best.value = rounded;
    }
  }
  return best;
}

// Notes where `call` writes: to the nest's only store if it can, or else to a temporary.
void PlaceResult(LibraryCall& call, const Nest& nest, const ProductAxes& axes) {
  const Store& store = nest.stores[0];
  ElementType type = nest[call.value].type;
  std::optional<xjitc_gpu_matrix> matrix = MatchResult(nest, store.address, type, axes);
  if (nest.stores.size() == 1 && store.value == call.value && !store.guard.valid() && matrix) {
    call.result = {store.result, store.address.constant()};
  } else {
    int64_t rows = nest.axes[axes.column].extent;
    int64_t columns = nest.axes[axes.row].extent;
    matrix = {.type = *LibraryType(type),
              .rows = rows,
              .columns = columns,
              .column_stride = rows,
              .batch_stride = rows * columns};
    call.epilogue.emplace();
  }
  call.product.matrices[XJITC_GPU_RESULT] = *matrix;
  if (!call.addend) call.product.matrices[XJITC_GPU_ADDEND] = *matrix;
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
                                {static_cast<int>(left->number), left->index.constant()}},
                   .value = contraction.reduced};
  call = WithFinish(call, nest, left->type, axes);
  PlaceResult(call, nest, axes);
  bool is_narrow = is_tf32 || BitWidth(left->type) < 32;
  bool repays_epilogue =
      nest.PointCount(nest.LoopAxes()) >= kMinMultiplyAddsForEpilogue &&
      nest.axes[axes.sum].extent >= (is_narrow ? kMinTensorTermsForEpilogue : kMinTermsForEpilogue);
  return !call.epilogue || repays_epilogue ? std::optional(call) : std::nullopt;
}

}  // namespace xjitc::gpu
