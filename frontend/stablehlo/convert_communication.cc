// Collectives, transfers and feeds.

#include "frontend/stablehlo/converters.h"

#include "absl/strings/str_join.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "ir/support/limits.h"

namespace xjitc::stablehlo {
namespace {

// HLO declares the sizes of these two, so symbolic ones are worked out first.
template <Opcode kOpcode>
Results ConvertResizing(Op& op) {
  const mlir::Attribute* groups = op.Take("replica_groups");
  if (groups != nullptr) op.Set("replica_groups", groups);
  int64_t members =
      groups != nullptr && groups->shape && groups->shape->rank() == 2 ? groups->shape->dims[1] : 0;
  const char* name = kOpcode == kAllGather ? "all_gather_dim" : "scatter_dimension";
  int64_t along = op.Integer(name);
  op.Set(name, op.pool().Integer(along));
  for (size_t i = 0; i < std::min(op.operands.size(), op.results.size()); ++i) {
    Dims sizes = op.operands[i].dims();
    if (!Contains(op.results[i].dims, Shape::kUnbounded) || along < 0 || along >= std::ssize(sizes))
      continue;
    if (members <= 0 || members > kMaxInstances) continue;
    sizes[along] = kOpcode == kAllGather ? sizes[along] * members : sizes[along] / members;
    op.results[i].dims = sizes;
  }
  return ConvertTo(kOpcode, op);
}

// HLO joins the parts along the dimension that it splits, so they are moved afterwards.
Results ConvertAllToAll(Op& op) {
  int64_t count = op.Integer("split_count");
  int64_t joined = op.Integer("concat_dimension");
  Attrs attrs = TakeAttrs(kAllToAll, op);
  Tensors results;
  for (Tensor x : op.operands) {
    ASSIGN_OR_RETURN(Tensor mixed, op.Emit(kAllToAll, {x}, attrs));
    const Dims& dimensions = std::get<CollectiveAttrs>(attrs).dimensions;
    if (dimensions.empty() || joined < 0 || joined >= x.rank() || count <= 0 ||
        x.dim(dimensions[0]) % count != 0) {
      return op.Error("cannot split %s into %d parts, and join them along dimension %d",
                      x.shape().ToString(), count, joined);
    }
    int64_t split = dimensions[0];
    Dims sizes = x.dims();
    sizes[split] /= count;
    Dims apart = sizes;
    apart.insert(apart.begin() + split, count);
    Dims order = Complement({split}, x.rank() + 1);
    order.insert(order.begin() + joined, split);
    sizes[joined] *= count;
    ASSIGN_OR_RETURN(mixed, op.Emit(kReshape, {mixed}, {}, Shape::Array(x.type(), apart)));
    results.push_back(Reshape(Transpose(mixed, order), sizes));
  }
  return results;
}

Results ConvertCrossReplicaSum(Op& op) {
  RETURN_IF_ERROR(op.Expect(1, 1));
  auto attrs = std::get<CollectiveAttrs>(TakeAttrs(kAllReduce, op));
  attrs.to_apply = Combiner(op.importer().module(), kAdd, op.operands[0].type());
  return op.Split(op.Emit(kAllReduce, op.operands, attrs));
}

Attrs TakeChannel(Op& op) {
  if (Dims pairs = op.Integers("source_target_pairs"); !pairs.empty()) {
    op.annotations().frontend_attributes["_xla_send_recv_source_target_pairs"] =
        absl::StrJoin(pairs, ",");
  }
  return TakeAttrs(kSend, op);
}

// The operands are values and then a token. Of a feed the values are always a tuple.
absl::StatusOr<Tensors> DataAndToken(Op& op, bool is_feed) {
  if (op.operands.empty()) return op.Error("needs a token");
  Tensors values = Subrange(op.operands, 0, std::ssize(op.operands) - 1);
  ASSIGN_OR_RETURN(Tensor data,
                   is_feed ? op.frame().CheckedTuple(values) : OneOrTuple(op.frame(), values));
  return Tensors{data, op.operands.back()};
}

Results ConvertSend(Op& op) {
  Attrs attrs = TakeChannel(op);
  ASSIGN_OR_RETURN(Tensors operands, DataAndToken(op, /*is_feed=*/false));
  ASSIGN_OR_RETURN(Tensor start, op.Emit(kSend, operands, attrs));
  return op.Split(op.Emit(kSendDone, {start}, attrs));
}

Results ConvertOutfeed(Op& op) {
  ASSIGN_OR_RETURN(Tensors operands, DataAndToken(op, /*is_feed=*/true));
  return op.Split(op.Emit(kOutfeed, operands, TakeAttrs(kOutfeed, op)));
}

// The results are values and then a token.
Shape DeclaredData(const Op& op) {
  return Shape::Tuple({op.results.begin(), op.results.end() - (op.results.empty() ? 0 : 1)});
}

Results ConvertRecv(Op& op) {
  Attrs attrs = TakeChannel(op);
  bool is_alone = op.results.size() == 2;
  Shape state = Shape::Tuple(
      {is_alone ? op.results[0] : DeclaredData(op), Shape::Array(kU32), Shape::Token()});
  ASSIGN_OR_RETURN(Tensor start, op.Emit(kRecv, op.operands, attrs, state));
  ASSIGN_OR_RETURN(Tensor done, op.Emit(kRecvDone, {start}, attrs));
  Tensors both = Untuple(done);
  return is_alone ? both : Join(Untuple(both[0]), {both[1]});
}

Results ConvertInfeed(Op& op) {
  Shape declared = Shape::Tuple({DeclaredData(op), Shape::Token()});
  ASSIGN_OR_RETURN(Tensor feed, op.Emit(kInfeed, op.operands, TakeAttrs(kInfeed, op), declared));
  Tensors both = Untuple(feed);
  return Join(Untuple(both[0]), {both[1]});
}

constexpr Converter kConverters[] = {
    {"stablehlo.all_gather", ConvertResizing<kAllGather>},
    {"stablehlo.all_reduce", As<kAllReduce>},
    {"stablehlo.all_to_all", ConvertAllToAll},
    {"stablehlo.cross-replica-sum", ConvertCrossReplicaSum},
    {"stablehlo.infeed", ConvertInfeed},
    {"stablehlo.outfeed", ConvertOutfeed},
    {"stablehlo.recv", ConvertRecv},
    {"stablehlo.reduce_scatter", ConvertResizing<kReduceScatter>},
    {"stablehlo.send", ConvertSend},
};

}  // namespace

std::span<const Converter> CommunicationConverters() { return kConverters; }

}  // namespace xjitc::stablehlo
