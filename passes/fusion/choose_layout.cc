#include "passes/fusion/choose_layout.h"

#include <algorithm>
#include <map>

#include "ir/analysis/index_map.h"
#include "passes/bodies/make_nest.h"
#include "passes/fusion/weight_layouts.h"
#include "passes/scheduling/cpu/panel_schedule.h"

namespace xjitc {
namespace {

constexpr int kMaxSteps = 64;
// One row of sums is kept in this many registers, if its weights stay in the cache.
constexpr int kVectorsOfOneRow = 8;
constexpr int64_t kMaxShortSum = 32;
// A sum of fewer terms does not repay the folding of its lanes.
constexpr int64_t kMinLongRow = 128;

// The dimensions of one operand of a product.
struct Side {
  int operand = 1;
  Dims columns;                // The last one goes along the lanes.
  int64_t term_dimension = 0;  // The last one that is summed over.
  Dims window;                 // Of a filter. Its loops go around those of the features.
};

std::vector<Side> SidesOf(const Computation& computation, const Instruction& op) {
  if (op.opcode == kConvolution) {
    const auto& attrs = op.as<ConvolutionAttrs>();
    if (attrs.feature_group_count > 1 || attrs.batch_group_count > 1 ||
        attrs.labels.output_feature != op.shape.rank() - 1) {
      return {};
    }
    return {{1,
             {attrs.labels.kernel_output_feature},
             attrs.labels.kernel_input_feature,
             attrs.labels.kernel_spatial}};
  }
  const auto& attrs = op.as<DotAttrs>();
  if (!attrs.lhs_batch_dims.empty() || attrs.lhs_contracting_dims.empty()) return {};
  std::vector<Side> sides;
  for (int operand : {1, 0}) {
    const Dims& terms = operand == 1 ? attrs.rhs_contracting_dims : attrs.lhs_contracting_dims;
    const Dims& dims = computation[op.operands[operand]].shape.dims;
    Dims columns = Complement(terms, std::ssize(dims));
    std::erase_if(columns, [&](int64_t d) { return dims[d] == 1; });
    if (!columns.empty()) sides.push_back({operand, columns, terms.back()});
  }
  return sides;
}

bool IsDequantizing(Opcode opcode) {
  constexpr Opcode kOpcodes[] = {kConvert, kAdd, kSubtract, kMultiply, kFma};
  return std::ranges::count(kOpcodes, opcode) > 0;
}

// The narrowest type that `id` is converted or dequantized from.
ElementType SourceType(const Computation& computation, InstId id, int depth = 0) {
  const Instruction& op = computation[id];
  ElementType type = op.shape.type;
  bool goes_on =
      depth < 6 && op.opcode != kBroadcast && (IsView(op.opcode) || IsDequantizing(op.opcode));
  for (InstId operand : goes_on ? op.operands : std::vector<InstId>()) {
    ElementType own = SourceType(computation, operand, depth + 1);
    if (BitWidth(own) < BitWidth(type)) type = own;
  }
  return type;
}

class WishFinder {
 public:
  WishFinder(const Computation& computation, const Instruction& product, const Side& side,
             const CpuTarget& target, absl::FunctionRef<bool(InstId)> is_source)
      : computation_(computation),
        product_(product),
        side_(side),
        target_(target),
        is_source_(is_source),
        dims_(computation[product.operands[side.operand]].shape.dims),
        rows_(product.shape.element_count() / Product(Pick(dims_, side.columns))),
        other_type_(SourceType(computation, product.operands[1 - side.operand])) {}

  std::vector<LayoutWish> Find() {
    Index index;
    for (int64_t size : dims_)
      index.push_back(IndexExpr::Variable(static_cast<int32_t>(index.size()), size));
    if (!Trace(product_.operands[side_.operand], index) || reads_.empty()) return {};
    auto size = [&](const auto& read) { return computation_[read.first].shape.element_count(); };
    ElementType type = computation_[std::ranges::max_element(reads_, {}, size)->first].shape.type;
    std::vector<LayoutWish> wishes;
    for (const auto& [source, offset] : reads_) {
      const Shape& shape = computation_[source].shape;
      wishes.push_back(
          {source, LayoutOf(shape, offset, PanelWidth(type)), rows_, BitWidth(type) <= 8});
    }
    return wishes;
  }

 private:
  bool Trace(InstId id, const Index& index) {
    const Instruction& op = computation_[id];
    if (is_source_(id)) {
      reads_.emplace_back(id, Linearize(index, op.shape.dims));
      return true;
    }
    if (op.opcode == kConstant || op.shape.element_count() == 1) return true;
    bool moves = IsView(op.opcode) || op.opcode == kDynamicSlice;
    if (++steps_ > kMaxSteps || !(moves || IsDequantizing(op.opcode)) ||
        IsTooIntricate(computation_, op, index)) {
      return false;
    }
    auto read_start = [&](int, const Index&, int64_t max) {
      return IndexExpr::Variable(--start_count_, max + 1);
    };
    for (int i = 0; i < (moves ? 1 : std::ssize(op.operands)); ++i) {
      if (!Trace(op.operands[i], OperandAccess(computation_, op, i, index, {}, read_start).index))
        return false;
    }
    return true;
  }

  int64_t PanelWidth(ElementType type) const {
    int64_t columns = dims_[side_.columns.back()];
    // A filter that so many pixels use gains nothing from panels.
    if (product_.opcode == kConvolution && rows_ > kMaxRowsToPack) return columns;
    int64_t lanes = target_.vector_bytes / ByteWidth(product_.shape.type);
    int64_t bytes = Product(dims_) * ByteWidth(type);
    bool is_cached = BitWidth(type) > 8 && bytes < kMinStreamedBytes;
    int64_t vectors = rows_ == 1 && is_cached ? kVectorsOfOneRow : target_.vector_registers / 8;
    while (vectors > 1 && !is_cached && columns % (vectors * lanes) != 0) vectors /= 2;
    // Panels would leave one row's sums, or the work after a short one, waiting for themselves.
    // Only a wait for memory hides that.
    bool is_narrow = rows_ == 1 && (vectors == 1 || Product(dims_) <= kMaxShortSum * columns);
    if (is_narrow && BitWidth(type) > 8 && bytes <= target_.l2_bytes) return columns;
    return columns % (vectors * lanes) == 0 ? vectors * lanes : columns;
  }

  int64_t TermsPerWord(const Shape& shape) const {
    auto is_byte = [](ElementType type) { return IsInteger(type) && BitWidth(type) == 8; };
    bool sums_bytes = target_.has_int8_dot || target_.architecture == Architecture::kX86;
    bool has_dot = shape.type == kBF16 ? target_.has_bf16_dot && other_type_ == kBF16 && rows_ > 1
                                       : sums_bytes && is_byte(shape.type) && is_byte(other_type_);
    return has_dot || WeightLayout::CanPack(shape) ? BitWidth(kU32) / BitWidth(shape.type) : 1;
  }

  // Cuts the array at each stride of `offset`, and sorts the pieces by what they are for.
  WeightLayout LayoutOf(const Shape& shape, const IndexExpr& offset, int64_t width) const {
    enum Part : uint8_t { kSlice, kPanel, kWindow, kTerms, kLane, kInWord };
    WeightLayout plain = {.is_packed = WeightLayout::CanPack(shape)};
    std::map<int64_t, Part> parts = {{1, kTerms}};
    for (const auto& [atom, stride] : offset.terms()) {
      if (stride < 0) return plain;
      Part part = kTerms;
      auto note = [&](int32_t d) {
        part = d < 0                        ? kSlice
               : Contains(side_.columns, d) ? kPanel
               : Contains(side_.window, d)  ? kWindow
                                            : part;
      };
      atom->is_variable() ? note(atom->variable) : atom->numerator.ForEachVariable(note);
      parts[stride] = part;
    }
    auto cut = [&](int64_t dimension, int64_t count, Part inner) {
      int64_t stride = offset.Stride(static_cast<int32_t>(dimension)).value_or(0);
      if (stride == 0 || dims_[dimension] % count != 0 || offset.constant() / stride % count != 0)
        return false;
      parts.try_emplace(stride * count, parts[stride]);
      parts[stride] = inner;
      return true;
    };
    // One long row at a time is as good as panels, and better than one panel of all the columns.
    bool is_deep = rows_ == 1 && dims_[side_.term_dimension] >= kMinLongRow;
    bool has_long_rows = is_deep &&
                         offset.Stride(static_cast<int32_t>(side_.term_dimension)) == 1 &&
                         width > kVectorsOfOneRow * target_.vector_bytes;
    // Too few columns to keep several sums going become such rows.
    bool is_narrow =
        is_deep && ByteWidth(shape.type) >= 4 &&
        dims_[side_.columns.back()] * ByteWidth(shape.type) <= 2 * target_.vector_bytes;
    if (has_long_rows || (!is_narrow && !cut(side_.columns.back(), width, kLane))) return plain;
    if (int64_t count = TermsPerWord(shape); count > 1) cut(side_.term_dimension, count, kInWord);

    WeightLayout layout = plain;
    std::vector<Part> kinds;
    int64_t outer = shape.element_count();
    for (auto [stride, part] : parts | std::views::reverse) {
      if (outer % stride != 0) return plain;
      if (outer == stride) continue;
      layout.split.push_back(std::exchange(outer, stride) / stride);
      kinds.push_back(part);
    }
    layout.order = Sequence(0, std::ssize(kinds));
    std::ranges::stable_sort(layout.order, {}, [&](int64_t d) { return kinds[d]; });
    return std::ranges::is_sorted(layout.order) ? plain : layout;
  }

  const Computation& computation_;
  const Instruction& product_;
  const Side& side_;
  const CpuTarget& target_;
  absl::FunctionRef<bool(InstId)> is_source_;
  const Dims& dims_;
  int64_t rows_;
  ElementType other_type_;
  std::vector<std::pair<InstId, IndexExpr>> reads_;
  int steps_ = 0;
  int32_t start_count_ = 0;
};

}  // namespace

std::vector<LayoutWish> WishesOf(const Computation& computation, const Instruction& product,
                                 const CpuTarget& target,
                                 absl::FunctionRef<bool(InstId)> is_source) {
  for (const Side& side : SidesOf(computation, product)) {
    std::vector<LayoutWish> wishes =
        WishFinder(computation, product, side, target, is_source).Find();
    if (!wishes.empty()) return wishes;
  }
  return {};
}

}  // namespace xjitc
