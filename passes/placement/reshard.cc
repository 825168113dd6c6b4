// A tile is a `dynamic-slice` by the partition's number, and a whole array an `all-gather`.

#include "passes/placement/reshard.h"

#include <algorithm>

#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/traversal.h"
#include "passes/placement/communication.h"

namespace xjitc {
namespace {

constexpr char kToTile[] = "xjitc.to_tile";
constexpr char kToWhole[] = "xjitc.to_whole";

bool IsToTile(const Instruction& op) { return IsCallOf(op, kToTile); }
bool IsToWhole(const Instruction& op) { return IsCallOf(op, kToWhole); }

void SetSharding(Instruction& instruction, Sharding sharding) {
  instruction.set_annotations({instruction.annotations().metadata, std::move(sharding)});
}

Tensor Placeholder(const char* target, Tensor operand, const Tiling& tiling, Dims dims) {
  Instruction call{.opcode = kCustomCall,
                   .shape = Shape::Array(operand.type(), std::move(dims)),
                   .attrs = CustomCallAttrs{target}};
  SetSharding(call, tiling.ToSharding());
  return operand.builder().Copy(call, {operand});
}

Tiling TilingAt(const Module& module, const Instruction& placeholder) {
  return *TilingOf(*placeholder.annotations().sharding, placeholder.shape.rank(),
                   PartitionCount(module));
}

// The cut along the first dimension alone.
Tiling LeadingPart(const Tiling& tiling) {
  int64_t inner = tiling.tile_count() / tiling.counts[0];
  Tiling leading{.counts = Dims(tiling.counts.size(), 1)};
  leading.counts[0] = tiling.counts[0];
  for (const Dims& holders : tiling.copies) {
    for (int64_t offset = 0; offset < inner; ++offset) {
      Dims& copy = leading.copies.emplace_back();
      for (int64_t row = 0; row < tiling.counts[0]; ++row)
        copy.push_back(holders[row * inner + offset]);
    }
  }
  return leading;
}

bool HoldSameTiles(const Tiling& a, const Tiling& b) {
  return a.counts == b.counts && a.TileOfEachPartition() == b.TileOfEachPartition();
}

// to_tile(to_whole(x)) => x
std::optional<Tensor> CancelRoundTrip(Tensor op) {
  const Module& module = op.builder().module();
  const Instruction& whole = op.operand(0).instruction();
  if (!IsToWhole(whole)) return std::nullopt;
  if (!HoldSameTiles(TilingAt(module, op.instruction()), TilingAt(module, whole))) {
    return std::nullopt;
  }
  return op.operand(0).operand(0);
}

// The part of a parameter that each partition takes, if all its uses agree on it. A CPU slices
// the rest in place, while a GPU must have its tile gathered anyway.
Tiling NeededPart(const Module& module, InstId parameter, const std::vector<InstId>& users,
                  const Target& target) {
  const Computation& entry = module.entry();
  Tiling whole = Replicated(entry[parameter].shape.rank(), PartitionCount(module));
  std::optional<Tiling> agreed;
  for (InstId user : users) {
    if (!IsToTile(entry[user])) return whole;
    Tiling part = TilingAt(module, entry[user]);
    if (!target.is_gpu() || part.InnerCuts().size() > 1) part = LeadingPart(part);
    if (agreed && !HoldSameTiles(*agreed, part)) return whole;
    agreed = std::move(part);
  }
  return agreed.value_or(whole);
}

Tiling GivenRows(const Module& module, const Instruction& result) {
  if (IsToWhole(result) && TilingAt(module, result).IsContiguous()) return TilingAt(module, result);
  return Replicated(result.shape.rank(), PartitionCount(module));
}

// Lets each partition take and give only its own part of the caller's arrays.
void SplitSignature(Module& module, const Target& target) {
  Computation& entry = module.entry();
  Instruction& root = entry[entry.root];
  std::vector<std::vector<InstId>> users = entry.Users();
  std::vector<InstId> parameters = entry.Parameters();
  std::vector<Tiling> arguments;
  std::vector<Tiling> results;
  for (InstId id : parameters) arguments.push_back(NeededPart(module, id, users[id.index], target));
  for (InstId id : root.operands) results.push_back(GivenRows(module, entry[id]));
  // The two ends of an alias must keep one shape.
  for (const InputOutputAlias& alias : module.aliases) {
    for (int64_t i :
         alias.output_index.empty() ? Sequence(0, std::ssize(results)) : alias.output_index) {
      if (arguments[alias.parameter].counts == results[i].counts) continue;
      results[i] = arguments[alias.parameter] =
          Replicated(std::ssize(results[i].counts), PartitionCount(module));
    }
  }

  for (size_t i = 0; i < parameters.size(); ++i) {
    Instruction& parameter = entry[parameters[i]];
    for (int64_t d = 0; d < parameter.shape.rank(); ++d) {
      parameter.shape.dims[d] /= arguments[i].counts[d];
    }
    SetSharding(parameter, arguments[i].ToSharding());
  }
  Sharding sharding{.kind = Sharding::Kind::kTuple};
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].tile_count() > 1) root.operands[i] = entry[root.operands[i]].operands[0];
    root.shape.elements[i] = entry[root.operands[i]].shape;
    sharding.leaves.push_back(results[i].ToSharding());
  }
  SetSharding(root, results.empty() ? Sharding{} : std::move(sharding));
  RemoveDeadInstructions(module, entry);
  module.frontend_attributes[kGlobalArraysAttribute] = "true";
}

// The operand may be cut along some dimensions already.
Tensor SliceTile(Tensor op) {
  Builder& builder = op.builder();
  Tensor whole = op.operand(0);
  if (whole.dims() == op.dims()) return whole;
  Tiling tiling = TilingAt(builder.module(), op.instruction());
  Dims strides = RowMajorStrides(tiling.counts);
  Tensor partition = builder.Op(kPartitionId, {});
  Tensors starts;
  for (int64_t d = 0; d < op.rank(); ++d) {
    Dims table = tiling.TileOfEachPartition();
    for (int64_t& entry : table) entry = entry / strides[d] % tiling.counts[d] * op.dim(d);
    Literal literal = Literal::FromVector(Shape::Array(kS64, {std::ssize(table)}), table);
    starts.push_back(whole.dim(d) == op.dim(d) ? Scalar(builder, kS64, 0)
                                               : RowAt(Constant(builder, literal), 0, partition));
  }
  return DynamicSlice(whole, starts, op.dims());
}

Tensor GatherTiles(Tensor op) {
  Tensor tile = op.operand(0);
  Tiling tiling = TilingAt(op.builder().module(), op.instruction());
  CollectiveAttrs attrs{.channel_id = 1,
                        .replica_groups = {tiling.copies},
                        .use_global_device_ids = true,
                        .dimensions = {0}};
  Tensor tiles = op.builder().Op(kAllGather, {ExpandDims(tile, 0)}, attrs,
                                 Shape::Array(op.type(), Join({tiling.tile_count()}, tile.dims())));
  Dims interleaved;
  for (int64_t d = 0; d < op.rank(); ++d) interleaved = Join(interleaved, {d, op.rank() + d});
  return Reshape(Transpose(Reshape(tiles, Join(tiling.counts, tile.dims())), interleaved),
                 op.dims());
}

}  // namespace

Tensor ToTile(Tensor whole, const Tiling& tiling) {
  Dims dims = whole.dims();
  for (size_t d = 0; d < dims.size(); ++d) dims[d] /= tiling.counts[d];
  return Placeholder(kToTile, whole, tiling, std::move(dims));
}

Tensor ToWhole(Tensor tile, const Tiling& tiling) {
  Dims dims = tile.dims();
  for (size_t d = 0; d < dims.size(); ++d) dims[d] *= tiling.counts[d];
  return Placeholder(kToWhole, tile, tiling, std::move(dims));
}

bool IsResharding(const Instruction& op) { return IsToTile(op) || IsToWhole(op); }

void LowerResharding(Module& module, const Target& target) {
  RewriteWhere(module, IsToTile, CancelRoundTrip);
  SplitSignature(module, target);
  RewriteWhere(module, IsToTile, SliceTile);
  RewriteWhere(module, IsToWhole, GatherTiles);
}

}  // namespace xjitc
