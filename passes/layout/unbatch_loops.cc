#include "passes/layout/unbatch_loops.h"

#include <algorithm>

#include "ir/analysis/index_map.h"
#include "ir/calls/routines.h"
#include "ir/definitions/padded_arrays.h"
#include "ir/hlo/queries.h"
#include "ir/kernel/nest.h"
#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/regions.h"
#include "passes/layout/axis_graph.h"
#include "passes/layout/members.h"
#include "passes/layout/part_size.h"
#include "passes/loops/remove_dead_state.h"
#include "passes/simplify/simplify.h"

namespace xjitc {
namespace {

// With fewer members, one block does better by sharing the work of each.
constexpr int64_t kMinGpuBatch = 256;
constexpr int64_t kMinCpuBatch = 8;
constexpr size_t kMaxCandidates = 2;
constexpr int64_t kMaxSummaryElements = 1024;

Batch BatchOf(int64_t count, const Target& target) {
  if (target.is_gpu())
    return {.count = count, .most_bytes = 1024, .most_points = 2048, .most_ops = 2000};
  return {.count = count,
          .most_bytes = kMaxPartBytes,
          .most_points = INT64_MAX,
          .most_ops = 200000,
          .takes_any_kernel = true};
}

// Whether the rest of the computation still needs a costly op that `part` has a copy of. A sum
// might then also have other bits at one use than at another.
bool RepeatsWork(const Part& part, const Computation& computation, const Tensors& kept) {
  std::vector<bool> is_needed(computation.size());
  for (Tensor value : Join(part.inputs, kept)) is_needed[value.id().index] = true;
  size_t repeated = 0;
  for (InstId id : computation.ids() | std::views::reverse) {
    if (!is_needed[id.index]) continue;
    const Instruction& op = computation[id];
    for (InstId operand : op.operands) is_needed[operand.index] = true;
    if (!part.copied.contains(id) || IsView(op.opcode)) continue;
    if (IsReduction(op.opcode) || !op.shape.is_array() || CallsRoutine(op)) return true;
    ++repeated;
  }
  return 10 * repeated > part.copied.size();
}

// Runs `part` on all the members, and gives those of its results that are `wanted`, in their whole
// shapes. What all members share is stacked, and read from the first.
Tensors RunParts(Builder& outer, const Part& part, int64_t count, int64_t size,
                 const Dims& wanted) {
  int64_t trips = count / size;
  Tensors stacks;
  for (int64_t i : wanted) {
    Shape shape = part.work.result_shape().elements[i];
    int64_t dimension = part.result_dimensions[i];
    if (dimension == kNoAxis) shape = Shape::Array(shape.type, Join(Dims{1}, shape.dims));
    // A smaller array would be updated as a whole.
    shape.dims[std::max<int64_t>(dimension, 0)] *=
        std::max(trips, kMaxRegisterArray / shape.element_count() + 1);
    stacks.push_back(Uninitialized(outer, shape));
  }
  Tensors results = For(trips, Join(stacks, part.inputs), [&](Tensor number, Tensors state) {
    Tensor first = number * size;
    Tensors arguments = Subrange(state, std::ssize(stacks), std::ssize(state));
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (part.input_dimensions[i] != kNoAxis)
        arguments[i] = DynamicSliceInDim(arguments[i], part.input_dimensions[i], first, size);
    }
    Tensors own = Untuple(number.builder().Inline(part.work, Join({first}, arguments)));
    for (size_t i = 0; i < stacks.size(); ++i) {
      int64_t dimension = part.result_dimensions[wanted[i]];
      state[i] = dimension == kNoAxis
                     ? WithRowAt(state[i], 0, number, own[wanted[i]])
                     : DynamicUpdateSliceInDim(state[i], own[wanted[i]], dimension, first);
    }
    return state;
  });
  Instruction marked = results[0].operand(0).instruction();
  SetFrontendAttribute(marked, kIndependentTripsAttribute, absl::StrCat(trips));
  results = Subrange(Untuple(outer.Add(std::move(marked))), 1, 1 + std::ssize(stacks));
  for (size_t i = 0; i < results.size(); ++i) {
    int64_t dimension = part.result_dimensions[wanted[i]];
    results[i] = dimension != kNoAxis ? SliceInDim(results[i], dimension, 0, count)
                                      : Reshape(SliceInDim(results[i], 0, 0, 1),
                                                part.work.result_shape().elements[wanted[i]].dims);
  }
  return results;
}

// The sizes that could be the batch of these arrays, the commonest first.
Dims Candidates(const std::vector<Shape>& shapes, const Target& target) {
  std::map<int64_t, int> uses;
  for (const Shape& shape : shapes) {
    for (int64_t size : std::set(shape.dims.begin(), shape.dims.end())) {
      if (size >= (target.is_gpu() ? kMinGpuBatch : kMinCpuBatch) && IndexType(size) == kS32)
        ++uses[size];
    }
  }
  Dims sizes;
  for (auto [size, count] : uses | std::views::reverse) sizes.push_back(size);
  std::ranges::stable_sort(sizes, std::greater(), [&](int64_t size) { return uses[size]; });
  sizes.resize(std::min(sizes.size(), kMaxCandidates));
  return sizes;
}

std::optional<Tensor> UnbatchLoop(Tensor loop, const Target& target) {
  Builder& outer = loop.builder();
  if (HasEffect(outer.module(), loop.instruction())) return std::nullopt;
  Dims changing = Sequence(0, std::ssize(loop.shape().elements));
  std::erase_if(changing, [&](int64_t i) { return IsUnchanged(BodyOf(loop), i); });
  for (int64_t count : Candidates(Pick(loop.shape().elements, changing), target)) {
    std::optional<Part> part = PartOfLoop(loop, BatchOf(count, target), 1);
    if (!part || part->survey.points == 0) continue;
    std::optional<int64_t> size =
        target.is_gpu() ? 1 : ChoosePartSize(*part, count, changing, target.cpu);
    if (size > 1) part = PartOfLoop(loop, BatchOf(count, target), *size);
    if (!size || !part) continue;
    Tensors results = loop.operand(0).operands();
    Tensors ends = RunParts(outer, *part, count, *size, changing);
    for (size_t i = 0; i < ends.size(); ++i) results[changing[i]] = ends[i];
    return MakeTuple(outer, results);
  }
  return std::nullopt;
}

// The end of a computation: the ops that only sum up or rearrange, and the values that they take.
struct Tail {
  std::set<InstId> ops;
  Dims batched;  // Those values that have the batch first.
  Dims others;
};

Tail TailOf(const Computation& computation, std::optional<int64_t> count) {
  Tail tail;
  for (std::set<InstId> pending = {computation.root}; !pending.empty();) {
    InstId id = pending.extract(std::prev(pending.end())).value();
    const Instruction& op = computation[id];
    bool is_array = op.shape.is_array() && !op.operands.empty();
    if (is_array && op.shape.rank() > 0 && op.shape.dims[0] == count &&
        op.shape.element_count() > 0) {
      tail.batched.push_back(id.index);
    } else if (op.opcode == kMakeTuple ||
               (is_array && op.shape.element_count() <= kMaxSummaryElements &&
                (op.opcode == kReduce || op.opcode == kReshape || IsElementwise(op.opcode)))) {
      tail.ops.insert(id);
      pending.insert(op.operands.begin(), op.operands.end());
    } else {
      tail.others.push_back(id.index);
    }
  }
  return tail;
}

// The first dimension of each result, and of each array that is summed up into one.
std::vector<Shape> LeadingSizes(const Computation& computation) {
  std::vector<InstId> arrays = {computation.root};
  for (InstId id : TailOf(computation, std::nullopt).ops) {
    const Instruction& op = computation[id];
    if (op.opcode == kMakeTuple || op.opcode == kReduce)
      arrays = Join(std::move(arrays), op.operands);
  }
  std::vector<Shape> sizes;
  for (InstId id : arrays) {
    const Shape& shape = computation[id].shape;
    if (shape.is_array() && shape.rank() > 0) sizes.push_back(Shape::Array(kPred, {shape.dims[0]}));
  }
  return sizes;
}

// Takes all the work on the batch that the entry's results have first, or are a summary of.
bool UnbatchEntry(Module& module, const Target& target) {
  const Computation& old = module.entry();
  auto has_effect = [&](const Instruction& op) { return HasEffect(module, op); };
  if ((old.size() < kMinOpsWithoutLoop && std::ranges::none_of(old.instructions, IsControlFlow)) ||
      std::ranges::any_of(old.instructions, has_effect)) {
    return false;
  }
  Dims counts = Candidates(LeadingSizes(old), target);
  Tail tail = counts.empty() ? Tail() : TailOf(old, counts[0]);
  if (tail.batched.empty()) return false;

  Builder outer(module, old.name);
  Tensors values;
  auto copy = [&](InstId id) {
    Tensors operands;
    for (InstId operand : old[id].operands) operands.push_back(values[operand.index]);
    return outer.Copy(old[id], operands);
  };
  for (InstId id : old.ids()) values.push_back(copy(id));
  Tensors batched = Pick(values, tail.batched);
  Batch batch = BatchOf(counts[0], target);
  Dims all = Sequence(0, std::ssize(batched));
  std::optional<Part> part = PartOfValues(batched, batch, 1);
  if (!part || part->survey.points == 0 ||
      RepeatsWork(*part, outer.computation(), Pick(values, tail.others)))
    return false;
  std::optional<int64_t> size = ChoosePartSize(*part, batch.count, all, target.cpu);
  if (size > 1) part = PartOfValues(batched, batch, *size);
  if (!size || !part) return false;
  Tensors ends = RunParts(outer, *part, batch.count, *size, all);
  for (size_t i = 0; i < ends.size(); ++i) values[tail.batched[i]] = ends[i];
  for (InstId id : tail.ops) values[id.index] = copy(id);
  Computation entry = outer.Release(values[old.root.index]);
  RemoveDeadInstructions(module, entry);
  module.entry() = std::move(entry);
  return true;
}

}  // namespace

bool HasIndependentTrips(const Instruction& loop) {
  return !FrontendAttribute(loop, kIndependentTripsAttribute).empty();
}

absl::Status UnbatchLoops(Module& module, const PassOptions& options) {
  const Target& target = options.target;
  // A CPU's kernels stop at a run's sizes by the dimensions that padding left them along.
  if (!target.is_gpu() && module.frontend_attributes.contains(kPaddedAttribute))
    return absl::OkStatus();
  bool has_changed = !target.is_gpu() && UnbatchEntry(module, target);
  auto unbatch = [&](Tensor loop) -> std::optional<Tensor> {
    if (HasIndependentTrips(loop.instruction())) return std::nullopt;
    std::optional<Tensor> unbatched = UnbatchLoop(loop, target);
    has_changed |= unbatched.has_value();
    return unbatched;
  };
  std::set<ComputationId> in_parts;
  ForEachRegion(module, [&](const Region& region) {
    if (region.parent.valid() && (in_parts.contains(region.parent) ||
                                  HasIndependentTrips(module[region.parent][region.caller]))) {
      in_parts.insert(region.id);
    } else {
      RewriteLoopsOnce(module, region.id, unbatch);
    }
  });
  if (!has_changed) return absl::OkStatus();
  RemoveDeadComputations(module);
  RETURN_IF_ERROR(RemoveDeadState(module, options));
  RETURN_IF_ERROR(Simplify(module, options));
  return RemoveDeadState(module, options);
}

}  // namespace xjitc
