#include "passes/lowering/linalg/lower_linear_algebra.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "ir/calls/matrix_ops.h"
#include "ir/definitions/linalg/expand.h"
#include "ir/rewrite/ops.h"
#include "passes/common/traversal.h"
#include "passes/lowering/linalg/looped.h"
#include "passes/lowering/linalg/tall_svd.h"
#include "passes/lowering/linalg/unrolled.h"

namespace xjitc {
namespace {

// The custom calls that `LoopRoutine` or plain ops can serve.
constexpr absl::string_view kDeviceTargets[] = {
    "cusolver_potrf_ffi", "cusolver_getrf_ffi",          "LuDecomposition",
    "cusolver_syrk_ffi",  "cu_lu_pivots_to_permutation", "cu_cholesky_update_ffi"};

// LAPACK's calls for the same routines stay there too, up to this size. Larger ones would take a
// launch or two for each column.
constexpr int64_t kMaxDeviceLapack = 32;

bool IsSmallLapackCall(const Instruction& call) {
  absl::string_view name = call.as<CustomCallAttrs>().target;
  if (!absl::ConsumePrefix(&name, "lapack_") || name.empty() || call.shape.Leaves().empty())
    return false;
  name.remove_prefix(1);
  Dims dims = call.shape.Leaves()[0].dims;
  if (dims.size() < 2) return false;
  auto [least, most] = std::minmax(dims[dims.size() - 2], dims.back());
  return name == "trsm_ffi"
             ? least <= kMaxDeviceLapack
             : (name == "potrf_ffi" || name == "getrf_ffi") && most <= kMaxDeviceLapack;
}

// From this many right-hand sides on, a solve runs its vectors across them.
constexpr int64_t kManyRightHandSides = 8;

// The option that picks the runtime's inner loops for `cpu`.
absl::string_view InstructionSetOption(const CpuTarget& cpu) {
  if (cpu.architecture != Architecture::kX86 || !cpu.has_fma) return "";
  if (cpu.is_avx512()) return " avx512";
  return cpu.Has("avx2") ? " avx2" : "";
}

Tensors CallOnCpu(RoutineCall call, const CpuTarget& cpu) {
  absl::StrAppend(&call.options, InstructionSetOption(cpu));
  Tensor& a = call.operands[0];
  // The routine reads one triangle, so the kernel that transposes its operand may skip the other.
  if (call.routine == Routine::kPotrf && a.dim(1) * a.dim(2) * ByteWidth(a.type()) > cpu.l2_bytes)
    a = Select(Positions(a, 1) < Positions(a, 2), 0, a);
  if (call.routine != Routine::kTrsmLeft || call.operands[1].dim(2) < kManyRightHandSides) {
    return CallRuntime(call);
  }
  // a x = b is x^T conj(a)^H = b^T.
  Tensors operands = {Conjugated(call.operands[0]), Transposed(call.operands[1])};
  return {Transposed(CallRuntime({Routine::kTrsmRight, operands, call.options})[0])};
}

Tensors BuildRoutine(const RoutineCall& call, const Target& target) {
  if (std::optional<Tensors> results = UnrollRoutine(call)) return *results;
  if (target.is_gpu()) return LoopRoutine(call).value();
  auto build = [&](const RoutineCall& part) { return BuildRoutine(part, target); };
  if (std::optional<Tensors> results = SvdByBlocks(call, target.cpu, build)) return *results;
  return CallOnCpu(call, target.cpu);
}

Tensor UpgradeWorkspace(Tensor call) {
  Instruction upgraded = call.instruction();
  upgraded.shape = ResultsToday(upgraded, ShapesOf(call.operands()));
  if (upgraded.shape == call.shape()) return call;
  Tensors results = Untuple(call.builder().Add(std::move(upgraded)));
  for (size_t i = 0; i < results.size(); ++i) {
    Shape stored = call.shape().elements[i];
    if (results[i].shape() != stored)
      results[i] = Full(call.builder(), stored.type, stored.dims, 0);
  }
  return MakeTuple(call.builder(), results);
}

absl::StatusOr<Tensor> Lower(Tensor op, const Target& target) {
  const Instruction& instruction = op.instruction();
  if (target.is_gpu() && IsHostLinearAlgebra(instruction)) {
    return ErrorAt(instruction, "calls `%s`, which only a CPU can run",
                   op.attrs<CustomCallAttrs>().target);
  }
  if (!CallsRoutine(instruction)) {
    return ExpandLinearAlgebra(op,
                               [&](const RoutineCall& call) { return BuildRoutine(call, target); });
  }
  // The runtime trusts the shapes, and this call may come from optimized HLO that was edited.
  RETURN_IF_ERROR(MatchRoutine(instruction, ShapesOf(op.operands())).status());
  return UpgradeWorkspace(op);
}

}  // namespace

bool IsHostLinearAlgebra(const Instruction& instruction) {
  if (instruction.opcode != kCustomCall) return false;
  return (IsLinearAlgebra(instruction) || CallsRoutine(instruction)) &&
         std::ranges::count(kDeviceTargets, instruction.as<CustomCallAttrs>().target) == 0 &&
         !IsSmallLapackCall(instruction);
}

absl::Status LowerLinearAlgebra(Module& module, const PassOptions& options) {
  return TryRewriteWhere(
      module, [](const Instruction& op) { return IsLinearAlgebra(op) || CallsRoutine(op); },
      [&](Tensor op) { return Lower(op, options.target); });
}

}  // namespace xjitc
