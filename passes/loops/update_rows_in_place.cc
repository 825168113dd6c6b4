#include "passes/loops/update_rows_in_place.h"

#include <algorithm>
#include <map>

#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/control_flow.h"
#include "passes/common/regions.h"
#include "passes/common/updates.h"
#include "passes/loops/stacked_output.h"

namespace xjitc {
namespace {

constexpr int64_t kMinRowElements = 1024;
constexpr int64_t kMinElementsPerWritten = 8;

// A row that is read from an array, loses its leading dimensions of size 1, is updated, and gets
// them back.
struct UpdatedRow {
  InstId array;
  InstId read;
  std::vector<InstId> updates;
};

bool HasWideIndices(const Computation& region, const Instruction& update) {
  ElementType type = region[update.operands[update.opcode == kScatter ? 1 : 2]].shape.type;
  return type == kS32 || type == kS64;
}

std::optional<UpdatedRow> MatchUpdatedRow(const Computation& region, InstId id) {
  if (region[id].opcode != kReshape || region[id].shape.element_count() < kMinRowElements)
    return std::nullopt;
  UpdatedRow row;
  InstId x = region[id].operands[0];
  int64_t written = 0;
  for (; IsUpdate(region[x]) && HasWideIndices(region, region[x]); x = region[x].operands[0]) {
    row.updates.push_back(x);
    written += region[WrittenBy(region[x])].shape.element_count();
  }
  const Shape& shape = region[x].shape;
  if (row.updates.empty() || region[x].opcode != kReshape ||
      written * kMinElementsPerWritten > shape.element_count()) {
    return std::nullopt;
  }
  row.read = region[x].operands[0];
  const Instruction& read = region[row.read];
  if (read.opcode != kSlice && read.opcode != kDynamicSlice) return std::nullopt;
  row.array = read.operands[0];
  const Dims& dims = region[row.array].shape.dims;
  int64_t leading = std::ssize(dims) - shape.rank();
  bool is_row = leading > 0 && read.shape == region[id].shape &&
                read.shape.dims == Join(Dims(leading, 1), shape.dims) &&
                std::ranges::equal(dims | std::views::drop(leading), shape.dims);
  return is_row ? std::optional(row) : std::nullopt;
}

bool StartsAtSame(const Computation& region, const Instruction& read, const Instruction& write) {
  for (int64_t d = 0; d < read.shape.rank(); ++d) {
    if (read.shape.dims[d] == write.shape.dims[d]) continue;
    const Instruction& start = region[write.operands[2 + d]];
    bool is_same =
        read.opcode == kDynamicSlice
            ? read.operands[1 + d] == write.operands[2 + d]
            : start.opcode == kConstant && start.as<ConstantAttrs>().literal.GetInteger(0) ==
                                               read.as<SliceAttrs>().slice[d].start;
    if (!is_same) return false;
  }
  return true;
}

// The rows that `id` puts back where they were read, if it makes no other change to their array.
std::vector<UpdatedRow> RowsPutBack(const Computation& region, InstId id) {
  const Instruction& op = region[id];
  if (op.opcode == kDynamicUpdateSlice) {
    std::optional<UpdatedRow> row = MatchUpdatedRow(region, op.operands[1]);
    if (!row || row->array != op.operands[0] || !StartsAtSame(region, region[row->read], op))
      return {};
    return {*row};
  }
  if (op.opcode != kConcatenate || op.as<DimensionsAttrs>().dimensions[0] != 0) return {};
  std::vector<UpdatedRow> rows;
  for (InstId part : op.operands) {
    std::optional<UpdatedRow> row = MatchUpdatedRow(region, part);
    if (!row || region[row->array].shape != op.shape || region[row->read].opcode != kSlice ||
        region[row->read].as<SliceAttrs>().slice[0].start != std::ssize(rows) ||
        (!rows.empty() && row->array != rows[0].array)) {
      return {};
    }
    rows.push_back(*row);
  }
  return rows;
}

// Where `read` starts along the first `count` dimensions, once that is clamped.
Tensors LeadingStarts(Tensor read, int64_t count) {
  Tensors starts;
  for (int64_t d = 0; d < count; ++d) {
    if (read.opcode() == kSlice) {
      starts.push_back(Scalar(read.builder(), kS64, read.attrs<SliceAttrs>().slice[d].start));
    } else {
      Tensor start = read.operand(1 + d);
      if (start.type() == kU64) start = Min(start, INT64_MAX);
      starts.push_back(Min(Max(Convert(start, kS64), 0), read.operand(0).dim(d) - 1));
    }
  }
  return starts;
}

// What `update` does to a row, done to the row of `array` at `leading`.
Tensor UpdateWithin(Tensor array, const Tensors& leading, const Instruction& update,
                    const Tensors& operands) {
  int64_t count = std::ssize(leading);
  if (update.opcode == kDynamicUpdateSlice) {
    Tensors starts = leading;
    for (Tensor start : operands | std::views::drop(2)) starts.push_back(Convert(start, kS64));
    Tensor written = Reshape(operands[1], Join(Dims(count, 1), operands[1].dims()));
    return DynamicUpdateSlice(array, written, starts);
  }
  auto attrs = update.as<ScatterAttrs>();
  for (Dims* dimensions : {&attrs.inserted_window_dims, &attrs.scatter_dims_to_operand_dims,
                           &attrs.input_batching_dims}) {
    for (int64_t& d : *dimensions) d += count;
    if (dimensions != &attrs.input_batching_dims)
      *dimensions = Join(Sequence(0, count), *dimensions);
  }
  Tensor indices = operands[1];
  if (attrs.index_vector_dim == indices.rank()) indices = ExpandDims(indices, indices.rank());
  Dims dims = indices.dims();
  dims[attrs.index_vector_dim] = 1;
  Tensors parts;
  for (Tensor start : leading) parts.push_back(Broadcast(Convert(start, indices.type()), dims));
  indices = Concatenate(Join(parts, {indices}), attrs.index_vector_dim);
  return array.builder().Op(kScatter, {array, indices, operands[2]}, attrs);
}

void UpdateRows(Module& module, ComputationId id) {
  struct Step {
    InstId result;  // The op that puts the row back.
    InstId read;
  };
  std::map<InstId, Step> steps;     // By update.
  std::map<InstId, InstId> arrays;  // By result.
  for (InstId result : module[id].ids()) {
    std::vector<UpdatedRow> rows = RowsPutBack(module[id], result);
    auto is_taken = [&](const UpdatedRow& row) { return steps.contains(row.updates.back()); };
    if (rows.empty() || std::ranges::any_of(rows, is_taken)) continue;
    arrays[result] = rows[0].array;
    for (const UpdatedRow& row : rows) {
      for (InstId update : row.updates) steps[update] = {result, row.read};
    }
  }
  if (arrays.empty()) return;

  const Computation old = module[id];
  Builder builder(module, old.name);
  Tensors values;
  std::map<InstId, Tensor> versions;  // Of each result's array, so far.
  for (InstId own : old.ids()) {
    const Instruction& op = old[own];
    Tensors operands;
    for (InstId operand : op.operands) operands.push_back(values[operand.index]);
    if (!steps.contains(own)) {
      values.push_back(arrays.contains(own) ? versions.at(own) : builder.Copy(op, operands));
      continue;
    }
    Builder::Scope scope(builder);
    scope.DerivedFrom(op);
    auto [result, read] = steps.at(own);
    Tensor& array = versions.try_emplace(result, values[arrays.at(result).index]).first->second;
    Tensors starts = LeadingStarts(values[read.index], array.rank() - op.shape.rank());
    array = UpdateWithin(array, starts, op, operands);
    starts.resize(array.rank(), Scalar(builder, kS64, 0));
    values.push_back(Reshape(DynamicSlice(array, starts, old[read].shape.dims), op.shape.dims));
  }
  Computation updated = builder.Release(values[old.root.index]);
  RemoveDeadInstructions(module, updated);
  module[id] = std::move(updated);
}

// A scan's output whose rows are those of an input, updated, starts as that input and takes its
// place.
std::optional<Tensor> ScanInPlace(Tensor loop) {
  if (loop.opcode() != kWhile) return std::nullopt;
  Builder& builder = loop.builder();
  auto counter = MatchInduction(builder.module(), builder.computation(), loop.instruction());
  if (!counter) return std::nullopt;
  const Computation& body = BodyOf(loop);
  Tensors state = loop.operand(0).operands();
  Dims sources = Sequence(0, std::ssize(state));  // What the body reads for each element.
  for (int64_t output = 0; output < std::ssize(state); ++output) {
    std::optional<StackedOutput> stacked = MatchStackedOutput(body, *counter, output);
    std::optional<UpdatedRow> row = stacked ? MatchUpdatedRow(body, stacked->row) : std::nullopt;
    std::optional<int64_t> input = row ? ElementRead(body, row->array) : std::nullopt;
    if (!input || !IsUnchanged(body, *input) || sources[*input] != *input) continue;
    InstId write = body[body.root].operands[output];
    // The input's other use hands it on.
    if (CountReads(body, ConditionOf(loop))[*input] != 2 || !IsOnlyWritten(loop, output) ||
        state[*input].shape() != state[output].shape() ||
        !StartsAtSame(body, body[row->read], body[write])) {
      continue;
    }
    sources[*input] = output;
    state[output] = state[*input];
  }
  if (sources == Sequence(0, std::ssize(state))) return std::nullopt;
  const Computation old_condition = ConditionOf(loop), old_body = body;
  return RebuildWhile(
      builder, Instruction(loop.instruction()), state,
      [&](Builder& inner, const Tensors& own) { return InlineRegion(inner, old_condition, own); },
      [&](Builder& inner, const Tensors& own) {
        Tensors next = InlineRegion(inner, old_body, Pick(own, sources)).operands();
        for (size_t i = 0; i < next.size(); ++i) {
          if (std::cmp_not_equal(sources[i], i)) next[i] = own[i];
        }
        return MakeTuple(inner, next);
      });
}

}  // namespace

absl::Status UpdateRowsInPlace(Module& module, const PassOptions& /*options*/) {
  RewriteControlFlow(module, RegionOrder::kInnermostFirst, ScanInPlace);
  ForEachRegion(module, [&](const Region& region) { UpdateRows(module, region.id); });
  return absl::OkStatus();
}

}  // namespace xjitc
