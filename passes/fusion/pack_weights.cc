#include "passes/fusion/pack_weights.h"

#include <algorithm>

#include "ir/reference/interpreter.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/bodies/make_nest.h"
#include "passes/common/regions.h"
#include "passes/loops/hoist_invariants.h"
#include "passes/loops/remove_dead_state.h"

namespace xjitc {
namespace {

// With more rows than this, a kernel's own packing costs next to nothing.
constexpr int64_t kMaxRows = 256;
constexpr int64_t kMinElements = 256;
constexpr int kPanelVectors = 4;
constexpr int kWordBytes = 4;

struct Weights {
  int operand = 1;
  int64_t column_dimension = 0;
  int64_t term_dimension = 0;  // The last one that is summed over.
  int64_t rows = 1;
};

std::optional<Weights> FindWeights(Tensor op) {
  int64_t results = op.shape().element_count();
  if (op.opcode() == kConvolution) {
    const auto& attrs = op.attrs<ConvolutionAttrs>();
    if (attrs.feature_group_count > 1 || attrs.batch_group_count > 1 ||
        attrs.labels.output_feature != op.rank() - 1) {
      return std::nullopt;
    }
    return Weights{1, attrs.labels.kernel_output_feature, attrs.labels.kernel_input_feature,
                   results / op.dim(-1)};
  }
  if (op.opcode() != kDot) return std::nullopt;
  const auto& attrs = op.attrs<DotAttrs>();
  if (!attrs.lhs_batch_dims.empty() || attrs.lhs_contracting_dims.empty()) return std::nullopt;
  for (int operand : {1, 0}) {
    const Dims& terms = operand == 1 ? attrs.rhs_contracting_dims : attrs.lhs_contracting_dims;
    Dims free = Complement(terms, op.operand(operand).rank());
    if (Product(Pick(op.operand(operand).dims(), free)) == 1) continue;
    return Weights{operand, free.back(), terms.back(),
                   results / op.operand(operand).dim(free.back())};
  }
  return std::nullopt;
}

class WeightPacker {
 public:
  // `body` is that of the loop around the ops, if there is one.
  WeightPacker(const CpuTarget& target, const Computation* body) : target_(target), body_(body) {}

  std::optional<Tensor> Pack(Tensor op) {
    std::optional<Weights> weights = FindWeights(op);
    if (!weights || weights->rows > kMaxRows) return std::nullopt;
    Tensors operands = op.operands();
    Tensor& operand = operands[weights->operand];
    bool is_widened = operand.opcode() == kConvert &&
                      ByteWidth(operand.operand(0).type()) < ByteWidth(operand.type());
    Tensor source = is_widened ? operand.operand(0) : operand;
    if (source.shape().element_count() < kMinElements || !IsFixed(source)) return std::nullopt;

    // Both dimensions are split in two, and the panels go first, the factors of one word last.
    int64_t width = PanelWidth(source.dim(weights->column_dimension), op.type(), weights->rows);
    int64_t factors = weights->rows > 1 ? FactorsPerWord(source, weights->term_dimension) : 1;
    Dims split;
    Dims order;
    Dims minor(2);
    for (int64_t d = 0; d < source.rank(); ++d) {
      bool is_column = d == weights->column_dimension;
      int64_t inner = is_column ? width : d == weights->term_dimension ? factors : 0;
      order.insert(is_column ? order.begin() : order.end(), std::ssize(split));
      split.push_back(source.dim(d) / std::max<int64_t>(inner, 1));
      if (inner == 0) continue;
      minor[is_column ? 0 : 1] = std::ssize(split);
      split.push_back(inner);
    }
    order = Join(order, minor);
    Dims moved = order;
    std::erase_if(moved, [&](int64_t d) { return split[d] == 1; });
    if (std::ranges::is_sorted(moved)) return std::nullopt;
    Tensor packed = Store(source, split, order);
    operand = Convert(Reshape(Transpose(packed, InversePermutation(order)), source.dims()),
                      operand.type());
    return Reissue(op.builder(), op.instruction(), operands, op.instruction().attrs, op.shape());
  }

  bool needs_hoisting() const { return needs_hoisting_; }

 private:
  bool IsFixed(Tensor x) const {
    if (x.opcode() == kConstant) return true;
    std::optional<int64_t> element = ElementRead(x.builder().computation(), x.id());
    return body_ && element && IsUnchanged(*body_, *element);
  }

  int64_t PanelWidth(int64_t columns, ElementType type, int64_t rows) const {
    int64_t lanes = target_.vector_bytes / ByteWidth(type);
    int64_t vectors = rows == 1 ? 2 * kPanelVectors : target_.vector_registers / 8;
    return columns % (vectors * lanes) == 0 ? vectors * lanes : columns;
  }

  int64_t FactorsPerWord(Tensor source, int64_t dimension) const {
    bool has_dot = source.type() == kBF16 ? target_.has_bf16_dot
                                          : source.type() == kS8 && target_.has_int8_dot;
    int64_t factors = kWordBytes / ByteWidth(source.type());
    return has_dot && source.dim(dimension) % factors == 0 ? factors : 1;
  }

  Tensor Store(Tensor source, const Dims& split, const Dims& order) {
    Builder& builder = source.builder();
    Tensor packed = Transpose(Reshape(source, split), order);
    if (source.opcode() != kConstant) {
      needs_hoisting_ = true;
      return builder.Op(kCopy, {packed});  // Unlike a view, this is worth hoisting.
    }
    Literal values = source.attrs<ConstantAttrs>().literal.Reinterpret(packed.operand(0).shape());
    return Constant(builder, *Evaluate(builder.module(), packed.instruction(), {values}));
  }

  const CpuTarget& target_;
  const Computation* body_;
  bool needs_hoisting_ = false;
};

}  // namespace

absl::Status PackWeights(Module& module, const PassOptions& options) {
  if (options.target.is_gpu()) return absl::OkStatus();
  bool needs_hoisting = false;
  std::vector<Region> regions = ForEachRegion(module, [](const Region&) {});
  // Inner regions come first, since a rewrite moves the callers in it.
  for (const Region& region : regions | std::views::reverse) {
    if (std::ranges::none_of(module[region.id].instructions, IsContraction, &Instruction::opcode)) {
      continue;
    }
    const Instruction* caller =
        region.caller.valid() ? &module[region.parent][region.caller] : nullptr;
    bool is_body = caller && caller->opcode == kWhile && caller->as<WhileAttrs>().body == region.id;
    WeightPacker packer(options.target.cpu, is_body ? &module[region.id] : nullptr);
    RewriteComputation(module, region.id, [&](Tensor op) { return packer.Pack(op); });
    needs_hoisting |= packer.needs_hoisting();
  }
  if (!needs_hoisting) return absl::OkStatus();
  RETURN_IF_ERROR(HoistInvariants(module, options));
  return RemoveDeadState(module, options);
}

}  // namespace xjitc
