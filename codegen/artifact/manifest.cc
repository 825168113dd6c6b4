#include "codegen/artifact/manifest.h"

#include <nlohmann/json.hpp>

#include "codegen/artifact/description.h"
#include "codegen/artifact/names.h"
#include "ir/program/plan_formats.h"

namespace xjitc {
namespace {

using Json = nlohmann::ordered_json;

// It changes only if a key is removed or comes to mean something else.
constexpr int kManifestVersion = 1;

Json Arrays(const std::vector<PlannedArray>& arrays) {
  Json list = Json::array();
  for (const auto& [name, path, hlo_name, shape] : arrays) {
    list.push_back({{"name", name},
                    {"path", path.empty() ? name : path},
                    {"hlo_name", hlo_name},
                    {"type", std::string(Spelling(shape.type))},
                    {"dims", std::vector<int64_t>(shape.dims.begin(), shape.dims.end())},
                    {"bytes", shape.size_bytes()}});
  }
  return list;
}

Json Kernels(const CompiledEntry& program) {
  Json list = Json::array();
  for (const CompiledVersion& version : program.versions) {
    for (size_t i = 0; i < version.modules.size(); ++i) {
      for (const StepSummary& kernel : version.modules[i].emitted.kernels) {
        list.push_back({{"name", kernel.name},
                        {"kind", kernel.kind},
                        {"module", i},
                        {"cpu", version.cpu.cpu},
                        {"flops", kernel.flops},
                        {"bytes", kernel.bytes},
                        {"source_ops", kernel.source_ops}});
      }
    }
  }
  return list;
}

ScratchSize LargestScratch(const CompiledEntry& program) {
  ScratchSize largest;
  for (const CompiledVersion& version : program.versions) {
    ScratchSize size = MeasureScratch(program.plan, version);
    largest = {std::max(largest.host, size.host), std::max(largest.device, size.device),
               std::max(largest.each_further_thread, size.each_further_thread)};
  }
  return largest;
}

}  // namespace

std::string MakeManifest(const CompiledEntry& program, const ExternalSymbols& external,
                         const std::string& digest) {
  const Plan& plan = program.plan;
  ScratchSize scratch = LargestScratch(program);
  Json manifest = {{"version", kManifestVersion},
                   {"abi_version", XJITC_ABI_VERSION},
                   {"name", program.name},
                   {"digest", digest},
                   {"triple", program.versions.front().cpu.triple},
                   {"cpus", Json::array()},
                   {"threads", program.versions.front().cpu.threads},
                   {"arena_bytes", scratch.host + scratch.device},
                   {"device_arena_bytes", scratch.device},
                   {"arena_bytes_per_extra_thread", scratch.each_further_thread},
                   {"objects", Json::array()},
                   {"link_flags", Json::array()},
                   {"custom_calls", Json::array()},
                   {"arguments", Arrays(plan.arguments)},
                   {"results", Arrays(plan.results)},
                   {"aliases", Json::array()},
                   {"placement", Json::parse(PlanToJson(plan))},
                   {"kernels", Kernels(program)}};
  for (const CompiledVersion& version : program.versions)
    manifest["cpus"].push_back(version.cpu.cpu);
  for (size_t i = 0; i < plan.modules.size(); ++i) {
    manifest["objects"].push_back(ObjectFileName(program.name, i));
  }
  if (external.UsesPart("lapack")) manifest["link_flags"].push_back("-llapack");
  // Before glibc 2.34, threads and `dlopen` are in libraries of their own.
  for (const char* flag : {"-lm", "-lpthread", "-ldl"}) manifest["link_flags"].push_back(flag);
  for (const std::string& name : program.custom_calls) {
    if (external.names.contains(name)) manifest["custom_calls"].push_back(name);
  }
  for (const PlannedAlias& alias : plan.aliases) {
    manifest["aliases"].push_back({{"argument", alias.argument}, {"result", alias.result}});
  }
  return manifest.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

std::vector<std::vector<StepSummary>> ReadKernels(const std::string& manifest,
                                                  const std::string& cpu) {
  Json parsed = Json::parse(manifest);
  std::vector<std::vector<StepSummary>> modules(parsed["objects"].size());
  for (const Json& kernel : parsed["kernels"]) {
    if (kernel["cpu"] != cpu) continue;
    modules[kernel["module"]].push_back({.name = kernel["name"],
                                         .kind = kernel["kind"],
                                         .source_ops = kernel["source_ops"],
                                         .flops = kernel["flops"],
                                         .bytes = kernel["bytes"]});
  }
  return modules;
}

}  // namespace xjitc
