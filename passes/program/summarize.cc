#include "passes/program/summarize.h"

#include "ir/analysis/index_map.h"
#include "passes/bodies/make_nest.h"
#include "passes/common/fusions.h"
#include "passes/lowering/fft/fft_kernel.h"
#include "passes/placement/python_origins.h"

namespace xjitc {
namespace {

std::string KindName(const Computation& kernel) {
  constexpr const char* kNames[] = {"map", "sort", "topk", "scan", "fft", "chain"};
  if (KernelKind kind = KindOfKernel(kernel); kind != KernelKind::kNest) {
    return kNames[static_cast<int>(kind)];
  }
  for (const Instruction& op : kernel.instructions) {
    if (NeedsReductionLoop(kernel, op)) return IsContraction(op.opcode) ? "contraction" : "reduce";
    if (UpdatesInPlace(kernel, op)) return op.opcode == kScatter ? "scatter" : "update";
  }
  return kNames[0];
}

void AddWork(const Module& module, const Computation& kernel, StepSummary& summary) {
  for (const Instruction& op : kernel.instructions) {
    if (op.opcode == kFusion) AddWork(module, module[op.as<FusionAttrs>().calls], summary);
    if (op.opcode == kParameter || op.opcode == kConstant || op.opcode == kMakeTuple ||
        op.opcode == kGetTupleElement || op.opcode == kFusion) {
      continue;
    }
    summary.source_ops.push_back(op.name);
    if (op.opcode == kFft) summary.flops += MatchFftKernel(kernel)->Flops();
    if (!IsElementwise(op.opcode) && !IsReduction(op.opcode)) continue;
    int64_t terms =
        KindOfKernel(kernel) == KernelKind::kScan ? 1 : Product(ReducedDims(kernel, op));
    summary.flops +=
        static_cast<double>(FirstResult(op).element_count()) *
        static_cast<double>(IsContraction(op.opcode) || op.opcode == kFma ? 2 * terms : terms);
  }
}

// Of the ops that say where they come from: a product, else a reduction, else the last.
std::pair<int, std::string> Origin(const Module& module, const Instruction& op) {
  std::string own = InnermostFrame(op, module.source_tables);
  std::pair best(own.empty() ? -1 : IsContraction(op.opcode) + IsReduction(op.opcode), own);
  if (op.opcode != kFusion) return best;
  for (const Instruction& inner : module[op.as<FusionAttrs>().calls].instructions) {
    if (inner.opcode == kParameter || inner.opcode == kMakeTuple) continue;
    if (auto origin = Origin(module, inner); origin.first >= best.first) best = std::move(origin);
  }
  return best;
}

}  // namespace

std::string OriginOf(const Module& module, const Step& step) {
  return Origin(module, *step.instruction).second;
}

StepSummary Summarize(const Module& module, const BufferPlan& plan, const Step& step) {
  const Instruction& op = *step.instruction;
  StepSummary summary{.name = op.name};
  for (const std::vector<BufferId>* list : {&step.operands, &step.results}) {
    for (BufferId id : *list) summary.bytes += static_cast<double>(plan[id].size_bytes);
  }
  if (!step.runs_instruction()) {
    summary.kind = step.kind == Step::Kind::kLoop     ? "loop"
                   : step.kind == Step::Kind::kBranch ? "branch"
                                                      : "copy";
  } else if (op.opcode == kFusion) {
    const Computation& kernel = module[op.as<FusionAttrs>().calls];
    summary.kind = KindName(kernel);
    AddWork(module, kernel, summary);
  } else {
    summary.kind = "call";
    summary.source_ops = {op.name};
  }
  return summary;
}

}  // namespace xjitc
