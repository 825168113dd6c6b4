// The shape rules of channels, feeds and collectives. Whether a collective's groups suit the number
// of replicas and partitions is for placement to say, since a module need not state those.

#include "absl/container/flat_hash_set.h"
#include "ir/hlo/shape_rules/rules.h"
#include "ir/support/limits.h"

namespace xjitc::shape_rules {
namespace {

Shape TransferState(const Shape& data) {
  return Shape::Tuple({data, Shape::Array(kU32), Shape::Token()});
}

// What a receiving op says that it receives. Its one operand is a token.
absl::StatusOr<Shape> DeclaredData(const Use& use) {
  RETURN_IF_ERROR(use.ExpectOperand(0, Shape::Token(), "its operand"));
  if (!use.declared().elements.empty()) return use.declared().elements[0];
  return use.Error("must state its shape: a tuple with the data first and a token last");
}

// The data of the transfer that the operand, a `start`, began.
absl::StatusOr<Shape> DataInFlight(const Use& use, Opcode start) {
  const Shape& state = use.operand(0);
  if (!state.elements.empty() && state == TransferState(state.elements[0]))
    return state.elements[0];
  return use.Error("needs the result of a `%s`, but gets %s", Spelling(start), use.Describe(0));
}

// The operand is `(arguments, result, context...)`.
absl::StatusOr<Shape> ResultInFlight(const Use& use, Opcode start) {
  if (use.operand(0).elements.size() >= 2) return use.operand(0).elements[1];
  return use.Error("needs the result of `%s`, but gets %s", Spelling(start), use.Describe(0));
}

absl::Status ExpectDistinctMembers(const Use& use, absl::string_view list, const Dims& members) {
  absl::flat_hash_set<int64_t> seen;
  for (int64_t member : members) {
    RETURN_IF_ERROR(use.ExpectInRange("a device number", member, 0, kMaxInstances - 1));
    if (!seen.insert(member).second) return use.Error("lists %d twice in %s", member, list);
  }
  return absl::OkStatus();
}

absl::Status ExpectCollective(const Use& use) {
  RETURN_IF_ERROR(use.ExpectAtLeastOperands(1));
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  bool has_root = use.opcode() == kCollectiveBroadcast || use.opcode() == kCollectiveReduce;
  if (use.attrs<CollectiveAttrs>().has_dynamic_root && !has_root) {
    return use.Error("has a dynamic root, but a `%s` has no root", Spelling(use.opcode()));
  }
  Dims members;
  for (const Dims& group : use.attrs<CollectiveAttrs>().replica_groups.groups) {
    if (group.empty()) return use.Error("has an empty group in `replica_groups`");
    members.insert(members.end(), group.begin(), group.end());
  }
  return ExpectDistinctMembers(use, "`replica_groups`", members);
}

int64_t DataCount(const Use& use) {
  return use.operand_count() - (use.attrs<CollectiveAttrs>().has_dynamic_root ? 1 : 0);
}

// Of a collective that has a root: the shapes of its operands, but for a last one that names roots.
absl::StatusOr<Shape> RootedShape(const Use& use) {
  RETURN_IF_ERROR(ExpectCollective(use));
  std::vector<Shape> data = use.operands();
  if (int64_t count = DataCount(use); count < use.operand_count()) {
    RETURN_IF_ERROR(use.ExpectAtLeastOperands(2));
    RETURN_IF_ERROR(use.ExpectOperand(count, Shape::Array(kS32, {count}), "its roots"));
    data.pop_back();
  }
  return OneOrTuple(std::move(data));
}

absl::Status ExpectReducer(const Use& use) {
  for (int64_t i = 1; i < DataCount(use); ++i) RETURN_IF_ERROR(use.ExpectSameType(0, i));
  return use.ExpectCombiner("to_apply", use.attrs<CollectiveAttrs>().to_apply, 1);
}

// Checks that each of `declared` is its operand with one dimension multiplied (or, for a
// reduce-scatter, divided) by one number of shards.
absl::StatusOr<Shape> Resharded(const Use& use, const Shape& declared) {
  std::vector<Shape> declared_arrays = declared.Leaves();
  std::vector<Shape> results = use.operands();
  int64_t common_shards = 0;
  for (size_t i = 0; i < results.size(); ++i) {
    Shape& result = results[i];
    ASSIGN_OR_RETURN(int64_t along,
                     use.OnlyDimension(use.attrs<CollectiveAttrs>().dimensions, result.rank()));
    if (i >= declared_arrays.size() || declared_arrays[i].rank() != result.rank()) {
      return use.Error("must state a result of the same rank for %s", use.Describe(i));
    }
    int64_t shard = result.dims[along];
    int64_t whole = result.dims[along] = declared_arrays[i].dims[along];
    if (use.opcode() == kReduceScatter) std::swap(shard, whole);
    if (shard == 0 && whole == 0) continue;
    if (common_shards == 0 && shard > 0) common_shards = whole / shard;
    if (common_shards == 0 || WideSize{shard} * common_shards != whole) {
      return use.Error("turns %s into %s, which is not a whole number of equal shards",
                       use.Describe(i), result.ToString());
    }
  }
  return OneOrTuple(std::move(results));
}

// `(arguments, result)`, then whatever context is declared.
Shape StartState(const Use& use, Shape arguments, Shape result) {
  std::vector<Shape> state = use.declared().elements;
  if (state.size() < 2) state.resize(2);
  state[0] = std::move(arguments);
  state[1] = std::move(result);
  return Shape::Tuple(std::move(state));
}

// The form of collective-permute that takes (input, output, input offsets, output offsets).
bool PermutesInPlace(const Use& use) { return !use.attrs<PermuteAttrs>().slice_sizes.empty(); }

}  // namespace

absl::StatusOr<Shape> InferSend(const Use& use) {
  RETURN_IF_ERROR(use.ExpectOperand(1, Shape::Token(), "its second operand"));
  return TransferState(use.operand(0));
}

absl::StatusOr<Shape> InferSendDone(const Use& use) {
  RETURN_IF_ERROR(DataInFlight(use, kSend).status());
  return Shape::Token();
}

absl::StatusOr<Shape> InferRecv(const Use& use) {
  ASSIGN_OR_RETURN(Shape data, DeclaredData(use));
  return TransferState(data);
}

absl::StatusOr<Shape> InferRecvDone(const Use& use) {
  ASSIGN_OR_RETURN(Shape data, DataInFlight(use, kRecv));
  return Shape::Tuple({data, Shape::Token()});
}

absl::StatusOr<Shape> InferInfeed(const Use& use) {
  ASSIGN_OR_RETURN(Shape data, DeclaredData(use));
  return Shape::Tuple({data, Shape::Token()});
}

absl::StatusOr<Shape> InferOutfeed(const Use& use) {
  RETURN_IF_ERROR(use.ExpectOperand(1, Shape::Token(), "its second operand"));
  return Shape::Token();
}

absl::StatusOr<Shape> InferAllGather(const Use& use) {
  RETURN_IF_ERROR(ExpectCollective(use));
  return Resharded(use, use.declared());
}

absl::StatusOr<Shape> InferAllReduce(const Use& use) {
  RETURN_IF_ERROR(ExpectCollective(use));
  RETURN_IF_ERROR(ExpectReducer(use));
  return OneOrTuple(use.operands());
}

absl::StatusOr<Shape> InferReduceScatter(const Use& use) {
  RETURN_IF_ERROR(ExpectCollective(use));
  RETURN_IF_ERROR(ExpectReducer(use));
  return Resharded(use, use.declared());
}

// It splits one array along a dimension, or else takes an array for each member of the group.
absl::StatusOr<Shape> InferAllToAll(const Use& use) {
  RETURN_IF_ERROR(ExpectCollective(use));
  const Dims& dimensions = use.attrs<CollectiveAttrs>().dimensions;
  if (!dimensions.empty()) {
    RETURN_IF_ERROR(use.ExpectOperandCount(1));
    RETURN_IF_ERROR(use.OnlyDimension(dimensions, use.operand(0).rank()).status());
    return use.operand(0);
  }
  for (int64_t i = 1; i < use.operand_count(); ++i) {
    RETURN_IF_ERROR(use.ExpectOperand(i, use.operand(0), "each operand"));
  }
  return Shape::Tuple(use.operands());
}

// The operands are the input, the output, and the offsets and sizes of what is sent and received.
absl::StatusOr<Shape> InferRaggedAllToAll(const Use& use) {
  RETURN_IF_ERROR(use.ExpectOperandCount(6));
  RETURN_IF_ERROR(ExpectCollective(use));
  Shape input = use.operand(1);
  if (input.rank() == 0)
    return use.Error("needs rows to receive into, but gets %s", use.Describe(1));
  if (use.operand(0).rank() > 0) input.dims[0] = use.operand(0).dims[0];
  RETURN_IF_ERROR(use.ExpectOperand(0, input, "the rows to send"));
  for (int64_t i = 2; i < 6; ++i) {
    RETURN_IF_ERROR(use.ExpectIntegers(i, "offsets and sizes"));
    RETURN_IF_ERROR(use.ExpectSameDims(2, i));
  }
  return use.operand(1);
}

absl::StatusOr<Shape> InferCollectiveBroadcast(const Use& use) { return RootedShape(use); }

absl::StatusOr<Shape> InferCollectiveReduce(const Use& use) {
  ASSIGN_OR_RETURN(Shape shape, RootedShape(use));
  RETURN_IF_ERROR(ExpectReducer(use));
  return shape;
}

absl::StatusOr<Shape> InferCollectivePermute(const Use& use) {
  RETURN_IF_ERROR(use.ExpectAtLeastOperands(1));
  Dims sources;
  Dims targets;
  for (const Dims& pair : use.attrs<PermuteAttrs>().source_target_pairs) {
    if (pair.size() != 2) return use.Error("needs two numbers in each of `source_target_pairs`");
    sources.push_back(pair[0]);
    targets.push_back(pair[1]);
  }
  if (PermutesInPlace(use)) {
    RETURN_IF_ERROR(use.ExpectOperandCount(4));
    return use.operand(1);
  }
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  RETURN_IF_ERROR(ExpectDistinctMembers(use, "its sources", sources));
  RETURN_IF_ERROR(ExpectDistinctMembers(use, "its targets", targets));
  return OneOrTuple(use.operands());
}

absl::StatusOr<Shape> InferAllGatherStart(const Use& use) {
  RETURN_IF_ERROR(ExpectCollective(use));
  const std::vector<Shape>& state = use.declared().elements;
  ASSIGN_OR_RETURN(Shape result, Resharded(use, state.size() >= 2 ? state[1] : Shape()));
  return StartState(use, OneOrTuple(use.operands()), result);
}

absl::StatusOr<Shape> InferAllGatherDone(const Use& use) {
  return ResultInFlight(use, kAllGatherStart);
}

absl::StatusOr<Shape> InferAllReduceStart(const Use& use) { return InferAllReduce(use); }

absl::StatusOr<Shape> InferAllReduceDone(const Use& use) { return use.operand(0); }

absl::StatusOr<Shape> InferCollectivePermuteStart(const Use& use) {
  ASSIGN_OR_RETURN(Shape result, InferCollectivePermute(use));
  return StartState(use, PermutesInPlace(use) ? use.operand(0) : result, result);
}

absl::StatusOr<Shape> InferCollectivePermuteDone(const Use& use) {
  return ResultInFlight(use, kCollectivePermuteStart);
}

}  // namespace xjitc::shape_rules
