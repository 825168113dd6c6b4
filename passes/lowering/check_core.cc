#include "passes/lowering/check_core.h"

#include "absl/strings/match.h"
#include "ir/calls/outside_calls.h"
#include "ir/calls/routines.h"
#include "ir/calls/runtime_call.h"
#include "ir/rewrite/ops.h"
#include "passes/common/scalar_computations.h"
#include "passes/common/traversal.h"
#include "passes/lowering/builtin_calls.h"

namespace xjitc {
namespace {

// Kernels for one vendor's hardware, and calls of the libraries that XLA picks when it optimizes.
constexpr absl::string_view kVendorPrefixes[] = {"__cublas", "__cudnn", "__gpu$",    "__onednn",
                                                 "mosaic_",  "triton_", "tpu_custom"};

absl::Status CheckCustomCall(const Instruction& call, const PassOptions& options) {
  const std::string& target = call.as<CustomCallAttrs>().target;
  if (IsUninitialized(call) || IsCallback(call) || CallsRuntime(call) ||
      IsLinearAlgebraRoutine(target) || options.custom_calls.contains(target)) {
    return absl::OkStatus();
  }
  if (IsBuiltinCall(target)) {
    return ErrorAt(call, "calls `%s` with operands or results that do not fit it", target);
  }
  Diagnostic error = ErrorAt(call, "calls `%s`, which xjitc does not know", target);
  for (absl::string_view prefix : kVendorPrefixes) {
    if (!absl::StartsWith(target, prefix)) continue;
    return error.Hint(
        "it is a vendor's kernel, not portable HLO: export the module before XLA "
        "optimizes it, and without Pallas or Triton kernels");
  }
  return error.Hint("if your program supplies a C function of that name, pass `--custom-call %s`",
                    target);
}

absl::Status Check(const Module& module, const Instruction& instruction,
                   const PassOptions& options) {
  if (instruction.opcode == kCustomCall) return CheckCustomCall(instruction, options);
  if (!IsCore(instruction.opcode) && !IsKernel(instruction)) {
    return ErrorAt(instruction, "is a `%s` of %s, which xjitc cannot compile",
                   Spelling(instruction.opcode), instruction.shape.ToString());
  }
  if (AppliesScalarComputation(instruction) && !IsScalarMath(module[instruction.Callees()[0]])) {
    return ErrorAt(instruction, "is too large for a computation that is not element-wise");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckCore(Module& module, const PassOptions& options) {
  absl::Status status;
  ForEachComputation(module, [&](ComputationId id) {
    for (const Instruction& instruction : module[id].instructions) {
      if (status.ok()) status = Check(module, instruction, options);
    }
  });
  return status;
}

}  // namespace xjitc
