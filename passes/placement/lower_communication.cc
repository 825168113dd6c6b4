// Each collective as a formula over the runtime's five.

#include "passes/placement/lower_communication.h"

#include <map>

#include "absl/strings/str_join.h"
#include "ir/calls/outside_calls.h"
#include "ir/calls/runtime_call.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/traversal.h"
#include "passes/placement/callbacks.h"
#include "passes/placement/collective_groups.h"
#include "passes/placement/communication.h"

namespace xjitc {
namespace {

using Kind = RuntimeCall::Kind;
using Groups = std::vector<Dims>;

// Up to here, a second meeting costs more than each member reducing all the operands by itself.
constexpr int64_t kMaxGatheredBytes = 64 << 10;

Tensor InstanceId(Builder& builder) {
  if (InstanceCount(builder.module()) == 1) return Scalar(builder, kU32, 0);
  return CallRuntime(builder, {Kind::kInstanceId}, {}, Shape::Array(kU32));
}

// `inside` on the instances that `members` lists, and `outside` on the others.
Tensor SelectByInstance(const Dims& members, Tensor inside, TensorOrNumber outside) {
  Builder& builder = inside.builder();
  int64_t instances = InstanceCount(builder.module());
  if (std::ssize(members) == instances) return inside;
  Literal is_member(Shape::Array(kPred, {instances}));
  for (int64_t member : members) is_member.SetInteger(member, 1);
  Tensor table = Constant(builder, std::move(is_member));
  return Select(RowAt(table, 0, InstanceId(builder)), inside, outside);
}

Dims Members(const Groups& groups) {
  Dims members;
  for (const Dims& group : groups) members = Join(std::move(members), group);
  return members;
}

int64_t GroupSize(const Groups& groups) { return std::ssize(groups[0]); }

std::map<size_t, Groups> BySize(const Groups& groups) {
  std::map<size_t, Groups> by_size;
  for (const Dims& group : groups) by_size[group.size()].push_back(group);
  return by_size;
}

Tensor Exchange(Kind kind, Tensor x, const Groups& groups) {
  Dims dims = kind == Kind::kAllGather ? Join({GroupSize(groups)}, x.dims()) : x.dims();
  if (Product(dims) == 0) return Zeros(x.builder(), Shape::Array(x.type(), dims));
  if (InstanceCount(x.builder().module()) == 1) return Reshape(x, dims);
  return CallRuntime(x.builder(), {.kind = kind, .groups = groups}, {x},
                     Shape::Array(x.type(), dims));
}

// Cuts `dimension` into `count` blocks, along a new first dimension.
Tensor Split(Tensor x, int64_t dimension, int64_t count) {
  Dims dims = x.dims();
  dims[dimension] /= count;
  dims.insert(dims.begin() + dimension, count);
  return Transpose(Reshape(x, dims), Join({dimension}, Complement({dimension}, x.rank() + 1)));
}

// The reverse of `Split`.
Tensor Merge(Tensor blocks, int64_t dimension) {
  Dims dims(blocks.dims().begin() + 1, blocks.dims().end());
  dims[dimension] *= blocks.dim(0);
  Dims order = Join({dimension}, Complement({dimension}, blocks.rank()));
  return Reshape(Transpose(blocks, InversePermutation(order)), dims);
}

Tensor Row(Tensor rows, int64_t i) {
  return Reshape(SliceInDim(rows, 0, i, i + 1), {rows.dims().begin() + 1, rows.dims().end()});
}

// A collective has no initial value, so only a reducer with a known identity makes a `reduce`.
Tensor ReduceRows(Tensor rows, ComputationId reducer) {
  Builder& builder = rows.builder();
  Tensor result = Row(rows, 0);
  if (rows.dim(0) == 1) return result;
  if (MatchCombiner(builder.module()[reducer]) == kAdd) return Reduce(kAdd, rows, {0});
  for (int64_t i = 1; i < rows.dim(0); ++i) {
    result =
        builder.Op(kMap, {result, Row(rows, i)}, ReduceAttrs{Sequence(0, result.rank()), reducer});
  }
  return result;
}

// For groups of one size. Each member reduces one block of a large array, and then shares it.
Tensor AllReduceEvenly(Tensor x, const Groups& groups, ComputationId reducer) {
  int64_t size = GroupSize(groups);
  if (size == 1) return x;
  if (x.shape().size_bytes() <= kMaxGatheredBytes / size) {
    return ReduceRows(Exchange(Kind::kAllGather, x, groups), reducer);
  }
  int64_t count = x.shape().element_count();
  Tensor padded = PadInDim(Reshape(x, {count}), 0, 0, {.high = RoundUp(count, size) - count});
  Tensor block = ReduceRows(Exchange(Kind::kAllToAll, Split(padded, 0, size), groups), reducer);
  Tensor whole = Merge(Exchange(Kind::kAllGather, block, groups), 0);
  return Reshape(SliceInDim(whole, 0, 0, count), x.dims());
}

Tensor AllReduce(Tensor x, const Groups& groups, ComputationId reducer, const Target& target) {
  bool is_sum = MatchCombiner(x.builder().module()[reducer]) == kAdd;
  if (is_sum && RuntimeCanSum(x.type()) && !target.is_gpu()) {
    return Exchange(Kind::kAllSum, x, groups);
  }
  Tensor result = x;
  for (const auto& [size, even] : BySize(groups)) {
    result = SelectByInstance(Members(even), AllReduceEvenly(x, even, reducer), result);
  }
  return result;
}

// Sends one operand to each member, and gives what each member sent.
Tensors AllToAll(Tensors operands, const Groups& groups) {
  for (Tensor& operand : operands) operand = ExpandDims(operand, 0);
  Tensor received = Exchange(Kind::kAllToAll, Concatenate(operands, 0), groups);
  for (int64_t i = 0; i < std::ssize(operands); ++i) operands[i] = Row(received, i);
  return operands;
}

// Each member gathers all the inputs and learns which runs of rows are meant for it. A row of the
// output then looks for the run that covers it.
Tensor RaggedAllToAll(const Tensors& operands, const Groups& groups) {
  Builder& builder = operands[0].builder();
  Tensor input = operands[0];
  Tensor output = operands[1];
  int64_t size = GroupSize(groups);
  int64_t runs = operands[2].shape().element_count();
  if (runs == 0 || input.dim(0) == 0) return output;
  Dims grid = {output.dim(0), size, runs / size};
  auto receive = [&](Tensor numbers) {
    Tensor by_member = Reshape(Convert(numbers, kS64), {size, runs / size});
    return Broadcast(Exchange(Kind::kAllToAll, by_member, groups), grid, {1, 2});
  };
  Tensor from = receive(operands[2]);
  Tensor length = receive(operands[3]);
  Tensor to = receive(operands[4]);
  Tensor within = Iota(builder, kS64, grid, 0) - to;
  Tensor after_start = within >= 0;
  Tensor covers = after_start & (within < length);
  Tensor source = Iota(builder, kS64, grid, 1) * input.dim(0) + from + within;
  Tensor row = Reduce(kMaximum, Select(covers, source, -1), {1, 2});

  GatherAttrs one_row{.offset_dims = Sequence(1, input.rank()),
                      .collapsed_slice_dims = {0},
                      .start_index_map = {0},
                      .index_vector_dim = 1,
                      .slice_sizes = input.dims()};
  one_row.slice_sizes[0] = 1;
  Tensor inputs = Merge(Exchange(Kind::kAllGather, input, groups), 0);
  Tensor received = builder.Op(kGather, {inputs, row}, one_row);
  return Select(Broadcast(row >= 0, output.dims(), {0}), received, output);
}

// Each instance's place in its group, or -1.
Tensor PlaceInGroup(Builder& builder, const Groups& groups) {
  Literal places(Shape::Array(kS32, {InstanceCount(builder.module())}));
  for (int64_t i = 0; i < places.shape().element_count(); ++i) places.SetInteger(i, -1);
  for (const Dims& group : groups) {
    for (int64_t place = 0; place < std::ssize(group); ++place)
      places.SetInteger(group[place], place);
  }
  Tensor table = Constant(builder, std::move(places));
  return RowAt(table, 0, InstanceId(builder));
}

// A root that is outside its group gives zeros to all.
Tensor BroadcastFrom(Tensor root, Tensor x, const Groups& groups) {
  Tensor result = FullLike(x, 0);
  for (const auto& [size, even] : BySize(groups)) {
    Tensor row = RowAt(Exchange(Kind::kAllGather, x, even), 0, root);
    Tensor is_member = Convert(root, kU32) < size;
    result = SelectByInstance(Members(even), Select(is_member, row, 0), result);
  }
  return result;
}

Tensors LowerRooted(const Instruction& collective, Tensors arrays, const Groups& groups,
                    const Target& target) {
  const auto& attrs = collective.as<CollectiveAttrs>();
  Builder& builder = arrays[0].builder();
  Tensor roots = arrays.back();
  if (attrs.has_dynamic_root) arrays.pop_back();
  for (int64_t i = 0; i < std::ssize(arrays); ++i) {
    Tensor& x = arrays[i];
    Tensor root = attrs.has_dynamic_root ? ElementOf(roots, i) : Scalar(builder, kS32, 0);
    if (collective.opcode == kCollectiveReduce) {
      Tensor is_root = Eq(PlaceInGroup(builder, groups), root);
      x = Select(is_root, AllReduce(x, groups, attrs.to_apply, target), 0);
    } else {
      x = attrs.has_dynamic_root ? BroadcastFrom(root, x, groups)
                                 : Exchange(Kind::kBroadcast, x, groups);
    }
    x = SelectByInstance(Members(groups), x, 0);
  }
  return arrays;
}

// One array of a collective that treats each operand alike.
Tensor LowerArray(const Instruction& collective, Tensor x, const Groups& groups,
                  const Target& target) {
  Opcode opcode = SynchronousOpcode(collective.opcode);
  if (opcode == kCollectivePermute) {
    Dims targets;
    for (const Dims& pair : groups) targets.push_back(pair[1]);
    return SelectByInstance(targets, Exchange(Kind::kPermute, x, groups), 0);
  }
  const auto& attrs = collective.as<CollectiveAttrs>();
  if (opcode == kAllReduce) return AllReduce(x, groups, attrs.to_apply, target);
  int64_t dimension = attrs.dimensions[0];
  if (opcode == kAllGather) return Merge(Exchange(Kind::kAllGather, x, groups), dimension);
  Tensor blocks = Exchange(Kind::kAllToAll, Split(x, dimension, GroupSize(groups)), groups);
  return opcode == kReduceScatter ? ReduceRows(blocks, attrs.to_apply) : Merge(blocks, dimension);
}

// An asynchronous collective does all its work at the start.
Tensor LowerCollective(Tensor op, const Target& target) {
  Builder& builder = op.builder();
  const Instruction& collective = op.instruction();
  Groups groups = *CollectiveGroups(builder.module(), builder.computation(), collective);
  Tensors arrays = op.operands();
  if (op.opcode() == kRaggedAllToAll) return RaggedAllToAll(arrays, groups);
  if (HasRoot(collective)) return Pack(LowerRooted(collective, arrays, groups, target));
  if (op.opcode() == kAllToAll && op.shape().is_tuple()) {
    return MakeTuple(builder, AllToAll(arrays, groups));
  }
  for (Tensor& array : arrays) array = LowerArray(collective, array, groups, target);
  if (&CollectiveResult(collective) == &op.shape()) return Pack(arrays);
  Tensors state = {Pack(op.operands()), Pack(arrays)};
  for (size_t i = state.size(); i < op.shape().elements.size(); ++i) {
    state.push_back(Zeros(builder, op.shape().elements[i]));
  }
  return MakeTuple(builder, state);
}

Tensor Lower(Tensor op, const Target& target) {
  Builder& builder = op.builder();
  if (IsCollective(op.instruction())) return LowerCollective(op, target);
  if (IsTransfer(op.instruction())) {
    RuntimeCall call{op.opcode() == kSend ? Kind::kSend : Kind::kRecv,
                     op.attrs<ChannelAttrs>().channel_id.value_or(0)};
    return ReplaceTransfer(op, [&](const Tensors& operands, const Shape& shape) {
      return CallRuntime(builder, call, operands, shape);
    });
  }
  switch (op.opcode()) {
    case kReplicaId:
      return InstanceId(builder) / PartitionCount(builder.module());
    case kPartitionId:
      return InstanceId(builder) % PartitionCount(builder.module());
    case kAllReduceDone:
      return op.operand(0);
    default:
      return GetTupleElement(op.operand(0), 1);
  }
}

bool NeedsLowering(const Instruction& instruction) {
  constexpr Opcode kOthers[] = {kReplicaId, kPartitionId, kAllReduceDone, kAllGatherDone,
                                kCollectivePermuteDone};
  return IsCollective(instruction) || IsTransfer(instruction) ||
         std::ranges::count(kOthers, instruction.opcode) > 0;
}

void MarkComplexArrays(const Computation& computation, Instruction& call) {
  std::vector<Shape> arrays =
      Join(computation.TupleOf(call.operands).Arrays(), call.shape.Arrays());
  Dims positions = Sequence(0, std::ssize(arrays));
  std::erase_if(positions, [&](int64_t i) { return !IsComplex(arrays[i].type); });
  if (positions.empty()) return;
  SetFrontendAttribute(call, kComplexArraysAttribute, absl::StrJoin(positions, ","));
}

}  // namespace

absl::Status LowerCommunication(Module& module, const PassOptions& options) {
  RETURN_IF_ERROR(CheckCollectives(module));
  RETURN_IF_ERROR(PairTransfers(module));
  RewriteWhere(module, NeedsLowering, [&](Tensor op) { return Lower(op, options.target); });
  ForEachComputation(module, [&](ComputationId id) {
    for (Instruction& call : module[id].instructions) {
      if (call.opcode != kCustomCall) continue;
      if (IsCallback(call) || options.custom_calls.contains(call.as<CustomCallAttrs>().target)) {
        MarkComplexArrays(module[id], call);
      }
    }
  });
  return absl::OkStatus();
}

}  // namespace xjitc
