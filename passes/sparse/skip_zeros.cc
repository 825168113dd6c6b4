#include "passes/sparse/skip_zeros.h"

#include <cmath>
#include <limits>

#include "ir/definitions/padded_arrays.h"
#include "passes/common/regions.h"
#include "passes/simplify/matchers.h"
#include "passes/simplify/work.h"
#include "passes/sparse/rules.h"

namespace xjitc {
namespace {

// A smaller dot takes about as long as the kernels that would replace it.
constexpr double kMinProducts = 1 << 18;
// The interpreter may take about a second over the tables of a module.
constexpr double kMaxStepsForTables = 1 << 26;

// Rounding cannot take an f32 from here to infinity.
constexpr double kSafeMagnitude = 1e30;

bool IsLargeDot(const Module& module, const Computation& computation, const Instruction& op) {
  return op.opcode == kDot && op.as<DotAttrs>().lhs_batch_dims.empty() &&
         CountSteps(module, computation, op) >= kMinProducts;
}

// A bound on the magnitudes in `x`, from up to `depth` ops back. It is not finite if none is known.
double Magnitude(Tensor x, int depth) {
  constexpr double kUnknown = std::numeric_limits<double>::infinity();
  if (!IsFloat(x.type())) return std::ldexp(1, BitWidth(x.type()));
  if (depth == 0) return kUnknown;
  auto of = [&](int64_t operand) { return Magnitude(x.operand(operand), depth - 1); };
  double bound = kUnknown;
  if (x.opcode() == kConstant && !x.attrs<ConstantAttrs>().elided) {
    bound = 0;
    for (int64_t i = 0; i < ElementCount(x); ++i)
      bound += std::abs(x.attrs<ConstantAttrs>().literal.GetDouble(i));
    return bound;
  }
  if (IsView(x.opcode()) || x.opcode() == kGather) return of(0);
  if (x.opcode() == kConvert) {
    bound = of(0);
  } else if (x.opcode() == kAdd || x.opcode() == kSubtract) {
    bound = of(0) + of(1);
  } else if (x.opcode() == kMultiply) {
    bound = of(0) * of(1);
  } else if (x.opcode() == kDivide && SplatOf(x.operand(1)) != nullptr) {
    bound = of(0) / std::abs(SplatOf(x.operand(1))->GetDouble(0));
  } else if (x.opcode() == kDot) {
    bound = of(0) * of(1) * static_cast<double>(ElementCount(x.operand(0)));
  }
  return !IsNarrow(x.type()) && bound < kSafeMagnitude ? bound : kUnknown;
}

}  // namespace

Tensor Narrowest(Tensor x) {
  bool widens = x.opcode() == kConvert && IsFloat(x.type()) &&
                BitWidth(x.operand(0).type()) < BitWidth(x.type());
  return widens ? x.operand(0) : x;
}

bool MayNotBeFinite(Tensor x) {
  constexpr int kDepth = 12;
  return !std::isfinite(Magnitude(x, kDepth));
}

Tensor RestoreNans(Tensor sums, const KeptTerms& kept, const Factor& dense, Tensor positions,
                   const Dims& free) {
  if (!MayNotBeFinite(dense.value)) return sums;
  Tensor is_finite = Unary(kIsFinite, dense.value);
  auto furthest = [&](Opcode way) {
    Tensor none = Constant(sums.builder(), CombinerIdentity(way, positions.type()));
    Tensor found = Reduce(way, Select(is_finite, none, positions), dense.contracting);
    return Broadcast(found, sums.dims(), free);
  };
  Tensor misses_early = furthest(kMinimum) < kept.first;
  Tensor misses_late = furthest(kMaximum) > kept.last;
  return Select(misses_early | misses_late, std::numeric_limits<double>::quiet_NaN(), sums);
}

absl::Status SkipZeros(Module& module, const PassOptions& options) {
  if (options.target.is_gpu() || module.frontend_attributes.contains(kPaddedAttribute))
    return absl::OkStatus();
  FoldingBudget budget = {kMaxStepsForTables};
  ForEachRegion(module, [&](const Region& region) {
    const Computation& old = module[region.id];
    if (std::ranges::none_of(old.ids(),
                             [&](InstId id) { return IsLargeDot(module, old, old[id]); }))
      return;
    ConstantFolder constants(budget);
    RewriteComputation(module, region.id, [&](Tensor op) -> std::optional<Tensor> {
      if (!IsLargeDot(module, op.builder().computation(), op.instruction())) return std::nullopt;
      if (auto result = MultiplyByGroups(op)) return result;
      for (int side : {0, 1}) {
        if (auto result = MultiplyByOneHot(op, side)) return result;
        if (auto result = MultiplyByBand(op, side, constants)) return result;
      }
      return std::nullopt;
    });
  });
  return absl::OkStatus();
}

}  // namespace xjitc
