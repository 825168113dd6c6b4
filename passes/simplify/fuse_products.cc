#include "passes/simplify/fuse_products.h"

#include <algorithm>

#include "ir/hlo/float_format.h"
#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/ops.h"
#include "passes/common/fusions.h"

namespace xjitc {
namespace {

// What the elements of a value may be, once moves such as transposes have dissolved.
enum class Holds : uint8_t { kOther, kOwnProducts, kSharedProducts };

bool OnlyMoves(Opcode opcode) {
  constexpr Opcode kMoves[] = {kCopy,  kPad, kConcatenate, kDynamicSlice, kDynamicUpdateSlice,
                               kGather};
  return IsView(opcode) || std::ranges::count(kMoves, opcode) > 0;
}

std::vector<Holds> FindProducts(const Computation& computation) {
  std::vector<std::vector<InstId>> users = computation.Users();
  std::vector<Holds> found;
  // A value that needs no input may have had other uses, which were folded with it rounded.
  std::vector<bool> is_fixed;
  for (InstId id : computation.ids()) {
    const Instruction& op = computation[id];
    Holds holds =
        op.opcode == kMultiply && IsFloat(op.shape.type) ? Holds::kOwnProducts : Holds::kOther;
    for (InstId operand : op.operands) {
      if (OnlyMoves(op.opcode)) holds = std::max(holds, found[operand.index]);
    }
    const std::vector<InstId>& own = users[id.index];
    is_fixed.push_back(op.operands.empty() ? op.opcode == kConstant || op.opcode == kIota
                                           : std::ranges::all_of(op.operands, [&](InstId operand) {
                                               return is_fixed[operand.index];
                                             }));
    bool has_one_use = own.size() == 1 && id != computation.root && !is_fixed.back() &&
                       std::ranges::count(computation[own[0]].operands, id) == 1;
    found.push_back(holds == Holds::kOwnProducts && !has_one_use ? Holds::kSharedProducts : holds);
  }
  return found;
}

// -(a * b) + c. Negating costs least on what is only repeated.
Tensor NegatedFma(Tensor a, Tensor b, Tensor c) {
  return b.opcode() == kBroadcast || b.opcode() == kConstant ? Fma(a, -b, c) : Fma(-a, b, c);
}

// `opcode` adds or subtracts, and operand `side` is the product.
Tensor FuseSum(Opcode opcode, const Tensors& operands, int side) {
  Tensor a = operands[side].operand(0);
  Tensor b = operands[side].operand(1);
  Tensor other = operands[1 - side];
  if (opcode == kAdd) return Fma(a, b, other);
  return side == 0 ? Fma(a, b, -other) : NegatedFma(a, b, other);
}

Tensor Rounded(Tensor x) {
  const FloatFormat& format = FormatOf(x.type());
  return x.builder().Op(kReducePrecision, {x},
                        ReducePrecisionAttrs{format.exponent_bits, format.mantissa_bits});
}

class ProductFuser {
 public:
  ProductFuser(Module& module, const Computation& old)
      : old_(old), products_(FindProducts(old)), builder_(module, old.name) {}

  Computation Run() {
    for (const Instruction& op : old_.instructions) {
      Builder::Scope scope(builder_);
      scope.DerivedFrom(op);
      for (InstId before : op.control_predecessors) scope.After(values_[before.index]);
      values_.push_back(Rebuild(op));
    }
    return builder_.Release(values_[old_.root.index]);
  }

 private:
  Tensor Rebuild(const Instruction& op) {
    Tensors operands;
    for (InstId operand : op.operands) operands.push_back(values_[operand.index]);
    if (op.opcode == kAdd || op.opcode == kSubtract) {
      for (int side : {0, 1}) {
        if (IsOwnProduct(op.operands[side])) return FuseSum(op.opcode, operands, side);
      }
    } else if (IsSum(op) && products_[op.operands[0].index] == Holds::kSharedProducts) {
      operands[0] = Rounded(operands[0]);
    }
    return builder_.Copy(op, operands);
  }

  bool IsOwnProduct(InstId id) const {
    return old_[id].opcode == kMultiply && products_[id.index] == Holds::kOwnProducts;
  }

  bool IsSum(const Instruction& op) const {
    return (op.opcode == kReduce || op.opcode == kReduceWindow) &&
           MatchCombiner(builder_.module()[op.Callees()[0]]) == kAdd;
  }

  const Computation& old_;
  std::vector<Holds> products_;  // Both by `InstId::index` in the old computation.
  Tensors values_;
  Builder builder_;
};

}  // namespace

absl::Status FuseProducts(Module& module, const PassOptions& options) {
  if (!options.target.has_fma()) return absl::OkStatus();
  for (ComputationId id : ControlComputations(module)) {
    RemoveDeadInstructions(module, module[id]);
    module[id] = ProductFuser(module, module[id]).Run();
    RemoveDeadInstructions(module, module[id]);
  }
  return absl::OkStatus();
}

}  // namespace xjitc
