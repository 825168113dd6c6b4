#include "compiler/stages.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "codegen/artifact/names.h"
#include "codegen/generate.h"
#include "codegen/llvm/describe_cpu.h"
#include "compiler/cache_key.h"
#include "compiler/cache_store.h"
#include "frontend/read_group.h"
#include "ir/analysis/verifier.h"
#include "ir/program/verify_program.h"
#include "passes/input/bind_arguments.h"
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
    cpu.fast_convolutions = config.fast_convolutions;
    if (std::ranges::count(cpus, cpu.cpu, &CpuTarget::cpu) == 0) cpus.push_back(std::move(cpu));
  }
  std::ranges::sort(cpus, std::greater(), [](const CpuTarget& cpu) {
    return std::tuple(cpu.vector_bytes, std::ranges::count(cpu.features, '+'), cpu.cpu);
  });
  return cpus;
}

PassOptions PassOptionsFor(const Config& config, const CpuTarget& cpu, bool is_host) {
  Target target{.device = is_host ? DeviceKind::kCpu : config.device_kind, .cpu = cpu};
  if (!config.gpu_architectures.empty()) target.gpu = GpuTarget(config.gpu_architectures);
  return {.target = std::move(target), .custom_calls = config.custom_calls};
}

PipelineOptions Instrumentation(const CompileOptions& options) {
  return {.verify_each = options.verify_passes, .after_pass = options.finished};
}

absl::StatusOr<std::string> CacheKey(const PlacedGroup& placed, const CompileOptions& options) {
  ASSIGN_OR_RETURN(std::vector<CpuTarget> cpus, CpusOf(options.config));
  CacheKeyBuilder key;
  key.Add(options.name);
  key.Add(options.profile ? "profiled" : "");
  key.Add(placed);
  for (const CpuTarget& cpu : cpus) key.Add(PassOptionsFor(options.config, cpu, /*is_host=*/false));
  return key.Finish();
}

absl::StatusOr<Artifact> CompileAfresh(PlacedGroup placed, const CompileOptions& options) {
  ASSIGN_OR_RETURN(Program program, BuildProgram(std::move(placed), options));
  return GenerateCode(program, program.entries[0], options.finished);
}

}  // namespace

std::string NameAfterFile(const std::string& path) {
  return ProgramName(std::filesystem::path(path).stem().string());
}

absl::StatusOr<ModuleGroup> ParseModules(std::vector<Source> sources,
                                         const CompileOptions& options) {
  return ParseGroup(std::move(sources), options.input_format,
                    {options.config.device_kind, options.sizes, options.examples});
}

absl::StatusOr<ModuleGroup> ReadModules(std::vector<Source> sources,
                                        const CompileOptions& options) {
  ASSIGN_OR_RETURN(ModuleGroup group, ParseModules(std::move(sources), options));
  RETURN_IF_ERROR(VerifySizesAreKnown(group));
  if (options.bound) RETURN_IF_ERROR(BindArguments(group, *options.bound));
  options.finished("read");
  return group;
}

absl::StatusOr<PlacedGroup> PlaceModules(ModuleGroup group, const CompileOptions& options) {
  absl::StatusOr<PlacedGroup> placed = PlaceGroup(std::move(group), options.config);
  options.finished("place");
  return placed;
}

absl::StatusOr<Program> BuildProgram(PlacedGroup placed, const CompileOptions& options) {
  ASSIGN_OR_RETURN(std::vector<CpuTarget> cpus, CpusOf(options.config));
  Program program{.custom_calls = options.config.custom_calls, .is_profiled = options.profile};
  ProgramBuilder builder(program);
  Entry entry{options.name, std::move(placed.plan)};
  for (const CpuTarget& cpu : cpus) {
    Version& version = entry.versions.emplace_back(Version{cpu});
    for (Module& original : placed.group.modules) {
      // Passes change a module, so only the last version can do without a copy.
      Module module = &cpu == &cpus.back() ? std::exchange(original, {}) : original;
      PassOptions passes =
          PassOptionsFor(options.config, cpu, entry.plan.modules[version.modules.size()].host);
      RETURN_IF_ERROR(RunPipeline(module, passes, Instrumentation(options)));
      ASSIGN_OR_RETURN(PlacedModule built, builder.Build(std::move(module), passes.target));
      version.modules.push_back(std::move(built));
      options.finished("build-program");
    }
  }
  program.entries.push_back(std::move(entry));
  if (absl::Status status = Verify(program); !status.ok()) Bug("%s", status.message());
  options.finished("verify");
  return program;
}

absl::StatusOr<Artifact> CompilePlaced(PlacedGroup placed, const CompileOptions& options) {
  if (std::string name = ProgramName(options.name); name != options.name) {
    return Error("--name must be a C identifier that the runtime does not use")
        .Hint("`%s` would do", name);
  }
  if (options.cache == nullptr) return CompileAfresh(std::move(placed), options);
  ASSIGN_OR_RETURN(std::string key, CacheKey(placed, options));
  std::optional<Artifact> cached = options.cache->Find(key);
  options.finished("read-cache");
  if (cached) return *std::move(cached);
  ASSIGN_OR_RETURN(Artifact artifact, CompileAfresh(std::move(placed), options));
  options.cache->Add(key, artifact);
  options.finished("write-cache");
  return artifact;
}

bool IsCached(const PlacedGroup& placed, const CompileOptions& options) {
  if (options.cache == nullptr) return false;
  absl::StatusOr<std::string> key = CacheKey(placed, options);
  return key.ok() && options.cache->Contains(*key);
}

absl::Status OptimizeModules(PlacedGroup& placed, const CompileOptions& options) {
  ASSIGN_OR_RETURN(std::vector<CpuTarget> cpus, CpusOf(options.config));
  for (size_t i = 0; i < placed.group.modules.size(); ++i) {
    PassOptions passes = PassOptionsFor(options.config, cpus[0], placed.plan.modules[i].host);
    RETURN_IF_ERROR(RunPipeline(placed.group.modules[i], passes, Instrumentation(options)));
    RETURN_IF_ERROR(RunPasses(placed.group.modules[i], {"tune"}, passes, Instrumentation(options)));
  }
  return absl::OkStatus();
}

absl::Status RunNamedPasses(ModuleGroup& group, const std::vector<std::string>& names,
                            const CompileOptions& options) {
  ASSIGN_OR_RETURN(std::vector<CpuTarget> cpus, CpusOf(options.config));
  PassOptions passes = PassOptionsFor(options.config, cpus[0], /*is_host=*/false);
  for (Module& module : group.modules)
    RETURN_IF_ERROR(RunPasses(module, names, passes, Instrumentation(options)));
  return absl::OkStatus();
}

}  // namespace xjitc
