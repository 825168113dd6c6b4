// Resolves `replica_groups` and `source_target_pairs` to instances, and checks them.

#include "passes/placement/collective_groups.h"

#include <algorithm>

#include "passes/placement/communication.h"

namespace xjitc {
namespace {

enum class Mode : uint8_t { kReplicas, kPartitions, kReplicasWithAllPartitions, kInstances };

Mode ModeOf(const Instruction& collective) {
  if (const auto* permute = std::get_if<PermuteAttrs>(&collective.attrs)) {
    return permute->channel_id ? Mode::kPartitions : Mode::kReplicas;
  }
  const auto& attrs = collective.as<CollectiveAttrs>();
  if (attrs.use_global_device_ids) return Mode::kInstances;
  if (!attrs.channel_id) return Mode::kReplicas;
  bool lists_partitions = collective.opcode == kAllToAll || collective.opcode == kRaggedAllToAll ||
                          collective.opcode == kCollectiveBroadcast;
  return lists_partitions ? Mode::kPartitions : Mode::kReplicasWithAllPartitions;
}

// The groups in the op's own numbers.
absl::StatusOr<std::vector<Dims>> ListedGroups(const Module& module,
                                               const Instruction& collective) {
  Mode mode = ModeOf(collective);
  auto [count, noun] = mode == Mode::kInstances    ? std::pair(InstanceCount(module), "device")
                       : mode == Mode::kPartitions ? std::pair(PartitionCount(module), "partition")
                                                   : std::pair(ReplicaCount(module), "replica");
  const auto* permute = std::get_if<PermuteAttrs>(&collective.attrs);
  std::vector<Dims> groups = permute ? permute->source_target_pairs
                                     : collective.as<CollectiveAttrs>().replica_groups.groups;
  if (groups.empty() && !permute) groups = {Sequence(0, count)};
  int64_t listed = 0;
  for (const Dims& group : groups) {
    listed += std::ssize(group);
    if (int64_t last = std::ranges::max(group); last >= count) {
      return ErrorAt(collective, "names %s %d, but module `%s` has only %d", noun, last,
                     module.name, count)
          .Hint(
              "state `replica_count` and `num_partitions` in the module's header, or pass "
              "--replicas and --partitions");
    }
  }
  if (listed < count && !permute && !HasRoot(collective)) {
    return ErrorAt(collective, "lists %d of the %d %ss, and each must be in a group", listed, count,
                   noun);
  }
  return groups;
}

// Adds the groups of instances that one listed group stands for.
void Expand(const Module& module, Mode mode, const Dims& listed, std::vector<Dims>& groups) {
  int64_t partitions = PartitionCount(module);
  auto add = [&](int64_t scale, int64_t offset) {
    Dims& group = groups.emplace_back();
    for (int64_t member : listed) group.push_back(member * scale + offset);
  };
  switch (mode) {
    case Mode::kReplicas:
      for (int64_t partition = 0; partition < partitions; ++partition) add(partitions, partition);
      break;
    case Mode::kPartitions:
      for (int64_t replica = 0; replica < ReplicaCount(module); ++replica) {
        add(1, replica * partitions);
      }
      break;
    case Mode::kReplicasWithAllPartitions:
      groups.emplace_back();
      for (int64_t replica : listed) {
        groups.back() = Join(std::move(groups.back()),
                             Sequence(replica * partitions, (replica + 1) * partitions));
      }
      break;
    case Mode::kInstances:
      add(1, 0);
  }
}

// Whether the op's shapes allow a group of `size` members.
bool FitsGroup(const Computation& computation, const Instruction& collective, int64_t size) {
  const auto& dimensions = collective.as<CollectiveAttrs>().dimensions;
  const Shape& operand = computation[collective.operands[0]].shape;
  Shape result = CollectiveResult(collective).Leaves()[0];
  switch (SynchronousOpcode(collective.opcode)) {
    case kAllGather:
      return operand.dims[dimensions[0]] * size == result.dims[dimensions[0]];
    case kReduceScatter:
      return result.dims[dimensions[0]] * size == operand.dims[dimensions[0]];
    case kAllToAll:
      return dimensions.empty() ? std::ssize(collective.operands) == size
                                : operand.dims[dimensions[0]] % size == 0;
    case kRaggedAllToAll:
      return computation[collective.operands[2]].shape.element_count() % size == 0;
    default:
      return true;
  }
}

}  // namespace

absl::StatusOr<std::vector<Dims>> CollectiveGroups(const Module& module,
                                                   const Computation& computation,
                                                   const Instruction& collective) {
  const auto* permute = std::get_if<PermuteAttrs>(&collective.attrs);
  if (permute && !permute->slice_sizes.empty()) {
    return ErrorAt(collective, "permutes slices in place, which xjitc cannot do")
        .Hint("permute a `dynamic-slice`, and put the result in with `dynamic-update-slice`");
  }
  for (InstId operand : collective.operands) {
    if (computation[operand].shape.dynamic_mask == 0) continue;
    return ErrorAt(collective, "has an operand with a dynamic dimension, which cannot be sent");
  }
  ASSIGN_OR_RETURN(std::vector<Dims> listed, ListedGroups(module, collective));
  std::vector<Dims> groups;
  for (const Dims& group : listed) Expand(module, ModeOf(collective), group, groups);
  if (permute) return groups;
  bool may_be_uneven = SynchronousOpcode(collective.opcode) == kAllReduce || HasRoot(collective);
  for (const Dims& group : groups) {
    if (!may_be_uneven && group.size() != groups[0].size()) {
      return ErrorAt(collective, "has groups of different sizes");
    }
    if (!FitsGroup(computation, collective, std::ssize(group))) {
      return ErrorAt(collective, "has shapes that do not fit a group of %d", group.size())
          .Hint("module `%s` has %d replicas and %d partitions; see --replicas and --partitions",
                module.name, ReplicaCount(module), PartitionCount(module));
    }
  }
  return groups;
}

absl::Status CheckCollectives(const Module& module) {
  for (ComputationId id : module.PostOrder()) {
    for (const Instruction& instruction : module[id].instructions) {
      if (!IsCollective(instruction)) continue;
      RETURN_IF_ERROR(CollectiveGroups(module, module[id], instruction).status());
    }
  }
  return absl::OkStatus();
}

const Shape& CollectiveResult(const Instruction& collective) {
  bool is_state =
      collective.opcode == kAllGatherStart || collective.opcode == kCollectivePermuteStart;
  return is_state ? collective.shape.elements[1] : collective.shape;
}

}  // namespace xjitc
