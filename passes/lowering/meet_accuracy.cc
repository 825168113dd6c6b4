#include "passes/lowering/meet_accuracy.h"

#include <algorithm>
#include <cmath>

#include "ir/rewrite/ops.h"
#include "passes/common/traversal.h"

namespace xjitc {
namespace {

constexpr int kMathUlps = 4;

bool HasRequest(const Instruction& op) { return op.annotations().result_accuracy.has_value(); }

bool IsApproximate(const Instruction& op) {
  constexpr Opcode kFunctions[] = {kAcos, kAcosh,    kAsin,  kAsinh, kAtanh, kCbrt, kCos,
                                   kCosh, kErf,      kExp,   kExp2,  kExpm1, kLog,  kLog1p,
                                   kLog2, kLogistic, kRsqrt, kSin,   kSinh,  kTan,  kTanh};
  return std::ranges::count(kFunctions, op.opcode) > 0 ||
         (op.opcode == kSqrt && IsComplex(op.shape.type));
}

// The error that `accuracy` allows at any result. An absolute tolerance counts only for a function
// whose results lie within 1.
double AllowedUlps(const ResultAccuracy& accuracy, Opcode opcode, ElementType type) {
  constexpr Opcode kBounded[] = {kCos, kErf, kLogistic, kSin, kTanh};
  bool is_bounded = IsFloat(type) && std::ranges::count(kBounded, opcode) > 0;
  double relative = accuracy.relative + (is_bounded ? accuracy.absolute : 0);
  return static_cast<double>(accuracy.ulps) + std::ldexp(relative, MantissaBits(RealType(type)));
}

absl::StatusOr<Tensor> Meet(Tensor op) {
  const ResultAccuracy& accuracy = *op.instruction().annotations().result_accuracy;
  if (IsNarrow(op.type()) || AllowedUlps(accuracy, op.opcode(), op.type()) >= kMathUlps) return op;
  if (RealType(op.type()) == kF64) {
    if (accuracy.is_highest) return op;
    return ErrorAt(op.instruction(), "asks for a `result_accuracy` that xjitc cannot promise")
        .Hint("its f64 functions are within %d ulp", kMathUlps);
  }
  Instruction wide = op.instruction();
  wide.shape.type = IsComplex(op.type()) ? kC128 : kF64;
  Annotations annotations = wide.annotations();
  annotations.result_accuracy = {.is_highest = true};
  wide.set_annotations(std::move(annotations));
  return Convert(op.builder().Copy(wide, {Convert(op.operand(0), wide.shape.type)}), op.type());
}

}  // namespace

absl::Status MeetAccuracy(Module& module, const PassOptions& /*options*/) {
  RETURN_IF_ERROR(TryRewriteWhere(
      module, [](const Instruction& op) { return HasRequest(op) && IsApproximate(op); }, Meet));
  ForEachComputation(module, [&](ComputationId id) {
    for (Instruction& op : module[id].instructions) {
      if (!HasRequest(op)) continue;
      Annotations annotations = op.annotations();
      annotations.result_accuracy.reset();
      op.set_annotations(std::move(annotations));
    }
  });
  return absl::OkStatus();
}

}  // namespace xjitc
