// The three ways to show a plan.

#include "ir/program/plan_formats.h"

#include <map>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "ir/hlo/dot_graph.h"

namespace xjitc {
namespace {

constexpr int kJsonVersion = 1;

absl::string_view KindName(const Plan& plan) {
  return plan.device_kind == DeviceKind::kGpu ? "gpu" : "cpu";
}

Dims PlatformIds(const Plan& plan, const PlannedModule& module) {
  Dims ids;
  for (int64_t device : module.devices) ids.push_back(plan.PlatformId(device));
  return ids;
}

// "host" or "gpu 5, 3".
std::string PlaceName(const Plan& plan, const PlannedModule& module) {
  if (module.host) return "host";
  return absl::StrCat(KindName(plan), " ", absl::StrJoin(PlatformIds(plan, module), ", "));
}

std::string DescribeModule(const Plan& plan, const PlannedModule& module) {
  std::string text = absl::StrCat(module.name, ": ", PlaceName(plan, module));
  if (module.replicas > 1) absl::StrAppend(&text, "; ", module.replicas, " replicas");
  if (module.partitions > 1) absl::StrAppend(&text, "; ", module.partitions, " partitions");
  return text;
}

std::string DescribeValue(const PlannedChannel& channel) {
  return absl::StrFormat("%s, %d bytes", channel.shape.ToString(), channel.shape.size_bytes());
}

std::string DescribeCallback(const PlannedCallback& callback) {
  return absl::StrFormat("%s: %s -> %s", callback.name, Shape::Tuple(callback.operands).ToString(),
                         Shape::Tuple(callback.results).ToString());
}

// A heading and a line for each item, or nothing if there are none.
void AppendSection(std::string& text, absl::string_view heading, const auto& items,
                   auto&& describe) {
  if (!items.empty()) absl::StrAppend(&text, heading, "\n");
  for (const auto& item : items) absl::StrAppend(&text, "  ", describe(item), "\n");
}

}  // namespace

std::string PlanToText(const Plan& plan) {
  std::string text;
  AppendSection(text, "modules", plan.modules,
                [&](const PlannedModule& module) { return DescribeModule(plan, module); });
  AppendSection(text, "device assignment (a row for each replica)", plan.DeviceAssignment(),
                [](const Dims& row) { return absl::StrJoin(row, " "); });
  AppendSection(text, "channels", plan.channels, [&](const PlannedChannel& channel) {
    return absl::StrFormat("%d: %s -> %s, %s", channel.id, plan.modules[channel.from].name,
                           plan.modules[channel.to].name, DescribeValue(channel));
  });
  AppendSection(text, "companions", plan.companions,
                [](const auto& names) { return absl::StrJoin(names, ", "); });
  AppendSection(text, "callbacks", plan.callbacks, DescribeCallback);
  AppendSection(text, "notes", plan.notes, [](const std::string& note) { return note; });
  return text;
}

std::string PlanToJson(const Plan& plan) {
  using Json = nlohmann::ordered_json;
  Json modules = Json::array();
  for (const PlannedModule& module : plan.modules) {
    modules.push_back({{"name", module.name},
                       {"host", module.host},
                       {"replicas", module.replicas},
                       {"partitions", module.partitions},
                       {"virtual_devices", module.devices},
                       {"devices", PlatformIds(plan, module)}});
  }
  Json channels = Json::array();
  for (const PlannedChannel& channel : plan.channels) {
    channels.push_back({{"id", channel.id},
                        {"from", plan.modules[channel.from].name},
                        {"to", plan.modules[channel.to].name},
                        {"shape", channel.shape.ToString()},
                        {"bytes", channel.shape.size_bytes()}});
  }
  Json callbacks = Json::array();
  for (const PlannedCallback& callback : plan.callbacks) callbacks.push_back(callback.name);
  Json json = {{"version", kJsonVersion},
               {"device_kind", std::string(KindName(plan))},
               {"device_module_count", plan.DeviceModuleCount()},
               {"instance_count", plan.InstanceCount()},
               {"device_assignment", plan.DeviceAssignment()},
               {"visible_devices", plan.visible_devices},
               {"modules", modules},
               {"channels", channels},
               {"companions", plan.companions},
               {"callbacks", callbacks},
               {"notes", plan.notes}};
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

std::string PlanToDot(const Plan& plan) {
  std::map<std::string, std::string> nodes_by_place;
  for (size_t i = 0; i < plan.modules.size(); ++i) {
    absl::StrAppendFormat(&nodes_by_place[PlaceName(plan, plan.modules[i])],
                          "    m%d [label=%s];\n", i, DotString(plan.modules[i].name));
  }
  std::string text = "digraph plan {\n  rankdir=LR;\n  node [shape=box];\n";
  int cluster = 0;
  for (const auto& [place, nodes] : nodes_by_place) {
    absl::StrAppendFormat(&text, "  subgraph cluster%d {\n    label=%s;\n%s  }\n", cluster++,
                          DotString(place), nodes);
  }
  for (const PlannedChannel& channel : plan.channels) {
    absl::StrAppendFormat(&text, "  m%d -> m%d [label=%s];\n", channel.from, channel.to,
                          DotString(absl::StrCat(channel.id, ": ", DescribeValue(channel))));
  }
  return text + "}\n";
}

}  // namespace xjitc
