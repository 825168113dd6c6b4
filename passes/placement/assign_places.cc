// Two walks: the first places every op and finds the mirrors, and the second frees what is copied.

#include "passes/placement/assign_places.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/analysis/trip_count.h"
#include "ir/calls/routines.h"
#include "ir/calls/runtime_call.h"
#include "ir/rewrite/dead_code.h"
#include "passes/common/regions.h"
#include "passes/loops/hoist_invariants.h"
#include "passes/lowering/linalg/lower_linear_algebra.h"
#include "passes/placement/assign_devices.h"
#include "passes/placement/callbacks.h"
#include "passes/placement/communication.h"

namespace xjitc {
namespace {

constexpr char kComputeType[] = "_xla_compute_type";
constexpr char kOutsideCompilation[] = "_xla_outside_compilation";

// Ops that only name or hold values.
bool IsStructure(const Instruction& op) {
  return op.opcode == kParameter || op.opcode == kConstant || op.opcode == kMakeTuple ||
         op.opcode == kGetTupleElement;
}

std::optional<int64_t> MaximalDevice(const Sharding& sharding) {
  if (sharding.kind == Sharding::Kind::kMaximal) return sharding.devices[0];
  if (sharding.leaves.empty()) return std::nullopt;
  bool agree =
      std::ranges::count(sharding.leaves, sharding.leaves[0]) == std::ssize(sharding.leaves);
  return agree ? MaximalDevice(sharding.leaves[0]) : std::nullopt;
}

// Reads an op's request and takes it off, so that the parts of a module ask for nothing.
std::optional<int64_t> TakeRequest(Instruction& op) {
  const auto* async = std::get_if<AsyncAttrs>(&op.attrs);
  if (async && async->async_execution_thread == "host") op.requested = Place::Host();
  const Annotations& old = op.annotations();
  std::optional<int64_t> device = old.sharding ? MaximalDevice(*old.sharding) : std::nullopt;
  bool is_outside = old.frontend_attributes.contains(kOutsideCompilation);
  if (!device && !is_outside && !old.frontend_attributes.contains(kComputeType)) return device;

  std::string type = FrontendAttribute(op, kComputeType);
  if (is_outside || type == "host") op.requested = Place::Host();
  if (type == "dense" || type == "device") op.requested = Place::Device();
  Annotations annotations = old;
  annotations.frontend_attributes.erase(kComputeType);
  annotations.frontend_attributes.erase(kOutsideCompilation);
  if (device) annotations.sharding.reset();
  op.set_annotations(std::move(annotations));
  if (IsStructure(op)) op.requested = {};
  return IsStructure(op) || op.requested == Place::Host() ? std::nullopt : device;
}

bool NeedsCpu(const Instruction& op, const Config& config) {
  if (config.device_kind != DeviceKind::kGpu || op.opcode != kCustomCall) return false;
  const std::string& target = op.as<CustomCallAttrs>().target;
  if (config.device_calls.contains(target)) return false;
  return config.custom_calls.contains(target) || IsLinearAlgebraRoutine(target) ||
         IsHostLinearAlgebra(op);
}

// Tokens cannot cross, and one stream of random numbers must serve the whole module.
bool StaysHome(const Instruction& op) {
  return IsEffect(op.opcode) || IsCallback(op) || CallsRuntime(op) ||
         (op.opcode == kAfterAll && !op.operands.empty());
}

bool IsAlwaysCopied(const Instruction& op) {
  return op.opcode == kConstant || op.opcode == kMakeTuple || op.opcode == kReplicaId ||
         op.opcode == kPartitionId || (op.opcode == kAfterAll && op.operands.empty());
}

// It costs less to repeat than to send.
bool IsCheap(const Instruction& op) {
  bool is_index_math = IsElementwise(op.opcode) && op.shape.rank() == 0 &&
                       (IsInteger(op.shape.type) || op.shape.type == kPred);
  return is_index_math || IsView(op.opcode) || op.opcode == kIota;
}

// What a loop hands on unchanged is read from before the loop, and so never crosses back.
std::optional<Tensor> SkipLoop(Tensor op) {
  if (op.opcode() != kGetTupleElement || op.operand(0).opcode() != kWhile) return std::nullopt;
  int64_t index = op.attrs<TupleIndexAttrs>().index;
  if (!IsUnchanged(BodyOf(op.operand(0)), index)) return std::nullopt;
  return op.operand(0).operand(0).operand(index);
}

class PlaceAssigner {
 public:
  PlaceAssigner(Module& module, const PlannedModule& planned, const Config& config)
      : module_(module), planned_(planned), config_(config) {
    placement_.home = planned.host ? Place::Host() : Place::Device();
  }

  absl::StatusOr<Placement> Run(std::vector<std::string>& notes) {
    ASSIGN_OR_RETURN(placement_.places, Assign(module_.entry(), placement_.home));
    FreeCopies(module_.entry(), placement_.home, {});
    for (const auto& [reason, names] : moved_) {
      notes.push_back(absl::StrCat(module_.name, ": ", reason, ": ", absl::StrJoin(names, ", ")));
    }
    return std::move(placement_);
  }

 private:
  absl::StatusOr<Place> Choose(const Instruction& op, Place around) {
    if (StaysHome(op)) return placement_.home;
    Place place = op.requested.is_set() ? op.requested : around;
    if (place == Place::Device() ||
        (place.kind == Place::Kind::kDevice && planned_.devices == Dims{place.device})) {
      place = placement_.home;
    }
    if (place != Place::Host() && NeedsCpu(op, config_)) {
      const std::string& target = op.as<CustomCallAttrs>().target;
      if (!config_.allow_soft_placement) {
        return ErrorAt(op, "calls `%s`, which a GPU cannot run", target)
            .Hint("set `allow_soft_placement` to run it on the host");
      }
      moved_["on the host, since a GPU cannot run them"].push_back(op.name);
      return Place::Host();
    }
    if (place != placement_.home && !IsAlwaysCopied(op)) {
      moved_[place == Place::Host() ? "on the host, as requested"
                                    : absl::StrCat("on device ", place.device, ", as requested")]
          .push_back(op.name);
    }
    return place;
  }

  // Gives the places that have work in the computation, with that of its caller.
  absl::StatusOr<std::set<Place>> Assign(Computation& computation, Place around) {
    std::set<Place> places = {around};
    for (Instruction& op : computation.instructions) {
      if (op.opcode == kGetTupleElement) {
        const Instruction& tuple = computation[op.operands[0]];
        auto mirror = placement_.mirrors.find(&tuple);
        op.assigned = mirror == placement_.mirrors.end()
                          ? tuple.assigned
                          : mirror->second.results[op.as<TupleIndexAttrs>().index];
      } else if (op.opcode == kParameter || IsAlwaysCopied(op)) {
        op.assigned = around;
      } else {
        ASSIGN_OR_RETURN(op.assigned, Choose(op, around));
        places.insert(op.assigned);
      }
      if (!IsControlFlow(op)) continue;
      ASSIGN_OR_RETURN(std::set<Place> inside, AssignInside(op));
      places.merge(inside);
    }
    return places;
  }

  absl::StatusOr<std::set<Place>> AssignInside(const Instruction& op) {
    Mirror mirror;
    for (ComputationId callee : op.Callees()) {
      ASSIGN_OR_RETURN(std::set<Place> inside, Assign(module_[callee], op.assigned));
      mirror.places.merge(inside);
    }
    if (mirror.places.size() == 1) return mirror.places;
    if (HasEffect(module_, op)) mirror.places.insert(placement_.home);  // It keeps them in order.
    mirror.results.assign(op.shape.elements.size(), op.assigned);
    mirror.is_counter.resize(mirror.results.size());
    const auto* loop = std::get_if<WhileAttrs>(&op.attrs);
    for (ComputationId callee : loop ? std::vector{loop->body} : op.Callees()) {
      const Computation& region = module_[callee];
      for (int64_t i = 0; i < std::ssize(mirror.results); ++i) {
        InstId result = region[region.root].operands[i];
        if (region[result].assigned != op.assigned) mirror.results[i] = region[result].assigned;
        if (!loop) continue;
        if (ElementRead(region, result) == i) {
          mirror.results[i] = {};
        } else {
          mirror.is_counter[i] = MatchStep(module_, region, i).has_value();
        }
      }
    }
    return placement_.mirrors.emplace(&op, std::move(mirror)).first->second.places;
  }

  // `elements` has the places of the elements of the computation's parameter.
  void FreeCopies(Computation& computation, Place around, const std::vector<Place>& elements) {
    auto is_copied = [&](InstId id) { return !computation[id].assigned.is_set(); };
    for (InstId id : computation.ids()) {
      Instruction& op = computation[id];
      if (std::optional<int64_t> element = ElementRead(computation, id)) {
        op.assigned = elements[*element];
      } else if (IsAlwaysCopied(op) || (IsCheap(op) && op.assigned == around &&
                                        std::ranges::all_of(op.operands, is_copied))) {
        op.assigned = {};
      } else if (auto mirror = placement_.mirrors.find(&op); mirror != placement_.mirrors.end()) {
        FreeCopiesInside(computation, op, mirror->second);
      }
    }
  }

  void FreeCopiesInside(const Computation& computation, const Instruction& op,
                        const Mirror& mirror) {
    std::vector<ComputationId> callees = op.Callees();
    for (size_t i = 0; i < callees.size(); ++i) {
      std::vector<Place> elements;
      if (op.opcode == kWhile) {
        for (size_t j = 0; j < mirror.results.size(); ++j) {
          elements.push_back(mirror.is_counter[j] ? Place{} : mirror.results[j]);
        }
      } else {
        // A branch's operand crosses inside it, and so only if it is taken.
        for (InstId operand : computation[op.operands[i + 1]].operands) {
          Place place = computation[operand].assigned;
          elements.push_back(mirror.places.contains(place) ? place : Place{});
        }
      }
      FreeCopies(module_[callees[i]], op.assigned, elements);
    }
  }

  Module& module_;
  const PlannedModule& planned_;
  const Config& config_;
  Placement placement_;
  std::map<std::string, std::vector<std::string>> moved_;  // The names of ops, by reason.
};

}  // namespace

std::optional<int64_t> DeviceOfWholeModule(const Module& module) {
  std::optional<int64_t> agreed;
  for (const Instruction& op : module.entry().instructions) {
    if (IsStructure(op) && op.opcode != kParameter) continue;
    const std::optional<Sharding>& sharding = op.annotations().sharding;
    std::optional<int64_t> device = sharding ? MaximalDevice(*sharding) : std::nullopt;
    if (!device || (agreed && agreed != device)) return std::nullopt;
    agreed = device;
  }
  return agreed;
}

absl::StatusOr<std::set<int64_t>> MarkRequests(Module& module, const Config& config,
                                               std::vector<std::string>& notes) {
  std::set<int64_t> devices;
  for (ComputationId id : module.PostOrder()) {
    for (Instruction& op : module[id].instructions) {
      std::optional<int64_t> device = TakeRequest(op);
      if (!device) continue;
      std::string obstacle;
      if (*device < 0 || *device >= VirtualDeviceCount(config)) obstacle = "it is not visible";
      if (InstanceCount(module) > 1) obstacle = "its module has several instances";
      if (obstacle.empty()) {
        op.requested = Place::Device(static_cast<int32_t>(*device));
        devices.insert(*device);
      } else if (config.allow_soft_placement) {
        notes.push_back(absl::StrFormat("%s: %s does not go to device %d, since %s", module.name,
                                        op.name, *device, obstacle));
      } else {
        return ErrorAt(op, "cannot go to device %d, since %s", *device, obstacle)
            .Hint("set `allow_soft_placement` to leave it on its module's device");
      }
    }
  }
  return devices;
}

bool MayNeedPartitioning(const Module& module, const PlannedModule& planned, const Config& config) {
  auto may_leave = [&](const Instruction& op) {
    return op.requested.is_set() || (!planned.host && NeedsCpu(op, config));
  };
  return !FindInstructions(module, may_leave).empty();
}

absl::StatusOr<Placement> AssignPlaces(Module& module, const PlannedModule& planned,
                                       const Config& config, std::vector<std::string>& notes) {
  // An op takes the request of its loop along when it is hoisted.
  ForEachRegion(module, [&](const Region& region) {
    if (!region.caller.valid()) return;
    for (Instruction& op : module[region.id].instructions) {
      if (!op.requested.is_set()) op.requested = module[region.parent][region.caller].requested;
    }
  });
  RETURN_IF_ERROR(HoistInvariants(module, {}));
  for (ComputationId id : module.PostOrder()) {
    if (std::ranges::count(module[id].instructions, kWhile, &Instruction::opcode) == 0) continue;
    RewriteComputation(module, id, SkipLoop);
  }
  return PlaceAssigner(module, planned, config).Run(notes);
}

}  // namespace xjitc
