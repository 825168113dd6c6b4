#include "passes/layout/unbatch_loops.h"

#include <algorithm>

#include "ir/analysis/index_map.h"
#include "ir/hlo/queries.h"
#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/equivalence.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/control_flow.h"
#include "passes/common/regions.h"
#include "passes/layout/axis_graph.h"
#include "passes/layout/op_axes.h"
#include "passes/loops/remove_dead_state.h"
#include "passes/simplify/simplify.h"

namespace xjitc {
namespace {

// With fewer members, one block does better by sharing the work of each.
constexpr int64_t kMinBatch = 256;
// Of one member: the bytes of any value, the points of any op, and the ops in all.
constexpr int64_t kMaxBytes = 1024;
constexpr int64_t kMaxPoints = 2048;
constexpr int kMaxOps = 2000;
constexpr int kMaxConditionDepth = 8;

// What has been built for the members of one batch.
struct Attempt {
  // The first dimension that could be the batch. A wrong guess fails, or is as good as the right
  // one.
  int64_t BatchDimension(const Shape& shape) const { return DimensionOf(shape.dims, count); }

  int64_t count = 0;
  int op_count = 0;
  bool has_failed = false;
};

Shape OfOneMember(Shape shape, int64_t dimension) {
  for (Shape& element : shape.elements) element = OfOneMember(element, dimension);
  if (shape.is_array() && dimension != kNoAxis) shape.dims[dimension] = 1;
  return shape;
}

// Whether two values of a loop's regions are the same function of its state.
bool AreAlike(const Module& module, const Computation& first, InstId a, const Computation& second,
              InstId b, int depth = 0) {
  const Instruction& x = first[a];
  Instruction y = second[b];
  if (x.operands.size() != y.operands.size() || depth > kMaxConditionDepth) return false;
  for (size_t i = 0; i < x.operands.size(); ++i) {
    if (!AreAlike(module, first, x.operands[i], second, y.operands[i], depth + 1)) return false;
  }
  y.operands = x.operands;
  return Equivalent(module, x, y);
}

// The members that go on, if the loop runs while any does and changes the state of no other.
std::optional<InstId> ActiveMembers(const Module& module, const Instruction& loop) {
  const Computation& condition = module[loop.as<WhileAttrs>().condition];
  const Computation& body = module[loop.as<WhileAttrs>().body];
  const Instruction& any = condition[condition.root];
  if (any.opcode != kReduce || condition[any.operands[0]].shape.rank() != 1 ||
      MatchCombiner(module[any.as<ReduceAttrs>().to_apply]) != kOr) {
    return std::nullopt;
  }
  const Instruction& initial = condition[any.operands[1]];
  if (initial.opcode != kConstant || initial.as<ConstantAttrs>().literal.GetInteger(0) != 0)
    return std::nullopt;
  for (int64_t i = 0; i < std::ssize(loop.shape.elements); ++i) {
    if (IsUnchanged(body, i)) continue;
    const Instruction& next = body[body[body.root].operands[i]];
    if (next.opcode != kSelect || ElementRead(body, next.operands[2]) != i) return std::nullopt;
    InstId mask = next.operands[0];
    int64_t batch = DimensionOf(next.shape.dims, condition[any.operands[0]].shape.dims[0]);
    if (body[mask].opcode == kBroadcast &&
        body[mask].as<DimensionsAttrs>().dimensions == Dims{batch})
      mask = body[mask].operands[0];
    if (!AreAlike(module, condition, any.operands[0], body, mask)) return std::nullopt;
  }
  return any.operands[0];
}

// Builds the values of a region for one member, each when it is asked for. A value keeps its rank,
// with a size of 1 for the batch.
class MemberBuilder {
 public:
  // Gives a value that this builder cannot make.
  using Source = absl::FunctionRef<Tensor(InstId id, int64_t dimension)>;

  MemberBuilder(Builder& builder, const Computation& region, Attempt& attempt, Source source,
                bool is_inside)
      : builder_(builder),
        region_(region),
        attempt_(attempt),
        source_(source),
        is_inside_(is_inside) {}

  // `dimension` is the batch, or `kNoAxis` for a value that must be the same for all members.
  Tensor Member(InstId id, int64_t dimension) {
    auto [entry, is_new] = members_.try_emplace({id, dimension});
    if (is_new) entry->second = Build(id, dimension);
    return entry->second;
  }

  Tensor Loop(const Instruction& loop) {
    const Module& module = builder_.module();
    const Computation& condition = module[loop.as<WhileAttrs>().condition];
    const Computation& body = module[loop.as<WhileAttrs>().body];
    auto state_of = [&](MemberBuilder& members, const Instruction& tuple) {
      Tensors state;
      for (InstId id : tuple.operands) {
        const Shape& shape = loop.shape.elements[state.size()];
        state.push_back(members.Member(id, attempt_.BatchDimension(shape)));
        attempt_.has_failed |= attempt_.BatchDimension(shape) != kNoAxis &&
                               state.back().shape().size_bytes() > kMaxBytes;
      }
      return state;
    };
    auto inside = [&](const Computation& region, auto root) {
      return [&, root](Builder& builder, const Tensors& state) {
        auto source = [&](InstId id, int64_t dimension) {
          std::optional<int64_t> element = ElementRead(region, id);
          if (element && dimension == attempt_.BatchDimension(region[id].shape))
            return state[*element];
          attempt_.has_failed = true;
          return Zeros(builder, OfOneMember(region[id].shape, dimension));
        };
        MemberBuilder members(builder, region, attempt_, source, /*is_inside=*/true);
        return root(builder, members);
      };
    };
    std::optional<InstId> active = ActiveMembers(module, loop);
    if (active && condition[*active].shape.dims[0] != attempt_.count) active.reset();
    return RebuildWhile(builder_, loop, state_of(*this, region_[loop.operands[0]]),
                        inside(condition,
                               [&](Builder&, MemberBuilder& members) {
                                 return active ? Reshape(members.Member(*active, 0), {})
                                               : members.Member(condition.root, kNoAxis);
                               }),
                        inside(body, [&](Builder& builder, MemberBuilder& members) {
                          return MakeTuple(builder, state_of(members, body[body.root]));
                        }));
  }

 private:
  Tensor Build(InstId id, int64_t dimension) {
    const Instruction& op = region_[id];
    attempt_.has_failed |= ++attempt_.op_count > kMaxOps;
    if (attempt_.has_failed) return Zeros(builder_, OfOneMember(op.shape, dimension));
    if (op.opcode == kConstant && dimension == kNoAxis) return builder_.Copy(op, {});
    if (op.opcode == kGetTupleElement && is_inside_ && region_[op.operands[0]].opcode != kParameter)
      return Element(id, dimension);
    std::optional<Dims> dimensions = OperandDimensions(op, dimension);
    bool is_long_sum =
        IsReduction(op.opcode) && Product(ReducedDims(region_, op)) > kMaxRepeatedTerms;
    if (!dimensions || (!is_inside_ && (dimension == kNoAxis || is_long_sum)))
      return source_(id, dimension);
    Tensors operands;
    for (InstId operand : op.operands)
      operands.push_back(Member(operand, (*dimensions)[operands.size()]));
    Attrs attrs = op.attrs;
    if (dimension != kNoAxis) {
      if (auto* slice = std::get_if<SliceAttrs>(&attrs)) slice->slice[dimension] = {0, 1, 1};
      if (auto* part = std::get_if<DynamicSliceAttrs>(&attrs)) part->sizes[dimension] = 1;
      auto* gather = std::get_if<GatherAttrs>(&attrs);
      if (gather != nullptr && (*dimensions)[0] != kNoAxis)
        gather->slice_sizes[(*dimensions)[0]] = 1;
    }
    return Reissue(builder_, op, operands, attrs, OfOneMember(op.shape, dimension));
  }

  Tensor Element(InstId id, int64_t dimension) {
    const Instruction& op = region_[id];
    const Instruction& tuple = region_[op.operands[0]];
    int64_t index = op.as<TupleIndexAttrs>().index;
    if (tuple.opcode != kWhile) return GetTupleElement(Member(op.operands[0], dimension), index);
    if (!IsFlatControlFlow(builder_.module(), region_, tuple) ||
        dimension != attempt_.BatchDimension(op.shape))
      return source_(id, dimension);
    if (!loops_.contains(op.operands[0])) loops_[op.operands[0]] = Loop(tuple);
    return GetTupleElement(loops_[op.operands[0]], index);
  }

  // The batch in each operand, if the op is small and keeps the members apart.
  std::optional<Dims> OperandDimensions(const Instruction& op, int64_t dimension) const {
    OpAxes axes = AxesOfOp(builder_.module(), region_, op);
    bool is_iota = op.opcode == kIota && op.as<IotaAttrs>().iota_dimension != dimension;
    if (is_iota) axes = {op.shape.dims, {dimension}, {}, Sequence(0, op.shape.rank())};
    bool is_known = is_iota || !axes.operands.empty() || IsUninitialized(op);
    if (!is_known || (op.opcode == kCustomCall && !IsUninitialized(op)) ||
        Product(axes.extents) / (dimension == kNoAxis ? 1 : attempt_.count) > kMaxPoints ||
        OfOneMember(op.shape, dimension).size_bytes() > kMaxBytes) {
      return std::nullopt;
    }
    Dims dimensions(op.operands.size(), kNoAxis);
    if (dimension == kNoAxis) return dimensions;
    int64_t axis = axes.result[dimension];
    bool moves_members =
        (op.opcode == kPad && op.as<PadAttrs>().padding[dimension] != PadDimension()) ||
        (op.opcode == kReverse && Contains(op.as<DimensionsAttrs>().dimensions, dimension));
    if (!Contains(axes.movable, axis) || axes.extents[axis] != attempt_.count || moves_members)
      return std::nullopt;
    for (size_t i = 0; i < std::min(axes.operands.size(), dimensions.size()); ++i) {
      dimensions[i] = DimensionOf(axes.operands[i], axis);
      if (dimensions[i] != kNoAxis &&
          region_[op.operands[i]].shape.dims[dimensions[i]] != attempt_.count)
        return std::nullopt;
    }
    // A window that is as long as the batch, but starts elsewhere, is skipped.
    const auto* scatter = std::get_if<ScatterAttrs>(&op.attrs);
    if (scatter != nullptr && Contains(scatter->scatter_dims_to_operand_dims, dimension))
      return std::nullopt;
    return dimensions;
  }

  // A longer sum might be added in another order than its copy outside.
  static constexpr int64_t kMaxRepeatedTerms = 8;

  Builder& builder_;
  const Computation& region_;
  Attempt& attempt_;
  Source source_;
  bool is_inside_;
  std::map<std::pair<InstId, int64_t>, Tensor> members_;
  std::map<InstId, Tensor> loops_;
};

std::optional<Tensor> UnbatchLoop(Tensor loop) {
  Builder& outer = loop.builder();
  Module& module = outer.module();
  if (loop.opcode() != kWhile || HasEffect(module, loop.instruction())) return std::nullopt;
  Attempt attempt;
  for (int64_t i = 0; i < std::ssize(loop.shape().elements); ++i) {
    for (int64_t size : IsUnchanged(BodyOf(loop), i) ? Dims() : loop.shape().elements[i].dims)
      attempt.count = std::max(attempt.count, size);
  }
  if (attempt.count < kMinBatch || IndexType(attempt.count) != kS32) return std::nullopt;

  // One member's work, as a function of the values around the loop.
  Builder builder(module, "member");
  Tensors inputs;
  Dims batch_dimensions;
  auto source = [&](InstId id, int64_t dimension) {
    batch_dimensions.push_back(dimension);
    Tensor parameter =
        builder.Parameter(OfOneMember(inputs.emplace_back(outer, id).shape(), dimension));
    attempt.has_failed |= dimension != kNoAxis && parameter.shape().size_bytes() > kMaxBytes;
    return parameter;
  };
  Tensor ends = MemberBuilder(builder, outer.computation(), attempt, source, /*is_inside=*/false)
                    .Loop(loop.instruction());
  if (attempt.has_failed) return std::nullopt;
  Computation member = builder.Release(ends);

  // What all members share is stacked too, and read from the first.
  Tensors stacks;
  for (Shape shape : loop.shape().elements) {
    if (attempt.BatchDimension(shape) == kNoAxis)
      shape = Shape::Array(shape.type, Join(Dims{attempt.count}, shape.dims));
    stacks.push_back(Uninitialized(outer, shape));
  }
  Tensors results = For(attempt.count, Join(stacks, inputs), [&](Tensor number, Tensors state) {
    Tensors arguments = Subrange(state, std::ssize(stacks), std::ssize(state));
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (batch_dimensions[i] != kNoAxis)
        arguments[i] = DynamicSliceInDim(arguments[i], batch_dimensions[i], number, 1);
    }
    Tensors own = Untuple(number.builder().Inline(member, arguments));
    for (size_t i = 0; i < stacks.size(); ++i) {
      if (IsUnchanged(BodyOf(loop), static_cast<int64_t>(i))) continue;
      int64_t dimension = attempt.BatchDimension(loop.shape().elements[i]);
      state[i] = dimension == kNoAxis
                     ? WithRowAt(state[i], 0, number, own[i])
                     : DynamicUpdateSliceInDim(state[i], own[i], dimension, number);
    }
    return state;
  });
  Instruction marked = results[0].operand(0).instruction();
  SetFrontendAttribute(marked, kIndependentTripsAttribute, absl::StrCat(attempt.count));
  results = Subrange(Untuple(outer.Add(std::move(marked))), 1, 1 + std::ssize(stacks));
  for (int64_t i = 0; i < std::ssize(results); ++i) {
    const Shape& shape = loop.shape().elements[i];
    if (IsUnchanged(BodyOf(loop), i)) {
      results[i] = loop.operand(0).operand(i);
    } else if (attempt.BatchDimension(shape) == kNoAxis) {
      results[i] = Reshape(SliceInDim(results[i], 0, 0, 1), shape.dims);
    }
  }
  return MakeTuple(outer, results);
}

}  // namespace

absl::Status UnbatchLoops(Module& module, const PassOptions& options) {
  if (!options.target.is_gpu()) return absl::OkStatus();
  bool has_changed = false;
  bool is_building = false;  // The rewriter offers the new loops too.
  RewriteControlFlow(module, RegionOrder::kOutermostFirst,
                     [&](Tensor loop) -> std::optional<Tensor> {
                       if (std::exchange(is_building, true)) return std::nullopt;
                       std::optional<Tensor> unbatched = UnbatchLoop(loop);
                       is_building = false;
                       has_changed |= unbatched.has_value();
                       return unbatched;
                     });
  if (!has_changed) return absl::OkStatus();
  RETURN_IF_ERROR(Simplify(module, options));
  return RemoveDeadState(module, options);
}

}  // namespace xjitc
