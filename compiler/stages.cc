#include "compiler/stages.h"

#include <algorithm>
#include <filesystem>

#include <deque>
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "codegen/artifact/names.h"
#include "codegen/generate.h"
#include "codegen/llvm/describe_cpu.h"
#include "compiler/cache_key.h"
#include "compiler/cache_store.h"
#include "compiler/shared_weights.h"
#include "ir/program/verify_program.h"
#include "passes/common/traversal.h"
#include "passes/pipeline.h"
#include "passes/program/build_program.h"

namespace xjitc {
namespace {

// One for each CPU that the config lists, the most capable first.
absl::StatusOr<std::vector<CpuTarget>> CpusOf(const Config& config) {
  std::vector<CpuTarget> cpus;
  for (absl::string_view name : absl::StrSplit(config.cpu, ',')) {
    ASSIGN_OR_RETURN(CpuTarget cpu, DescribeCpu(config.triple, absl::StripAsciiWhitespace(name)));
    cpu.threads = config.threads;
    if (config.threads > 0) cpu.likely_threads = config.threads;
    cpu.fast_convolutions = config.fast_convolutions;
    if (std::ranges::count(cpus, cpu.cpu, &CpuTarget::cpu) == 0) cpus.push_back(std::move(cpu));
  }
  std::ranges::sort(cpus, std::greater(), [](const CpuTarget& cpu) {
    return std::tuple(cpu.vector_bytes, std::ranges::count(cpu.features, '+'), cpu.cpu);
  });
  return cpus;
}

PassOptions PassOptionsFor(const CompileOptions& options, const CpuTarget& cpu, bool is_host) {
  const Config& config = options.config;
  Target target{.device = is_host ? DeviceKind::kCpu : config.device_kind, .cpu = cpu};
  if (!config.gpu_architectures.empty()) target.gpu = GpuTarget(config.gpu_architectures);
  PassOptions passes{.target = std::move(target), .custom_calls = config.custom_calls};
  if (options.tuning.cpu == cpu.cpu) passes.tuning = options.tuning.kernels;
  return passes;
}

std::string NameOfEntry(const std::string& program, const std::string& entry) {
  return entry.empty() ? program : program + "_" + entry;
}

PipelineOptions Instrumentation(const CompileOptions& options) {
  return {.verify_each = options.verify_passes, .after_pass = options.finished};
}

absl::StatusOr<std::string> CacheKey(const std::vector<PlacedGroup>& entries,
                                     const CompileOptions& options) {
  ASSIGN_OR_RETURN(std::vector<CpuTarget> cpus, CpusOf(options.config));
  CacheKeyBuilder key;
  key.Add(options.name);
  key.Add(options.profile ? "profiled" : "");
  for (const PlacedGroup& entry : entries) key.Add(entry);
  for (const CpuTarget& cpu : cpus) key.Add(PassOptionsFor(options, cpu, /*is_host=*/false));
  return key.Finish();
}

absl::StatusOr<Artifact> CompileAfresh(std::vector<PlacedGroup> entries,
                                       const CompileOptions& options) {
  ASSIGN_OR_RETURN(Program program, BuildProgram(std::move(entries), options));
  return GenerateCode(program, options.finished);
}

}  // namespace

std::string NameAfterFile(const std::string& path) {
  return ProgramName(std::filesystem::path(path).stem().string());
}

absl::StatusOr<Program> BuildProgram(std::vector<PlacedGroup> entries,
                                     const CompileOptions& options) {
  ASSIGN_OR_RETURN(std::vector<CpuTarget> cpus, CpusOf(options.config));
  Program program{.name = options.name,
                  .custom_calls = options.config.custom_calls,
                  .is_profiled = options.profile};
  SharedWeights weights(entries);
  struct Job {
    size_t entry;
    size_t version;
    Module module;
    PassOptions passes;
  };
  std::deque<Job> jobs;
  for (auto& [group, plan, name] : entries) {
    Entry entry{NameOfEntry(options.name, name), std::move(plan)};
    for (const CpuTarget& cpu : cpus) {
      for (size_t m = 0; m < group.modules.size(); ++m) {
        // Passes change a module, so only the last version can do without a copy.
        Module module =
            &cpu == &cpus.back() ? std::exchange(group.modules[m], {}) : group.modules[m];
        PassOptions passes = PassOptionsFor(options, cpu, entry.plan.modules[m].host);
        passes.layouts = &weights.layouts();
        passes.weights = weights.ParametersOf(entry.plan, m);
        RETURN_IF_ERROR(
            RunPipeline(module, passes, Instrumentation(options), PipelinePart::kUpToLayouts));
        if (!HasKernels(module)) weights.layouts().Survey(module, passes.weights, passes.target);
        jobs.push_back(
            {program.entries.size(), entry.versions.size(), std::move(module), std::move(passes)});
      }
      entry.versions.push_back({cpu});
    }
    program.entries.push_back(std::move(entry));
  }
  ProgramBuilder builder(program);
  for (auto& [entry, version, module, passes] : jobs) {
    RETURN_IF_ERROR(
        RunPipeline(module, passes, Instrumentation(options), PipelinePart::kFromLayouts));
    std::vector<PlacedModule>& modules = program.entries[entry].versions[version].modules;
    auto family = static_cast<int64_t>(modules.size() * cpus.size() + version);
    ASSIGN_OR_RETURN(modules.emplace_back(),
                     builder.Build(std::move(module), passes.target, family));
    options.finished("build-program");
  }
  program.weights = std::move(weights).Finish();
  if (absl::Status status = Verify(program); !status.ok()) Bug("%s", status.message());
  options.finished("verify");
  return program;
}

absl::StatusOr<Artifact> CompilePlaced(std::vector<PlacedGroup> entries,
                                       const CompileOptions& options) {
  if (std::string name = ProgramName(options.name); name != options.name) {
    return Error("--name must be a C identifier that the runtime does not use")
        .Hint("`%s` would do", name);
  }
  for (const PlacedGroup& entry : entries) {
    std::string name = NameOfEntry(options.name, entry.entry);
    if (ProgramName(name) == name) continue;
    return Error("the entry `%s` needs a name of letters, digits and underscores", entry.entry);
  }
  if (options.cache == nullptr) return CompileAfresh(std::move(entries), options);
  ASSIGN_OR_RETURN(std::string key, CacheKey(entries, options));
  std::optional<Artifact> cached = options.cache->Find(key);
  options.finished("read-cache");
  if (cached) return *std::move(cached);
  ASSIGN_OR_RETURN(Artifact artifact, CompileAfresh(std::move(entries), options));
  options.cache->Add(key, artifact);
  options.finished("write-cache");
  return artifact;
}

bool SuitsTuning(const CompileOptions& options) {
  std::vector<CpuTarget> cpus = CpusOf(options.config).value_or(std::vector<CpuTarget>());
  return std::ranges::count(cpus, options.tuning.cpu, &CpuTarget::cpu) > 0;
}

bool IsCached(const std::vector<PlacedGroup>& entries, const CompileOptions& options) {
  if (options.cache == nullptr) return false;
  absl::StatusOr<std::string> key = CacheKey(entries, options);
  return key.ok() && options.cache->Contains(*key);
}

absl::Status OptimizeModules(PlacedGroup& placed, const CompileOptions& options) {
  ASSIGN_OR_RETURN(std::vector<CpuTarget> cpus, CpusOf(options.config));
  for (size_t i = 0; i < placed.group.modules.size(); ++i) {
    PassOptions passes = PassOptionsFor(options, cpus[0], placed.plan.modules[i].host);
    RETURN_IF_ERROR(RunPipeline(placed.group.modules[i], passes, Instrumentation(options)));
    RETURN_IF_ERROR(RunPasses(placed.group.modules[i], {"tune"}, passes, Instrumentation(options)));
  }
  return absl::OkStatus();
}

absl::Status RunNamedPasses(ModuleGroup& group, const std::vector<std::string>& names,
                            const CompileOptions& options) {
  ASSIGN_OR_RETURN(std::vector<CpuTarget> cpus, CpusOf(options.config));
  PassOptions passes = PassOptionsFor(options, cpus[0], /*is_host=*/false);
  for (Module& module : group.modules)
    RETURN_IF_ERROR(RunPasses(module, names, passes, Instrumentation(options)));
  return absl::OkStatus();
}

}  // namespace xjitc
