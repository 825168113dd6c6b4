// The steps of placement, in order.

#include "passes/placement/place_group.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "ir/calls/runtime_call.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "ir/support/limits.h"
#include "passes/common/traversal.h"
#include "passes/lowering/thread_rng_state.h"
#include "passes/placement/assign_devices.h"
#include "passes/placement/assign_places.h"
#include "passes/placement/bind_signature.h"
#include "passes/placement/callbacks.h"
#include "passes/placement/channels.h"
#include "passes/placement/collective_groups.h"
#include "passes/placement/communication.h"
#include "passes/placement/flatten_module.h"
#include "passes/placement/join_all_reduces.h"
#include "passes/placement/manual_computations.h"
#include "passes/placement/partition_module.h"
#include "passes/placement/schedule_group.h"
#include "passes/placement/tiles.h"

namespace xjitc {
namespace {

constexpr char kHostAttribute[] = "is_host_module";

absl::Status CheckNames(const ModuleGroup& group) {
  std::map<std::string, const Module*> modules;
  for (const Module& module : group.modules) {
    auto [first, is_new] = modules.emplace(module.name, &module);
    if (is_new) continue;
    return ErrorAt(module.location, "the group has two modules named `%s`", module.name)
        .Note(first->second->location, "the first is here");
  }
  return absl::OkStatus();
}

// Optimized HLO that is compiled again has its channels as calls of the runtime.
absl::Status RestoreTransfers(Module& module) {
  absl::Status status;
  RewriteWhere(module, CallsRuntime, [&](Tensor op) -> std::optional<Tensor> {
    Builder& builder = op.builder();
    auto call = ReadRuntimeCall(module, builder.computation(), op.instruction());
    status.Update(call.status());
    if (call.ok() && call->kind == RuntimeCall::Kind::kRecv) {
      return GetTupleElement(Recv(op.shape(), FreshToken(builder), call->channel), 0);
    }
    if (!call.ok() || call->kind != RuntimeCall::Kind::kSend) return std::nullopt;
    Tensor data = MakeTuple(builder, op.operands());
    Send(data, FreshToken(builder), call->channel);
    return Zeros(builder, op.shape());
  });
  return status;
}

// Whether it says how a partitioner might split it, and is not already the program of a partition.
bool HasAnnotationsAlone(const Module& module) {
  auto is_per_device = [](const Instruction& op) {
    return IsCollective(op) || (CallsRuntime(op) && !AsksForRngState(op)) || IsTransfer(op) ||
           op.opcode == kPartitionId;
  };
  auto is_annotated = [&](const Instruction& op) {
    const std::optional<Sharding>& sharding = op.annotations().sharding;
    if (PartitionCount(module) > 1) {
      return sharding || !FrontendAttribute(op, "xla.sdy.sharding").empty();
    }
    auto is_tiled = [](const Sharding& leaf) { return leaf.kind == Sharding::Kind::kTiled; };
    return sharding && (is_tiled(*sharding) || std::ranges::any_of(sharding->leaves, is_tiled));
  };
  return !module.frontend_attributes.contains(kGlobalArraysAttribute) &&
         !FindInstructions(module, is_annotated).empty() &&
         FindInstructions(module, is_per_device).empty();
}

absl::Status CountInstances(Module& module, std::optional<int64_t> mesh_size, const Config& config,
                            std::vector<std::string>& notes) {
  if (mesh_size) {
    if (*mesh_size == 1) mesh_size = PartitionCount(module);
    if (ReplicaCount(module) > 1 || module.partition_count.value_or(*mesh_size) != *mesh_size) {
      return ErrorAt(module.location,
                     "module `%s` has a mesh of %d devices, so it needs as many partitions and one "
                     "replica",
                     module.name, *mesh_size);
    }
    module.partition_count = mesh_size;
    return absl::OkStatus();
  }
  if (!module.replica_count) module.replica_count = config.replicas;
  if (!module.partition_count) module.partition_count = config.partitions;
  if (HasAnnotationsAlone(module)) {
    module.partition_count.reset();
    notes.push_back(module.name + ": has sharding annotations alone, and so runs as one partition");
  }
  if (ReplicaCount(module) > kMaxInstances / PartitionCount(module)) {
    return ErrorAt(module.location, "module `%s` has more than %d instances", module.name,
                   kMaxInstances);
  }
  return absl::OkStatus();
}

bool IsHost(const Module& module, const Config& config) {
  auto attribute = module.frontend_attributes.find(kHostAttribute);
  bool is_marked = attribute != module.frontend_attributes.end() && attribute->second == "true";
  auto entry = config.modules.find(module.name);
  return entry == config.modules.end() ? is_marked : entry->second.host.value_or(is_marked);
}

bool MayEndOnHost(const Module& module, const Config& config) {
  auto entry = config.modules.find(module.name);
  return IsHost(module, config) ||
         (entry != config.modules.end() && !entry->second.colocate_with.empty());
}

// Leaves the program of one instance. Gives the devices that its instructions ask for.
absl::StatusOr<std::set<int64_t>> PrepareModule(Module& module, const Config& config, Plan& plan) {
  ASSIGN_OR_RETURN(std::optional<int64_t> mesh_size, MeshSize(module));
  RETURN_IF_ERROR(CountInstances(module, mesh_size, config, plan.notes));
  std::optional<int64_t> own_device = DeviceOfWholeModule(module);
  ASSIGN_OR_RETURN(std::set<int64_t> devices, MarkRequests(module, config, plan.notes));
  if (mesh_size) {
    PassOptions options{.custom_calls = config.custom_calls};
    if (!MayEndOnHost(module, config)) options.target.device = config.device_kind;
    RETURN_IF_ERROR(LowerManualComputations(module, options));
  }
  RETURN_IF_ERROR(RestoreTransfers(module));
  RETURN_IF_ERROR(CheckCollectives(module));
  auto has_peer = [&](const Instruction& op) {
    return IsTransfer(op) || MayCrossModules(module, op);
  };
  if (!FindInstructions(module, has_peer).empty()) RETURN_IF_ERROR(InlineCalls(module, {}));

  plan.modules.push_back(
      {module.name, IsHost(module, config), ReplicaCount(module), PartitionCount(module)});
  if (own_device && devices.contains(*own_device)) plan.modules.back().devices = {*own_device};
  return devices;
}

absl::Status ScheduleChannels(ModuleGroup& group) {
  RETURN_IF_ERROR(JoinAllReduces(group));
  ASSIGN_OR_RETURN(std::vector<Channel> channels, FindChannels(group));
  RETURN_IF_ERROR(FindCompanions(group, channels).status());
  return ScheduleGroup(group, channels);
}

// A part away from home is named after its place: "model.host" or "model.device2".
PlannedModule PlanPart(PlannedModule planned, Place place, std::set<std::string>& names) {
  planned.host = place == Place::Host();
  planned.devices = planned.host ? Dims{} : Dims{place.device};
  planned.name += planned.host ? ".host" : absl::StrCat(".device", place.device);
  while (!names.insert(planned.name).second) planned.name += "_";
  return planned;
}

absl::Status PartitionGroup(ModuleGroup& group, const Config& config, Plan& plan) {
  int64_t next_channel_id = FirstFreeChannelId(group);
  std::set<std::string> names;
  for (const Module& module : group.modules) names.insert(module.name);
  std::vector<Module> modules = std::exchange(group.modules, {});
  std::vector<PlannedModule> planned = std::exchange(plan.modules, {});
  auto add = [&](Module& module, PlannedModule where) {
    module.name = where.name;
    module.frontend_attributes.erase(kHostAttribute);
    if (where.host) module.frontend_attributes[kHostAttribute] = "true";
    group.modules.push_back(std::move(module));
    plan.modules.push_back(std::move(where));
  };
  for (size_t i = 0; i < modules.size(); ++i) {
    Module& module = modules[i];
    if (!MayNeedPartitioning(module, planned[i], config)) {
      add(module, planned[i]);
      continue;
    }
    RETURN_IF_ERROR(FlattenModule(module, {.custom_calls = config.custom_calls}));
    ASSIGN_OR_RETURN(Placement placement, AssignPlaces(module, planned[i], config, plan.notes));
    for (Part& part : PartitionModule(module, placement, next_channel_id, plan.warnings)) {
      add(part.module,
          part.place == placement.home ? planned[i] : PlanPart(planned[i], part.place, names));
    }
  }
  return absl::OkStatus();
}

absl::Status PlanCommunication(const ModuleGroup& group, Plan& plan) {
  ASSIGN_OR_RETURN(std::vector<Channel> channels, FindChannels(group));
  for (const Channel& channel : channels) {
    const Site& send = channel.send.back();
    plan.channels.push_back(
        {channel.id, send.module, channel.recv.back().module, DataShape(send.In(group))});
  }
  ASSIGN_OR_RETURN(std::vector<std::vector<Site>> companions, FindCompanions(group, channels));
  for (const std::vector<Site>& set : companions) {
    std::vector<std::string>& names = plan.companions.emplace_back();
    for (const Site& site : set) {
      names.push_back(absl::StrCat(group.modules[site.module].name, "/", site.In(group).name));
    }
  }
  plan.callbacks = ListCallbacks(group);
  return absl::OkStatus();
}

// Only modules that draw are counted, so that the parts that placement adds change no draw.
void NumberRngStreams(const ModuleGroup& group, Plan& plan) {
  auto draws = [](const Instruction& op) { return UsesRngState(op) || AsksForRngState(op); };
  int64_t count = 0;
  for (size_t i = 0; i < group.modules.size(); ++i) {
    plan.modules[i].rng_stream = count;
    if (!FindInstructions(group.modules[i], draws).empty()) ++count;
  }
}

}  // namespace

absl::StatusOr<PlacedGroup> PlaceGroup(ModuleGroup group, const Config& config) {
  Plan plan{.device_kind = config.device_kind, .visible_devices = config.visible_devices};
  RETURN_IF_ERROR(CheckNames(group));
  const GroupSignature signature = SignatureOf(group);
  for (Module& module : group.modules) RETURN_IF_ERROR(PairTransfers(module));
  MakeCallbacks(group);
  std::vector<std::set<int64_t>> requested;
  for (Module& module : group.modules) {
    ASSIGN_OR_RETURN(requested.emplace_back(), PrepareModule(module, config, plan));
  }
  RETURN_IF_ERROR(ScheduleChannels(group));
  RETURN_IF_ERROR(AssignDevices(config, requested, plan.modules, plan.notes));
  RETURN_IF_ERROR(PartitionGroup(group, config, plan));
  RETURN_IF_ERROR(PlanCommunication(group, plan));
  NumberRngStreams(group, plan);
  RETURN_IF_ERROR(BindSignature(group, signature, plan));
  return PlacedGroup{std::move(group), std::move(plan)};
}

}  // namespace xjitc
