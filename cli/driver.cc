#include "cli/driver.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "cli/cache_key.h"
#include "cli/cache_store.h"
#include "cli/console.h"
#include "codegen/artifact/names.h"
#include "codegen/llvm/compile.h"
#include "codegen/llvm/describe_cpu.h"
#include "frontend/read_group.h"
#include "ir/verifier.h"
#include "passes/bind_arguments.h"

namespace xjitc {

std::vector<std::string> ProgramFlags::FilesRead() const {
  std::vector<std::string> paths = inputs;
  if (config.config) paths.push_back(*config.config);
  if (!bind.empty()) paths.push_back(bind);
  return paths;
}

absl::StatusOr<ModuleGroup> Driver::Parse() {
  ASSIGN_OR_RETURN(config_, ReadConfig(flags_.config));
  return ReadGroup(flags_.inputs, flags_.input_format);
}

absl::StatusOr<ModuleGroup> Driver::Read() {
  ASSIGN_OR_RETURN(ModuleGroup group, Parse());
  RETURN_IF_ERROR(VerifySizesAreKnown(group));
  if (!flags_.bind.empty()) RETURN_IF_ERROR(BindArguments(group, flags_.bind));
  timeline_.Finished("read");
  return group;
}

absl::StatusOr<PlacedGroup> Driver::Place() {
  ASSIGN_OR_RETURN(ModuleGroup group, Read());
  return Place(std::move(group));
}

absl::StatusOr<PlacedGroup> Driver::Place(ModuleGroup group) {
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
    cpu.fast_convolutions = config_.fast_convolutions;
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

absl::StatusOr<std::vector<EmittedModule>> Driver::Emit(PlacedGroup placed, const CpuTarget& cpu,
                                                        size_t version, Profiling profiling) {
  RETURN_IF_ERROR(Optimize(placed, cpu));
  std::vector<EmittedModule> modules;
  for (size_t i = 0; i < placed.group.modules.size(); ++i) {
    EmitOptions options{.target = OptionsFor(cpu, placed.plan.modules[i].host).target,
                        .symbol_prefix = absl::StrFormat("xjitc_m%d_v%d_", i, version),
                        .profile = profiling == Profiling::kOn};
    ASSIGN_OR_RETURN(modules.emplace_back(), EmitModule(placed.group.modules[i], options));
    timeline_.Finished("emit");
  }
  return modules;
}

absl::StatusOr<Artifact> Driver::Compile(PlacedGroup placed, Profiling profiling) {
  if (flags_.no_cache) return CompileAfresh(std::move(placed), profiling);
  ASSIGN_OR_RETURN(std::string key, CacheKey(placed, profiling));
  std::optional<Artifact> cached = CacheStore().Find(key);
  timeline_.Finished("read-cache");
  if (cached) return *std::move(cached);
  ASSIGN_OR_RETURN(Artifact artifact, CompileAfresh(std::move(placed), profiling));
  CacheStore().Add(key, artifact);
  timeline_.Finished("write-cache");
  return artifact;
}

bool Driver::IsCached(const PlacedGroup& placed) const {
  absl::StatusOr<std::string> key = CacheKey(placed, Profiling::kOff);
  return !flags_.no_cache && key.ok() && CacheStore().Contains(*key);
}

absl::StatusOr<std::string> Driver::Name() const {
  if (flags_.name.empty())
    return ProgramName(std::filesystem::path(flags_.inputs[0]).stem().string());
  if (ProgramName(flags_.name) == flags_.name) return flags_.name;
  return Error("--name must be a C identifier that the runtime does not use")
      .Hint("`%s` would do", ProgramName(flags_.name));
}

absl::StatusOr<Artifact> Driver::CompileAfresh(PlacedGroup placed, Profiling profiling) {
  CompiledProgram program{.plan = placed.plan,
                          .custom_calls = config_.custom_calls,
                          .is_profiled = profiling == Profiling::kOn};
  ASSIGN_OR_RETURN(program.name, Name());
  ASSIGN_OR_RETURN(std::vector<CpuTarget> cpus, Cpus());
  std::vector<LlvmUnit> units;  // Of all modules and versions, which compile side by side.
  for (size_t i = 0; i < cpus.size(); ++i) {
    // Passes change the modules, so only the last version can do without a copy.
    ASSIGN_OR_RETURN(
        std::vector<EmittedModule> modules,
        Emit(i + 1 < cpus.size() ? placed : std::exchange(placed, {}), cpus[i], i, profiling));
    program.versions.push_back({.cpu = cpus[i]});
    for (EmittedModule& module : modules) {
      std::ranges::move(module.units, std::back_inserter(units));
      program.versions.back().modules.push_back({.emitted = std::move(module)});
    }
  }
  std::vector<std::string> objects = CompileUnits(units, CodeFormat::kObject);
  units.clear();
  timeline_.Finished("llvm");

  auto next = std::make_move_iterator(objects.begin());
  for (ProgramVersion& version : program.versions) {
    for (CompiledModule& module : version.modules) {
      module.unit_objects.assign(next, next + std::ssize(module.emitted.units));
      next += std::ssize(module.emitted.units);
    }
  }
  absl::StatusOr<Artifact> artifact = MakeArtifact(program);
  timeline_.Finished("objects");
  return artifact;
}

absl::StatusOr<std::string> Driver::CacheKey(const PlacedGroup& placed, Profiling profiling) const {
  ASSIGN_OR_RETURN(std::string name, Name());
  ASSIGN_OR_RETURN(std::vector<CpuTarget> cpus, Cpus());
  CacheKeyBuilder key;
  key.Add(name);
  key.Add(profiling == Profiling::kOn ? "profiled" : "");
  key.Add(placed);
  for (const CpuTarget& cpu : cpus) key.Add(OptionsFor(cpu, /*is_host=*/false));
  return key.Finish();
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
