#include "passes/scheduling/tune.h"

#include "passes/bodies/make_body.h"
#include "passes/scheduling/cpu/schedule_nest.h"
#include "passes/scheduling/make_kernel.h"

namespace xjitc {
namespace {

// Each instruction that a schedule's choices go to, with its new `backend_config`.
using Records = std::vector<std::pair<Instruction*, std::string>>;

void Record(const CpuSchedule& schedule, Instruction& fusion, Module& module, Records& records) {
  if (const auto* nest = std::get_if<NestSchedule>(&schedule.work)) {
    records.emplace_back(&fusion, ChoicesOf(*nest).ToString());
  } else if (const auto* chain = std::get_if<ChainSchedule>(&schedule.work)) {
    auto link = chain->bands[0].links.begin();
    for (Instruction& op : module[fusion.as<FusionAttrs>().calls].instructions) {
      if (op.opcode == kFusion) records.emplace_back(&op, ChoicesOf(link++->nest).ToString());
    }
  }
}

}  // namespace

absl::Status Tune(Module& module, const PassOptions& options) {
  KernelBodies bodies(module);
  std::map<std::pair<const Body*, KernelChoices>, Kernel> kernels;
  Records records;
  for (ComputationId id : ControlComputations(module)) {
    for (Instruction& op : module[id].instructions) {
      if (op.opcode != kFusion) continue;
      ASSIGN_OR_RETURN(KernelChoices asked, ReadChoices(op));
      auto [entry, is_new] = kernels.try_emplace({&bodies.Of(op), std::move(asked)});
      if (is_new) {
        ASSIGN_OR_RETURN(entry->second, MakeKernel(bodies.Of(op), op, options.target));
      }
      if (const auto* schedule = std::get_if<CpuSchedule>(&entry->second.schedule)) {
        Record(*schedule, op, module, records);
      }
    }
  }
  for (auto& [op, choices] : records) op->backend_config = std::move(choices);
  return absl::OkStatus();
}

}  // namespace xjitc
