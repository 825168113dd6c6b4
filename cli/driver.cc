#include "cli/driver.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "cli/console.h"
#include "codegen/llvm/describe_cpu.h"
#include "frontend/read_group.h"

namespace xjitc {

absl::StatusOr<ModuleGroup> Driver::Read() {
  ASSIGN_OR_RETURN(config_, ReadConfig(flags_.config));
  ASSIGN_OR_RETURN(ModuleGroup group, ReadGroup(flags_.inputs, flags_.input_format));
  timeline_.Finished("read");
  return group;
}

absl::StatusOr<PlacedGroup> Driver::Place() {
  ASSIGN_OR_RETURN(ModuleGroup group, Read());
  ASSIGN_OR_RETURN(PlacedGroup placed, PlaceGroup(std::move(group), config_));
  for (const std::string& warning : placed.plan.warnings) Report(warning);
  timeline_.Finished("place");
  return placed;
}

absl::StatusOr<std::vector<CpuTarget>> Driver::Cpus() const {
  std::vector<CpuTarget> cpus;
  for (absl::string_view name : absl::StrSplit(config_.cpu, ',')) {
    ASSIGN_OR_RETURN(CpuTarget cpu, DescribeCpu(config_.triple, absl::StripAsciiWhitespace(name)));
    cpu.threads = config_.threads;
    if (std::ranges::count(cpus, cpu.cpu, &CpuTarget::cpu) == 0) cpus.push_back(std::move(cpu));
  }
  std::ranges::sort(cpus, std::greater(), [](const CpuTarget& cpu) {
    return std::tuple(cpu.vector_bytes, std::ranges::count(cpu.features, '+'), cpu.cpu);
  });
  return cpus;
}

absl::Status Driver::RunNamedPasses(ModuleGroup& group, const std::vector<std::string>& names) {
  ASSIGN_OR_RETURN(std::vector<CpuTarget> cpus, Cpus());
  for (Module& module : group.modules) {
    RETURN_IF_ERROR(
        RunPasses(module, names, OptionsFor(cpus[0], /*is_host=*/false), Instrumentation()));
  }
  return absl::OkStatus();
}

absl::Status Driver::Optimize(PlacedGroup& placed, const CpuTarget& cpu) {
  for (size_t i = 0; i < placed.group.modules.size(); ++i) {
    RETURN_IF_ERROR(RunPipeline(placed.group.modules[i],
                                OptionsFor(cpu, placed.plan.modules[i].host), Instrumentation()));
  }
  return absl::OkStatus();
}

PassOptions Driver::OptionsFor(const CpuTarget& cpu, bool is_host) const {
  Target target{.device = is_host ? DeviceKind::kCpu : config_.device_kind, .cpu = cpu};
  if (!config_.gpu_architectures.empty()) target.gpu.architectures = config_.gpu_architectures;
  return {.target = std::move(target), .custom_calls = config_.custom_calls};
}

PipelineOptions Driver::Instrumentation() {
  return {.verify_each = flags_.verify_passes,
          .after_pass = [this](absl::string_view pass, double, const Module&) {
            timeline_.Finished(pass);
          }};
}

}  // namespace xjitc
