#include "passes/layout/members.h"

#include <algorithm>

#include "ir/analysis/index_map.h"
#include "ir/analysis/trip_count.h"
#include "ir/calls/routines.h"
#include "ir/hlo/queries.h"
#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/equivalence.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/control_flow.h"
#include "passes/common/regions.h"
#include "passes/layout/axis_graph.h"
#include "passes/layout/op_axes.h"

namespace xjitc {
namespace {

constexpr int kMaxConditionDepth = 8;
constexpr int kMaxRounds = 6;
// A longer sum might be added in another order than its copy outside.
constexpr int64_t kMaxRepeatedTerms = 8;
constexpr int64_t kMaxNarrowPoints = 64;

// One try at building a part. Where a loop's state has the batch shows only when it is read, so a
// round that learns of one is followed by another.
struct Attempt {
  Shape Narrowed(Shape shape, int64_t dimension, int64_t members) const {
    for (Shape& element : shape.elements) element = Narrowed(element, dimension, members);
    if (shape.is_array() && dimension != kNoAxis) shape.dims[dimension] = members;
    return shape;
  }
  Shape OfPart(const Shape& shape, int64_t dimension) const {
    return Narrowed(shape, dimension, size);
  }

  // For a state that changes, the first dimension that could be the batch serves as a guess.
  std::optional<int64_t> StateDimension(const Module& module, const Instruction& loop,
                                        int64_t element) const {
    ComputationId body = loop.as<WhileAttrs>().body;
    if (auto known = states.find({body, element}); known != states.end()) return known->second;
    if (IsUnchanged(module[body], element)) return std::nullopt;
    return DimensionOf(loop.shape.elements[element].dims, batch.count);
  }

  // Whether the state has the batch there already.
  bool Ask(const Module& module, const Instruction& loop, int64_t element, int64_t dimension) {
    if (StateDimension(module, loop, element) == dimension) return true;
    bool is_new = states.try_emplace({loop.as<WhileAttrs>().body, element}, dimension).second;
    (is_new ? has_learnt : has_failed) = true;
    return false;
  }

  const Batch& batch;
  int64_t size = 0;
  std::map<std::pair<ComputationId, int64_t>, int64_t> states;  // By body and element.
  PartSurvey survey;
  bool has_learnt = false;
  bool has_failed = false;
};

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

// Likewise for the ops whose arrays `AxesOfOp` would not reorder.
std::optional<Dims> OperandDimensionsOfLines(const Computation& region, const Instruction& op,
                                             int64_t dimension, int64_t count) {
  Dims dimensions(op.operands.size(), dimension);
  bool keeps_apart = false;
  if (const auto* sort = std::get_if<SortAttrs>(&op.attrs)) {
    keeps_apart = !Contains(sort->dimensions, dimension);
  } else if (op.opcode == kTopK) {
    keeps_apart = dimension < FirstResult(op).rank() - 1;
  } else if (const auto* pool = std::get_if<ReduceWindowAttrs>(&op.attrs)) {
    keeps_apart = dimension == kNoAxis || pool->window[dimension] == WindowDimension();
    std::fill(dimensions.begin() + std::ssize(dimensions) / 2, dimensions.end(), kNoAxis);
  } else if (const auto* convolution = std::get_if<ConvolutionAttrs>(&op.attrs)) {
    keeps_apart =
        dimension == convolution->labels.output_batch && convolution->batch_group_count == 1;
    dimensions = {convolution->labels.input_batch, kNoAxis};
  } else if (CallsRoutine(op)) {
    auto has_batch = [&](const Shape& shape) { return shape.rank() > 0 && shape.dims[0] == count; };
    keeps_apart = dimension == 0 && !HasBatchLast(op) &&
                  std::ranges::all_of(Join(op.shape.Leaves(), region.TupleOf(op.operands).elements),
                                      has_batch);
  }
  return keeps_apart ? std::optional(dimensions) : std::nullopt;
}

// Builds the values of a region for a part, each when it is asked for.
class PartBuilder {
 public:
  // Gives a value that this builder cannot make.
  using Source = absl::FunctionRef<Tensor(InstId id, int64_t dimension)>;
  enum class Reach : uint8_t {
    kCheapOps,  // Of those that have the batch.
    kBatchOps,  // All of those.
    kAllOps,    // Inside a loop.
  };

  // `first` numbers the part's first member, and the region runs `frequency` times.
  PartBuilder(Tensor first, const Computation& region, Attempt& attempt, Source source, Reach reach,
              double frequency = 1)
      : builder_(first.builder()),
        module_(builder_.module()),
        first_(first),
        region_(region),
        attempt_(attempt),
        source_(source),
        reach_(reach),
        frequency_(frequency) {}

  const std::set<InstId>& copied() const { return copied_; }

  // `dimension` is the batch, or `kNoAxis` for a value that must be the same for all members.
  Tensor Get(InstId id, int64_t dimension) {
    auto [entry, is_new] = values_.try_emplace({id, dimension});
    if (is_new) entry->second = Build(id, dimension);
    return entry->second;
  }

  Tensor Loop(const Instruction& loop) {
    const Computation& condition = module_[loop.as<WhileAttrs>().condition];
    const Computation& body = module_[loop.as<WhileAttrs>().body];
    std::optional<Induction> counter = MatchInduction(module_, region_, loop);
    double frequency =
        frequency_ * (counter ? static_cast<double>(counter->trip_count) : kLikelyTrips);
    attempt_.survey.has_loop = true;
    // What this round learns counts from the next on.
    std::vector<std::optional<int64_t>> dimensions;
    for (int64_t i = 0; i < std::ssize(loop.shape.elements); ++i)
      dimensions.push_back(attempt_.StateDimension(module_, loop, i));
    int64_t state_bytes = 0;
    for (size_t i = 0; i < dimensions.size(); ++i) {
      if (dimensions[i].value_or(kNoAxis) != kNoAxis)
        state_bytes += loop.shape.elements[i].size_bytes() / attempt_.batch.count;
    }
    attempt_.survey.largest_bytes = std::max(attempt_.survey.largest_bytes, state_bytes);
    auto state_of = [&](PartBuilder& part, const Instruction& tuple) {
      Tensors state;
      for (std::optional<int64_t> dimension : dimensions) {
        state.push_back(dimension ? part.Get(tuple.operands[state.size()], *dimension)
                                  : Zeros(part.builder_, Shape::Array(kPred)));
      }
      return Join(state, {part.first_});
    };
    auto inside = [&](const Computation& region, auto root) {
      return [&, root](Builder& builder, const Tensors& state) {
        auto source = [&](InstId id, int64_t dimension) {
          std::optional<int64_t> element = ElementRead(region, id);
          attempt_.has_failed |= !element;
          if (element && (dimensions[*element] == dimension)) return state[*element];
          if (element && attempt_.Ask(module_, loop, *element, dimension))
            attempt_.has_learnt = true;
          return Zeros(builder, attempt_.OfPart(region[id].shape, dimension));
        };
        PartBuilder part(state.back(), region, attempt_, source, Reach::kAllOps, frequency);
        return root(part);
      };
    };
    std::optional<InstId> active = ActiveMembers(module_, loop);
    if (active && condition[*active].shape.dims[0] != attempt_.batch.count) active.reset();
    auto goes_on = [&](PartBuilder& part) {
      return active ? Reduce(kOr, part.Get(*active, 0), {0}) : part.Get(condition.root, kNoAxis);
    };
    auto next = [&](PartBuilder& part) {
      Instruction results = body[body.root];
      if (active && attempt_.size == 1) part.SkipKeeping(results, dimensions);
      return MakeTuple(part.builder_, state_of(part, results));
    };
    return RebuildWhile(builder_, loop, state_of(*this, region_[loop.operands[0]]),
                        inside(condition, goes_on), inside(body, next));
  }

 private:
  // A lone member is active on every trip, so it needs no select to keep its state. The survey
  // counts them all the same, for larger parts.
  void SkipKeeping(Instruction& results, const std::vector<std::optional<int64_t>>& dimensions) {
    for (int64_t i = 0; i < std::ssize(dimensions); ++i) {
      if (IsUnchanged(region_, i)) continue;
      const Instruction& select = region_[results.operands[i]];
      results.operands[i] = select.operands[1];
      double before = attempt_.survey.points;
      Survey(select, dimensions[i].value_or(kNoAxis), {});
      const Instruction& next = region_[select.operands[1]];
      if (next.opcode == kGetTupleElement && region_[next.operands[0]].opcode == kWhile)
        attempt_.survey.kept_points += attempt_.survey.points - before;
    }
  }

  Tensor Build(InstId id, int64_t dimension) {
    const Instruction& op = region_[id];
    attempt_.has_failed |= ++attempt_.survey.op_count > attempt_.batch.most_ops;
    if (dimension != kNoAxis) {
      int64_t size_bytes = attempt_.Narrowed(op.shape, dimension, 1).size_bytes();
      attempt_.survey.largest_bytes = std::max(attempt_.survey.largest_bytes, size_bytes);
      attempt_.has_failed |= size_bytes > attempt_.batch.most_bytes;
    }
    if (attempt_.has_failed) return Zeros(builder_, attempt_.OfPart(op.shape, dimension));
    if (op.opcode == kConstant) return OwnMembers(builder_.Copy(op, {}), dimension);
    if (op.opcode == kIota && op.as<IotaAttrs>().iota_dimension == dimension) {
      Tensor numbers = Iota(builder_, kS32, attempt_.OfPart(op.shape, dimension).dims, dimension);
      return Convert(numbers + Broadcast(first_, numbers.dims()), op.shape.type);
    }
    if (reach_ != Reach::kAllOps && dimension == kNoAxis) return source_(id, dimension);
    if (op.opcode == kGetTupleElement && reach_ != Reach::kCheapOps &&
        region_[op.operands[0]].opcode != kParameter) {
      return Element(id, dimension);
    }
    std::optional<Dims> dimensions = OperandDimensions(op, dimension);
    return dimensions ? Rebuild(id, dimension, *dimensions) : source_(id, dimension);
  }

  Tensor OwnMembers(Tensor all, int64_t dimension) const {
    return dimension == kNoAxis ? all : DynamicSliceInDim(all, dimension, first_, attempt_.size);
  }

  Tensor Rebuild(InstId id, int64_t dimension, const Dims& dimensions) {
    const Instruction& op = region_[id];
    copied_.insert(id);
    Survey(op, dimension, dimensions);
    Tensors operands;
    for (InstId operand : op.operands)
      operands.push_back(Get(operand, dimensions[operands.size()]));
    Attrs attrs = op.attrs;
    if (dimension != kNoAxis) {
      int64_t size = attempt_.size;
      if (auto* slice = std::get_if<SliceAttrs>(&attrs)) slice->slice[dimension] = {0, size, 1};
      if (auto* part = std::get_if<DynamicSliceAttrs>(&attrs)) part->sizes[dimension] = size;
      auto* gather = std::get_if<GatherAttrs>(&attrs);
      if (gather != nullptr && Contains(gather->offset_dims, dimension))
        gather->slice_sizes[dimensions[0]] = size;
    }
    return Reissue(builder_, op, operands, attrs, attempt_.OfPart(op.shape, dimension));
  }

  Tensor Element(InstId id, int64_t dimension) {
    const Instruction& op = region_[id];
    InstId source = op.operands[0];
    const Instruction& tuple = region_[source];
    int64_t index = op.as<TupleIndexAttrs>().index;
    if (tuple.opcode != kWhile) {
      return OperandDimensions(tuple, dimension) ? GetTupleElement(Get(source, dimension), index)
                                                 : source_(id, dimension);
    }
    if (!IsFlatControlFlow(module_, region_, tuple) || HasEffect(module_, tuple))
      return source_(id, dimension);
    Shape shape = attempt_.OfPart(op.shape, dimension);
    if (!attempt_.Ask(module_, tuple, index, dimension)) return Zeros(builder_, shape);
    copied_.insert(source);
    if (!loops_.contains(source)) loops_[source] = Loop(tuple);
    Tensor element = GetTupleElement(loops_[source], index);
    // They differ only in a round that has learnt of this very element.
    return element.shape() == shape ? element : Zeros(builder_, shape);
  }

  int64_t PointsOf(const Instruction& op) const {
    const Shape& written = op.opcode == kScatter              ? region_[op.operands.back()].shape
                           : op.opcode == kDynamicUpdateSlice ? region_[op.operands[1]].shape
                                                              : FirstResult(op);
    return written.element_count() *
           (IsReduction(op.opcode) ? Product(ReducedDims(region_, op)) : 1);
  }

  void Survey(const Instruction& op, int64_t dimension, const Dims& dimensions) {
    if (IsView(op.opcode) || IsUninitialized(op)) return;
    PartSurvey& survey = attempt_.survey;
    if (dimension == kNoAxis) {
      survey.shared_points += frequency_ * static_cast<double>(PointsOf(op));
      return;
    }
    int64_t own = PointsOf(op) / attempt_.batch.count;
    double points = frequency_ * static_cast<double>(own);
    if (!IsElementwise(op.opcode) && !op.operands.empty()) ++survey.unfused_count;
    survey.op_runs += frequency_;
    survey.points += points;
    if (own <= kMaxNarrowPoints || FirstResult(op).dims.back() <= kMaxRepeatedTerms)
      survey.narrow_points += points;
    if ((op.opcode == kDot || op.opcode == kConvolution) && Contains(dimensions, kNoAxis)) {
      survey.product_points += points;
      survey.shared_factor_bytes +=
          region_[op.operands[IndexOf(dimensions, kNoAxis)]].shape.size_bytes();
    }
  }

  // The batch in each operand, if the op is small enough and keeps the members apart.
  std::optional<Dims> OperandDimensions(const Instruction& op, int64_t dimension) const {
    const Batch& batch = attempt_.batch;
    bool is_long_sum =
        IsReduction(op.opcode) && Product(ReducedDims(region_, op)) > kMaxRepeatedTerms;
    if (reach_ == Reach::kCheapOps && (is_long_sum || op.shape.is_tuple())) return std::nullopt;
    OpAxes axes = AxesOfOp(module_, region_, op);
    if (op.opcode == kIota) axes = {op.shape.dims, {dimension}, {}, Sequence(0, op.shape.rank())};
    bool is_known = op.opcode == kIota || IsUninitialized(op) ||
                    (!axes.operands.empty() && op.opcode != kCustomCall);
    if (!is_known) {
      if (!batch.takes_any_kernel || reach_ == Reach::kCheapOps) return std::nullopt;
      return OperandDimensionsOfLines(region_, op, dimension, batch.count);
    }
    if (Product(axes.extents) / (dimension == kNoAxis ? 1 : batch.count) > batch.most_points ||
        (dimension == kNoAxis && op.shape.size_bytes() > batch.most_bytes)) {
      return std::nullopt;
    }
    Dims dimensions(op.operands.size(), kNoAxis);
    if (dimension == kNoAxis) return dimensions;
    int64_t axis = axes.result[dimension];
    bool moves_members =
        (op.opcode == kPad && op.as<PadAttrs>().padding[dimension] != PadDimension()) ||
        (op.opcode == kReverse && Contains(op.as<DimensionsAttrs>().dimensions, dimension));
    if (!Contains(axes.movable, axis) || axes.extents[axis] != batch.count || moves_members)
      return std::nullopt;
    for (size_t i = 0; i < std::min(axes.operands.size(), dimensions.size()); ++i) {
      dimensions[i] = DimensionOf(axes.operands[i], axis);
      if (dimensions[i] != kNoAxis &&
          region_[op.operands[i]].shape.dims[dimensions[i]] != batch.count)
        return std::nullopt;
    }
    // A window that is as long as the batch, but starts elsewhere, is skipped.
    const auto* scatter = std::get_if<ScatterAttrs>(&op.attrs);
    if (scatter != nullptr && Contains(scatter->scatter_dims_to_operand_dims, dimension))
      return std::nullopt;
    return dimensions;
  }

  Builder& builder_;
  const Module& module_;
  Tensor first_;
  const Computation& region_;
  Attempt& attempt_;
  Source source_;
  Reach reach_;
  double frequency_;
  std::map<std::pair<InstId, int64_t>, Tensor> values_;
  std::map<InstId, Tensor> loops_;
  std::set<InstId> copied_;
};

// `build` gives the results, and notes their dimensions.
std::optional<Part> MakePart(Builder& outer, Attempt attempt, PartBuilder::Reach reach,
                             absl::FunctionRef<Tensors(PartBuilder&, Attempt&, Dims&)> build) {
  for (int round = 0; round < kMaxRounds; ++round) {
    attempt.survey = {};
    attempt.has_learnt = attempt.has_failed = false;
    Part part;
    Builder builder(outer.module(), "members");
    auto source = [&](InstId id, int64_t dimension) {
      part.input_dimensions.push_back(dimension);
      return builder.Parameter(
          attempt.OfPart(part.inputs.emplace_back(outer, id).shape(), dimension));
    };
    PartBuilder members(builder.Parameter(Shape::Array(kS32)), outer.computation(), attempt, source,
                        reach);
    Tensors results = build(members, attempt, part.result_dimensions);
    if (attempt.has_learnt) continue;
    if (attempt.has_failed) break;
    part.work = builder.Release(MakeTuple(builder, results));
    part.copied = members.copied();
    part.survey = attempt.survey;
    return part;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Part> PartOfLoop(Tensor loop, const Batch& batch, int64_t size) {
  const Module& module = loop.builder().module();
  auto build = [&](PartBuilder& members, Attempt& attempt, Dims& dimensions) {
    Tensors state = Untuple(members.Loop(loop.instruction()));
    state.pop_back();
    for (int64_t i = 0; i < std::ssize(state); ++i)
      dimensions.push_back(attempt.StateDimension(module, loop.instruction(), i).value_or(kNoAxis));
    return state;
  };
  return MakePart(loop.builder(), {batch, size}, PartBuilder::Reach::kCheapOps, build);
}

std::optional<Part> PartOfValues(const Tensors& values, const Batch& batch, int64_t size) {
  auto build = [&](PartBuilder& members, Attempt&, Dims& dimensions) {
    dimensions.assign(values.size(), 0);
    Tensors results;
    for (Tensor value : values) results.push_back(members.Get(value.id(), 0));
    return results;
  };
  return MakePart(values[0].builder(), {batch, size}, PartBuilder::Reach::kBatchOps, build);
}

}  // namespace xjitc
