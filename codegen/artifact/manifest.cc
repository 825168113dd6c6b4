#include "codegen/artifact/manifest.h"

#include <nlohmann/json.hpp>

#include <cmath>
#include "absl/strings/str_cat.h"
#include "codegen/artifact/description.h"
#include "codegen/artifact/names.h"
#include "ir/program/plan_formats.h"
#include "ir/support/limits.h"

namespace xjitc {
namespace {

using Json = nlohmann::ordered_json;

// It changes only if a key is removed or comes to mean something else.
constexpr int kManifestVersion = 1;

Json Describe(const NamedArray& array) {
  const auto& [name, path, hlo_name, shape] = array;
  return {{"name", name},         {"path", path.empty() ? name : path},
          {"hlo_name", hlo_name}, {"type", std::string(Spelling(shape.type))},
          {"dims", shape.dims},   {"bytes", shape.size_bytes()}};
}

Json Arrays(const Plan& plan, const std::vector<PlannedArray>& arrays) {
  Json list = Json::array();
  for (const PlannedArray& array : arrays) {
    list.push_back(Describe(array));
    auto formulas = plan.sizes.dims.find(array.name);
    if (formulas == plan.sizes.dims.end()) continue;
    for (int64_t formula : formulas->second)
      list.back()["ranged_dims"].push_back(plan.sizes.Text(formula));
  }
  return list;
}

std::string DigestText(const std::vector<StoredWeight>& weights) {
  return absl::StrCat(absl::Hex(LayoutDigest(weights), absl::kZeroPad16));
}

Json Weights(const CompiledProgram& program) {
  Json list = Json::array();
  for (const StoredWeight& weight : program.weights) {
    list.push_back(Describe(weight.array));
    list.back().update({{"key", weight.key},
                        {"offset", weight.offset},
                        {"bytes", weight.size_bytes()},
                        {"split", weight.layout.split},
                        {"order", weight.layout.order},
                        {"packed", weight.layout.is_packed}});
  }
  return {{"file", WeightFileName(program.name)},
          {"version", xjitc_weights_header::kVersion},
          {"digest", DigestText(program.weights)},
          {"bytes", FileBytes(program.weights)},
          {"arrays", list}};
}

// Whether the layout is one of that shape. A digest that matches does not rule out malice.
bool IsSound(const StoredWeight& weight) {
  const auto& [split, order, is_packed] = weight.layout;
  const Shape& shape = weight.array.shape;
  auto count = [](const Dims& dims) {
    double product = 1;
    for (int64_t size : dims) product *= size < 0 ? INFINITY : static_cast<double>(size);
    return product;
  };
  return shape.is_array() && count(shape.dims) <= kMaxElements &&
         IsPermutation(order, std::ssize(split)) &&
         (order.empty() || count(split) == count(shape.dims)) &&
         (!is_packed || WeightLayout::CanPack(shape));
}

Json Kernels(const CompiledEntry& entry) {
  Json list = Json::array();
  for (const CompiledVersion& version : entry.versions) {
    for (size_t i = 0; i < version.modules.size(); ++i) {
      for (const StepSummary& kernel : version.modules[i].emitted.kernels) {
        list.push_back({{"name", kernel.name},
                        {"kind", kernel.kind},
                        {"module", i},
                        {"cpu", version.cpu.cpu},
                        {"flops", kernel.flops},
                        {"bytes", kernel.bytes},
                        {"source_ops", kernel.source_ops}});
        if (entry.is_profiled) list.back()["origin"] = kernel.origin;
      }
    }
  }
  return list;
}

ScratchSize LargestScratch(const CompiledEntry& entry) {
  ScratchSize largest;
  for (const CompiledVersion& version : entry.versions) {
    ScratchSize size = MeasureScratch(entry.plan, version);
    largest = {std::max(largest.host, size.host), std::max(largest.device, size.device),
               std::max(largest.each_further_thread, size.each_further_thread)};
  }
  return largest;
}

Json DescribeEntry(const CompiledEntry& entry) {
  const Plan& plan = entry.plan;
  ScratchSize scratch = LargestScratch(entry);
  Json json = {{"name", entry.name},
               {"arena_bytes", scratch.host + scratch.device},
               {"device_arena_bytes", scratch.device},
               {"arena_bytes_per_extra_thread", scratch.each_further_thread},
               {"arguments", Arrays(plan, plan.arguments)},
               {"results", Arrays(plan, plan.results)},
               {"aliases", Json::array()}};
  for (const PlannedAlias& alias : plan.aliases) {
    json["aliases"].push_back({{"argument", alias.argument}, {"result", alias.result}});
  }
  for (const auto& [name, low, high] : plan.sizes.ranges)
    json["sizes"].push_back({{"name", name}, {"low", low}, {"high", high}});
  json["placement"] = Json::parse(PlanToJson(plan));
  json["kernels"] = Kernels(entry);
  return json;
}

}  // namespace

std::string MakeManifest(const CompiledProgram& program, const std::string& digest) {
  const CompiledEntry& first = program.entries.front();
  Json manifest = {{"version", kManifestVersion},
                   {"abi_version", XJITC_ABI_VERSION},
                   {"name", program.name},
                   {"digest", digest},
                   {"triple", first.versions.front().cpu.triple},
                   {"cpus", Json::array()},
                   {"threads", first.versions.front().cpu.threads},
                   {"objects", Json::array()},
                   {"link_flags", Json::array()},
                   {"custom_calls", Json::array()}};
  for (const CompiledVersion& version : first.versions) manifest["cpus"].push_back(version.cpu.cpu);
  for (size_t i = 0; i < program.object_count(); ++i)
    manifest["objects"].push_back(ObjectFileName(program.name, i));
  ExternalSymbols external;
  for (const CompiledEntry& entry : program.entries)
    external.names.insert(entry.external.names.begin(), entry.external.names.end());
  if (external.UsesPart("lapack")) manifest["link_flags"].push_back("-llapack");
  // Before glibc 2.34, threads and `dlopen` are in libraries of their own.
  for (const char* flag : {"-lm", "-lpthread", "-ldl"}) manifest["link_flags"].push_back(flag);
  for (const std::string& name : first.custom_calls) {
    if (external.names.contains(name)) manifest["custom_calls"].push_back(name);
  }
  if (!program.weights.empty()) manifest["weights"] = Weights(program);
  for (const CompiledEntry& entry : program.entries) {
    program.has_named_entries ? manifest["entries"].push_back(DescribeEntry(entry))
                              : manifest.update(DescribeEntry(entry));
  }
  return manifest.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

absl::StatusOr<std::vector<StoredWeight>> ReadWeights(const std::string& manifest) {
  std::vector<StoredWeight> weights;
  try {
    Json parsed =
        Json::parse(manifest, /*cb=*/nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
    if (!parsed.contains("weights"))
      return absl::InvalidArgumentError("its program was compiled without --weights");
    const Json& file = parsed["weights"];
    if (file.at("version") != xjitc_weights_header::kVersion) {
      return absl::InvalidArgumentError("its weight file has a format from a later release");
    }
    for (const Json& array : file.at("arrays")) {
      ElementType type = ParseElementType(array.at("type").get<std::string>()).value_or(kTuple);
      weights.push_back(
          {array.at("key"),
           {array.at("name"), array.at("path"), "", Shape::Array(type, array.at("dims"))},
           {array.at("split"), array.at("order"), array.at("packed")}});
    }
    if (!weights.empty() && std::ranges::all_of(weights, IsSound)) {
      AssignOffsets(weights);
      if (file.at("digest") == DigestText(weights)) return weights;
    }
    return absl::InvalidArgumentError("its list of weights has been changed");
  } catch (const Json::exception&) {
    return absl::InvalidArgumentError("it is not a manifest that `xjitc compile` wrote");
  }
}

std::vector<std::vector<StepSummary>> ReadKernels(const std::string& manifest,
                                                  const std::string& name, const std::string& cpu) {
  Json parsed = Json::parse(manifest);
  for (const Json& entry : parsed.value("entries", Json::array())) {
    if (entry["name"] == name) parsed.update(entry);
  }
  std::vector<std::vector<StepSummary>> modules(parsed["placement"]["modules"].size());
  for (const Json& kernel : parsed["kernels"]) {
    if (kernel["cpu"] != cpu) continue;
    modules[kernel["module"]].push_back({.name = kernel["name"],
                                         .kind = kernel["kind"],
                                         .source_ops = kernel["source_ops"],
                                         .origin = kernel.value("origin", ""),
                                         .flops = kernel["flops"],
                                         .bytes = kernel["bytes"]});
  }
  return modules;
}

}  // namespace xjitc
