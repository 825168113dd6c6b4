// Reads the two ways in which JAX marks a manual computation, Shardy's and GSPMD's.

#include "passes/placement/manual_computations.h"

#include <algorithm>
#include <set>

#include "ir/rewrite/clone.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/traversal.h"
#include "passes/lowering/thread_rng_state.h"
#include "passes/placement/callbacks.h"
#include "passes/placement/communication.h"
#include "passes/placement/flatten_module.h"
#include "passes/placement/mesh.h"
#include "passes/placement/reshard.h"

namespace xjitc {
namespace {

constexpr char kShardyEnter[] = "xla.sdy.GlobalToLocalShape";
constexpr char kShardyLeave[] = "xla.sdy.LocalToGlobalShape";
constexpr char kGspmdEnter[] = "SPMDFullToShardShape";
constexpr char kGspmdLeave[] = "SPMDShardToFullShape";

bool Enters(const Instruction& op) {
  return IsCallOf(op, kShardyEnter) || IsCallOf(op, kGspmdEnter);
}
bool Leaves(const Instruction& op) {
  return IsCallOf(op, kShardyLeave) || IsCallOf(op, kGspmdLeave);
}
bool IsBoundary(const Instruction& op) { return Enters(op) || Leaves(op); }

bool IsShardingHint(const Instruction& op) {
  return (IsCallOf(op, "Sharding") || IsCallOf(op, "xla.sdy.FuncResultSharding")) &&
         op.operands.size() == 1;
}

// The op that made `id`, but for taking a tuple apart and hinting at shardings.
const Instruction& MakerOf(const Computation& computation, InstId id) {
  while (computation[id].opcode == kGetTupleElement || IsShardingHint(computation[id])) {
    id = computation[id].operands[0];
  }
  return computation[id];
}

// With neither operands nor results, GSPMD's form has no boundary, and only this name is left.
bool CallsBareBody(const Module& module, const Instruction& call) {
  absl::string_view name = module[call.as<CallAttrs>().to_apply].name;
  return call.operands.empty() && call.shape.Arrays().empty() &&
         name.substr(0, name.find('.')) == "shmap_body";
}

// The computations that run on each partition's own part: those called between the boundaries.
std::set<ComputationId> FindManualBodies(const Module& module) {
  std::set<ComputationId> bodies;
  auto add = [&](const Instruction& op) {
    if (op.opcode == kCall) bodies.insert(op.as<CallAttrs>().to_apply);
  };
  for (ComputationId id : module.PostOrder()) {
    for (const Instruction& op : module[id].instructions) {
      if (op.opcode == kCall && CallsBareBody(module, op)) add(op);
      if (op.opcode != kCall && !Leaves(op)) continue;
      for (InstId operand : op.operands) {
        const Instruction& maker = MakerOf(module[id], operand);
        if (Leaves(op)) add(maker);
        if (Enters(maker)) add(op);
      }
    }
  }
  return bodies;
}

absl::StatusOr<Meshes> MeshesOf(const Module& module) {
  auto text = module.frontend_attributes.find("xla.sdy.meshes");
  if (text == module.frontend_attributes.end()) return Meshes{};
  if (std::optional<Meshes> meshes = ParseMeshes(text->second)) return *std::move(meshes);
  return ErrorAt(module.location, "module `%s` has a mesh in `xla.sdy.meshes` that is not valid",
                 module.name);
}

// How each operand of a boundary is cut.
std::optional<std::vector<Tiling>> TilingsAt(Tensor op, const Meshes& meshes) {
  const Instruction& call = op.instruction();
  if (IsCallOf(call, kShardyEnter) || IsCallOf(call, kShardyLeave)) {
    return ParseTilings(
        FrontendAttribute(call, Enters(call) ? "xla.sdy.in_shardings" : "xla.sdy.out_shardings"),
        FrontendAttribute(call, "xla.sdy.manual_axes"), meshes);
  }
  if (call.operands.size() != 1) return std::nullopt;
  const Instruction& whole = Enters(call) ? op.operand(0).instruction() : call;
  std::optional<Tiling> tiling =
      TilingOf(whole.annotations().sharding.value_or(Sharding{}), whole.shape.rank(),
               PartitionCount(op.builder().module()));
  return tiling ? std::optional(std::vector{*tiling}) : std::nullopt;
}

std::optional<Tensor> ReplaceBoundary(Tensor op, const Meshes& meshes) {
  std::optional<std::vector<Tiling>> tilings = TilingsAt(op, meshes);
  Tensors values = op.operands();
  if (!tilings || tilings->size() != values.size()) return std::nullopt;
  if (values.empty() && !op.shape().is_tuple()) return std::nullopt;
  for (size_t i = 0; i < values.size(); ++i) {
    const Tiling& tiling = (*tilings)[i];
    if (tiling.tile_count() == 1) continue;
    int64_t partitions = tiling.tile_count() * std::ssize(tiling.copies);
    if (partitions != PartitionCount(op.builder().module()) || !values[i].shape().is_array() ||
        std::ssize(tiling.counts) != values[i].rank()) {
      return std::nullopt;
    }
    if (Enters(op.instruction()) && !tiling.Divides(values[i].dims())) return std::nullopt;
    values[i] = Enters(op.instruction()) ? ToTile(values[i], tiling) : ToWhole(values[i], tiling);
  }
  Tensor result = PackLike(op, values);
  return result.shape() == op.shape() ? std::optional(result) : std::nullopt;
}

Tensor BroadcastFromFirstPartition(Tensor value) {
  Builder& builder = value.builder();
  if (value.shape().is_array()) {
    return builder.Op(kCollectiveBroadcast, {value}, CollectiveAttrs{.channel_id = 1});
  }
  if (!value.shape().is_tuple()) return value;
  Tensors elements = Untuple(value);
  for (Tensor& element : elements) element = BroadcastFromFirstPartition(element);
  return MakeTuple(builder, elements);
}

Tensor OnFirstPartition(Tensor call) {
  Builder& builder = call.builder();
  Tensor operands = MakeTuple(builder, call.operands());
  Builder first(builder.module(), "first_partition");
  Builder others(builder.module(), "other_partitions");
  others.Parameter(operands.shape());
  ConditionalAttrs attrs{
      {first.Finish(first.Copy(call.instruction(), Untuple(first.Parameter(operands.shape())))),
       others.Finish(Zeros(others, call.shape()))}};
  Tensor is_first = Eq(builder.Op(kPartitionId, {}), 0);
  return BroadcastFromFirstPartition(
      builder.Op(kConditional, {is_first, operands, operands}, attrs));
}

// Outside the manual computations all partitions hold the same values. So just one of them calls
// out, or draws random numbers.
void CallOutOnce(Module& module, const std::set<ComputationId>& bodies,
                 const PassOptions& options) {
  auto calls_out = [&](const Instruction& op) {
    if (op.opcode != kCustomCall) return UsesRngState(op);
    const auto& attrs = op.as<CustomCallAttrs>();
    return IsCallback(op) || (attrs.has_side_effect && options.custom_calls.contains(attrs.target));
  };
  if (FindInstructions(module, calls_out).empty()) return;
  // The manual computations get copies of their callees, which the rest may call too.
  CloneMap inside;
  std::vector<ComputationId> outside = {module.entry_id};
  std::set<ComputationId> seen;
  for (size_t next = 0; next < outside.size(); ++next) {
    for (Instruction& op : module[outside[next]].instructions) {
      if (op.opcode == kCall && bodies.contains(op.as<CallAttrs>().to_apply)) {
        CloneCallees(module, op, module, inside);
        continue;
      }
      for (ComputationId callee : op.Callees()) {
        if (seen.insert(callee).second) outside.push_back(callee);
      }
    }
  }
  for (ComputationId id : outside) {
    RewriteComputation(module, id, [&](Tensor op) {
      return calls_out(op.instruction()) ? std::optional(OnFirstPartition(op)) : std::nullopt;
    });
  }
}

// The most partitions that the op shows there to be.
int64_t PartitionsSeenBy(const Instruction& op) {
  int64_t count = 1;
  const std::optional<Sharding>& sharding = op.annotations().sharding;
  if (sharding && sharding->kind == Sharding::Kind::kTiled) count = std::ssize(sharding->devices);
  if (!IsCollective(op)) return count;
  const auto* permute = std::get_if<PermuteAttrs>(&op.attrs);
  for (const Dims& group :
       permute ? permute->source_target_pairs : op.as<CollectiveAttrs>().replica_groups.groups) {
    count = std::max(count, std::ranges::max(group) + 1);
  }
  return count;
}

}  // namespace

absl::StatusOr<std::optional<int64_t>> MeshSize(const Module& module) {
  if (FindInstructions(module, IsBoundary).empty() && FindManualBodies(module).empty()) {
    return std::optional<int64_t>();
  }
  ASSIGN_OR_RETURN(Meshes meshes, MeshesOf(module));
  int64_t size = 1;
  for (const auto& [name, mesh] : meshes) size = std::max(size, Product(mesh.sizes));
  if (!meshes.empty()) return std::optional(size);
  // GSPMD leaves the mesh to be inferred.
  for (const Instruction* op : FindInstructions(module, [](const Instruction&) { return true; })) {
    size = std::max(size, PartitionsSeenBy(*op));
  }
  return std::optional(size);
}

absl::Status LowerManualComputations(Module& module, const PassOptions& options) {
  ASSIGN_OR_RETURN(Meshes meshes, MeshesOf(module));
  if (auto found = FindInstructions(module, IsResharding); !found.empty()) {
    return ErrorAt(*found[0], "calls a target that xjitc keeps for itself");
  }
  std::set<ComputationId> bodies = FindManualBodies(module);
  RewriteWhere(module, IsBoundary, [&](Tensor op) { return ReplaceBoundary(op, meshes); });
  if (auto left = FindInstructions(module, IsBoundary); !left.empty()) {
    return ErrorAt(*left[0], "has shardings that do not fit its shapes, or a mesh of %d devices",
                   PartitionCount(module))
        .Hint("if a value crosses the boundary `unreduced`, sum it inside");
  }
  RewriteWhere(module, IsShardingHint, [](Tensor op) {
    return op.shape() == op.operand(0).shape() ? std::optional(op.operand(0)) : std::nullopt;
  });
  if (PartitionCount(module) > 1) CallOutOnce(module, bodies, options);
  RETURN_IF_ERROR(FlattenModule(module, options));
  LowerResharding(module, options.target);
  return absl::OkStatus();
}

}  // namespace xjitc
