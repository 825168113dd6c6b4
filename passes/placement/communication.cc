// Recognizes and builds transfers and collectives.

#include "passes/placement/communication.h"

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"

namespace xjitc {

// Leaves numbers for the channels that placement adds.
constexpr int64_t kMaxChannelId = int64_t{1} << 62;

bool IsCollective(const Instruction& instruction) {
  return std::holds_alternative<CollectiveAttrs>(instruction.attrs) ||
         std::holds_alternative<PermuteAttrs>(instruction.attrs);
}

bool HasRoot(const Instruction& collective) {
  return collective.opcode == kCollectiveBroadcast || collective.opcode == kCollectiveReduce;
}

Opcode SynchronousOpcode(Opcode opcode) {
  switch (opcode) {
    case kAllGatherStart:
      return kAllGather;
    case kAllReduceStart:
      return kAllReduce;
    case kCollectivePermuteStart:
      return kCollectivePermute;
    default:
      return opcode;
  }
}

bool IsTransfer(const Instruction& instruction) {
  return std::holds_alternative<ChannelAttrs>(instruction.attrs);
}

bool MovesData(const Instruction& instruction) {
  return instruction.opcode == kSend || instruction.opcode == kRecvDone;
}

absl::Status PairTransfers(Module& module) {
  for (ComputationId id : module.PostOrder()) {
    for (Instruction& done : module[id].instructions) {
      if (done.opcode != kSendDone && done.opcode != kRecvDone) continue;
      Opcode start_opcode = done.opcode == kSendDone ? kSend : kRecv;
      const Instruction& start = module[id][done.operands[0]];
      if (start.opcode != start_opcode) {
        return ErrorAt(done, "must take the result of its `%s` directly", Spelling(start_opcode));
      }
      const auto& stated = done.as<ChannelAttrs>().channel_id;
      if (stated && stated != start.as<ChannelAttrs>().channel_id) {
        return ErrorAt(done, "names channel %d, but `%s` does not", *stated, start.name);
      }
      if (start.as<ChannelAttrs>().channel_id > kMaxChannelId) {
        return ErrorAt(start, "has a `channel_id` above %d", kMaxChannelId);
      }
      done.attrs = start.attrs;
      for (const auto& [name, value] : start.annotations().frontend_attributes) {
        SetFrontendAttribute(done, name, value);
      }
    }
  }
  return absl::OkStatus();
}

Tensor Send(Tensor data, Tensor token, int64_t channel_id) {
  Builder& builder = data.builder();
  ChannelAttrs attrs{channel_id};
  return builder.Op(kSendDone, {builder.Op(kSend, {data, token}, attrs)}, attrs);
}

Tensor Recv(const Shape& shape, Tensor token, int64_t channel_id) {
  Builder& builder = token.builder();
  ChannelAttrs attrs{channel_id};
  Tensor start = builder.Op(kRecv, {token}, attrs, Shape::Tuple({shape}));
  return builder.Op(kRecvDone, {start}, attrs);
}

Tensor ReplaceTransfer(Tensor op, absl::FunctionRef<Tensor(const Tensors&, const Shape&)> call) {
  Builder& builder = op.builder();
  auto state = [&](Tensor data, Tensor token) {
    return MakeTuple(builder, {data, Scalar(builder, kU32, 0), token});
  };
  switch (op.opcode()) {
    case kSend:
      return state(op.operand(0), call(op.operands(), Shape::Token()));
    case kRecv:
      return state(Zeros(builder, DataShape(op.instruction())), op.operand(0));
    case kSendDone:
      return GetTupleElement(op.operand(0), 2);
    default:
      return call({GetTupleElement(op.operand(0), 2)}, op.shape());
  }
}

}  // namespace xjitc
