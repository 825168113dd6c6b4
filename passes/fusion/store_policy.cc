#include "passes/fusion/store_policy.h"

#include <algorithm>

#include "ir/analysis/index_map.h"
#include "passes/bodies/make_nest.h"
#include "passes/bodies/reshape_nest.h"
#include "passes/common/cost_model.h"
#include "passes/fusion/compute_indices.h"

namespace xjitc {
namespace {

// A value that is needed at more places than this, or at one under more guards, is stored, to keep
// the code small.
constexpr size_t kMaxUses = 64;
// Where the parts of a concatenation cannot be cut apart, each element costs all of them.
constexpr size_t kMaxMaskedParts = 4;
constexpr double kMaxMaskedInstructions = 24;
constexpr double kMaxTransposings = 2;
constexpr double kMaxWidenings = 9;  // Of numbers. A mask costs twice as much.
constexpr double kMinRunRepeats = 8;
constexpr double kMinStencilElements = 4096;
constexpr double kMaxScalarInstructions = 12;
constexpr double kMaxShareOfRows = 0.5;
constexpr double kMaxShareToGather = 1.0 / 16;
constexpr int kMaxSearchSteps = 512;

// A gather that only says where each matrix of a batched dot starts.
bool PicksMembersOfBatch(const Computation& computation, InstId id, const auto& users) {
  const Instruction& op = computation[id];
  if (op.opcode != kGather || users.size() != 1 || computation[users[0]].opcode != kDot)
    return false;
  const Instruction& dot = computation[users[0]];
  const Dims& batch =
      dot.operands[0] == id ? dot.as<DotAttrs>().lhs_batch_dims : dot.as<DotAttrs>().rhs_batch_dims;
  const Dims& window = op.as<GatherAttrs>().offset_dims;
  return Contains(window, op.shape.rank() - 1) &&
         std::ranges::all_of(Complement(window, op.shape.rank()),
                             [&](int64_t d) { return Contains(batch, d); });
}

// Whether `view` has rows of `lanes` or more whose elements lie apart, as one channel of an image
// does.
bool ReadsAcrossRows(const Computation& computation, const Instruction& view, int64_t lanes) {
  if (view.opcode == kTranspose) {
    return view.as<DimensionsAttrs>().dimensions.back() != view.shape.rank() - 1 &&
           view.shape.dims.back() >= lanes;
  }
  if (view.opcode != kSlice || view.shape.rank() == 0) return false;
  const Instruction& source = computation[view.operands[0]];
  int64_t d = view.shape.rank() - 1;
  while (d > 0 && view.shape.dims[d] == 1) --d;
  return view.shape.dims[d] >= lanes &&
         (RowMajorStrides(source.shape.dims)[d] > 2 ||
          (source.opcode == kTranspose && ReadsAcrossRows(computation, source, lanes)));
}

}  // namespace

StorePolicy::StorePolicy(const Computation& computation, const Machine& machine, const Roots& roots,
                         const UseTracker& tracker)
    : computation_(computation),
      machine_(machine),
      roots_(roots),
      tracker_(tracker),
      expands_(FindExpansions(computation)),
      least_lanes_(machine.least_lanes),
      users_(computation.Users()),
      costs_(computation.size()) {
  for (InstId id : computation.ids()) {
    costs_[id.index] = EstimateCost(id);
    const Instruction& op = computation[id];
    for (int64_t i = 0; i < TargetCount(computation, op); ++i) {
      updates_.emplace(Owner(computation, roots_.roles, op.operands[i]), id);
    }
  }
}

double StorePolicy::LoadCost(InstId id) const {
  return xjitc::LoadCost(machine_, computation_[id].shape.size_bytes());
}

StorePolicy::Cost StorePolicy::EstimateCost(InstId id) const {
  const Instruction& op = computation_[id];
  if (role(id) != Role::kFree && role(id) != Role::kComputed) {
    return {LoadCost(id), NeedsReductionLoop(computation_, op)};
  }
  Cost cost;
  for (InstId operand : std::set(op.operands.begin(), op.operands.end())) {
    const Cost& own = costs_[operand.index];
    bool is_shared = users_[operand.index].size() > 1;
    double instructions =
        is_shared ? std::min(own.instructions, 3 * LoadCost(operand)) : own.instructions;
    if (ElementCount(computation_[operand]) < ElementCount(op))
      instructions = std::min(instructions, 1.0);
    cost.instructions += instructions;
    cost.follows_anchor |= own.follows_anchor && !is_shared &&
                           ElementCount(computation_[operand]) == ElementCount(op) &&
                           (IsElementwise(op.opcode) || IsAlias(op));
  }
  if (IsElementwise(op.opcode)) {
    cost.instructions += OpCost(op.opcode, computation_[op.operands.back()].shape.type);
  } else if (role(id) == Role::kComputed) {
    cost.instructions += op.opcode == kGather ? 8 : 2;
    cost.instructions *= static_cast<double>(Product(ReducedDims(computation_, op)));
  }
  return cost;
}

bool StorePolicy::MustStore(InstId id, const Uses& uses) const {
  const Instruction& op = computation_[id];
  if (role(id) == Role::kAnchor || roots_.is_needed_outside[id.index]) return true;
  if (op.opcode == kIota) return false;
  if (op.opcode == kBroadcast && computation_[op.operands[0]].opcode == kConstant) return false;
  if (HasFullKernel(id, uses) || ReadsWhatIsUpdated(id, uses)) return true;
  auto is_too_intricate = [&](const auto& entry) {
    return IsTooIntricate(computation_, op, entry.second.index);
  };
  if (std::ranges::any_of(uses, is_too_intricate)) return true;
  if (IsShiftedAcrossRows(id, uses)) return true;
  if (role(id) == Role::kFree)
    return IsTransposedOften(id, uses) || IsWidenedOften(id, uses) || RepeatsInShortRuns(id, uses);
  auto is_factor = [&](const auto& entry) {
    return computation_[entry.second.root].opcode == kDot;
  };
  if (expands_[id.index] && std::ranges::all_of(uses, is_factor)) return false;
  if (is_cpu() && PicksMembersOfBatch(computation_, id, users_[id.index]) &&
      std::ranges::all_of(uses, is_factor))
    return false;
  if (uses.size() > kMaxUses) return true;
  if (IsComputedIndex(computation_, id)) return false;
  if (!is_cpu() && IsCheaperThanALaunch(id, uses)) return false;
  if (IsTooCostlyToScatter(id, uses)) return true;
  double evaluations = 0;
  const Cost& cost = costs_[id.index];
  for (const auto& [key, use] : uses) {
    if (use.guards.size() > kMaxUses) return true;
    bool in_loop = NeedsReductionLoop(computation_, computation_[use.root]);
    if (op.opcode == kConcatenate && op.operands.size() > kMaxMaskedParts &&
        (in_loop || use.indirect)) {
      return true;
    }
    if (in_loop && HasCostlyParts(id) && !IsCutApart(id, use)) return true;
    // Inside another, and through a reshape, its parts could not be cut apart either.
    if (op.opcode == kConcatenate && !use.guards.empty() &&
        std::ranges::any_of(use.index, &IndexExpr::DividedTermCount)) {
      return true;
    }
    if (use.indirect && cost.instructions > 2 * LoadCost(id) && GathersMany(id, use, key.second))
      return true;
    evaluations += std::max(least_lanes_, Evaluations(use, key.second));
  }
  double repeats = evaluations / std::max(least_lanes_, ElementCount(op));
  if (repeats <= 1.01) return false;
  // A stencil over a padded array would choose among all its parts for each neighbour.
  if (op.opcode == kConcatenate && repeats > 1.5 && ElementCount(op) > kMinStencilElements &&
      uses.size() > 2) {
    return true;
  }
  return cost.follows_anchor || repeats > 8 ||
         (repeats - 1) * cost.instructions > (2 + repeats) * LoadCost(id);
}

// Unless it takes whole rows, each load of an indirect use is a gather, which pays only for a few
// of the elements.
bool StorePolicy::GathersMany(InstId id, const Use& use, const IndexExpr& offset) const {
  const Space& space = tracker_.SpaceOf(use.root);
  bool takes_rows = use.takes_rows && !space.extents.empty() &&
                    static_cast<double>(space.extents.back()) >= least_lanes_ &&
                    offset.Stride(static_cast<int32_t>(space.extents.size() - 1)) == 1;
  double share = takes_rows ? kMaxShareOfRows : kMaxShareToGather;
  return Evaluations(use, offset) > share * ElementCount(computation_[id]);
}

// Shortened rows that are laid end to end, and then shifted. No loop could run along them.
bool StorePolicy::IsShiftedAcrossRows(InstId id, const Uses& uses) const {
  const Instruction& op = computation_[id];
  if (!is_cpu() || op.opcode != kSlice || ElementCount(op) <= kMinStencilElements ||
      op.shape.dims.back() == computation_[op.operands[0]].shape.dims.back()) {
    return false;
  }
  return std::ranges::any_of(uses | std::views::values, [](const Use& use) {
    return std::ranges::any_of(use.index.back().terms(), [](const IndexExpr::Term& term) {
      return !term.atom->is_variable() && term.atom->numerator.constant() != 0;
    });
  });
}

bool StorePolicy::HasCostlyParts(InstId id) const {
  const Instruction& op = computation_[id];
  if (op.opcode != kConcatenate) return IsPaddedStencil(id);
  return is_cpu() && ElementCount(op) > kMinStencilElements &&
         (op.operands.size() > kMaxMaskedParts ||
          costs_[id.index].instructions > kMaxMaskedInstructions);
}

// A kernel is cut along its parallel axes alone.
bool StorePolicy::IsCutApart(InstId id, const Use& use) const {
  const Instruction& op = computation_[id];
  if (op.opcode != kConcatenate) return false;
  bool is_cut = true;
  use.index[op.as<DimensionsAttrs>().dimensions[0]].ForEachVariable(
      [&](int32_t axis) { is_cut &= axis < tracker_.SpaceOf(use.root).parallel_count; });
  return is_cut;
}

bool StorePolicy::IsPaddedStencil(InstId id) const {
  const Instruction& op = computation_[id];
  if (!is_cpu() || op.opcode != kConvolution || role(id) != Role::kComputed ||
      ElementCount(op) <= kMinStencilElements) {
    return false;
  }
  return std::ranges::any_of(op.as<ConvolutionAttrs>().window, [](const WindowDimension& d) {
    return d.padding_low > 0 || d.padding_high > 0;
  });
}

bool StorePolicy::HasFullKernel(InstId id, const Uses& uses) const {
  int64_t limit = role(id) == Role::kFree ? 2 * kMaxKernelSize : kMaxKernelSize;
  return std::ranges::any_of(uses, [&](const auto& entry) {
    return roots_.kernel_sizes[entry.second.root.index] >= limit;
  });
}

// A mask that compares a position, or a factor that tensor cores take once it is rounded.
bool StorePolicy::IsCheaperThanALaunch(InstId id, const Uses& uses) const {
  const Instruction& op = computation_[id];
  auto count_views_of = [&](Opcode opcode) {
    return std::ranges::count_if(op.operands, [&](InstId x) {
      while (IsView(computation_[x].opcode)) x = computation_[x].operands[0];
      return computation_[x].opcode == opcode;
    });
  };
  if (op.opcode == kCompare) {
    return count_views_of(kIota) > 0 &&
           count_views_of(kIota) + count_views_of(kParameter) + count_views_of(kConstant) == 2;
  }
  return op.opcode == kReducePrecision && std::ranges::all_of(uses, [&](const auto& entry) {
           return IsContraction(computation_[entry.second.root].opcode);
         });
}

// Vectors cannot be read across the rows of an array for nothing. A product packs them itself.
bool StorePolicy::IsTransposedOften(InstId id, const Uses& uses) const {
  const Instruction& op = computation_[id];
  if (!is_cpu() || !ReadsAcrossRows(computation_, op, machine_.least_lanes)) return false;
  double evaluations = 0;
  for (const auto& [key, use] : uses) {
    const Space& space = tracker_.SpaceOf(use.root);
    auto last = static_cast<int32_t>(space.parallel_count - 1);
    while (last > 0 && space.extents[last] == 1) --last;
    bool is_along_lanes = last >= 0 && key.second.Stride(last) == 1;
    bool packs = IsContraction(computation_[use.root].opcode) && role(use.root) == Role::kAnchor;
    if (!is_along_lanes || packs) continue;
    evaluations += Evaluations(use, key.second);
  }
  // The loops of an anchor leave no place to transpose in, so its epilogue would gather.
  auto follows_anchor = [&](InstId user) { return costs_[user.index].follows_anchor; };
  bool is_in_epilogue = op.opcode == kTranspose && op.shape.size_bytes() > machine_.cached_bytes &&
                        std::ranges::any_of(users_[id.index], follows_anchor);
  return evaluations > (is_in_epilogue ? 0 : kMaxTransposings * ElementCount(op));
}

// A stencil would convert each element once for every neighbour.
bool StorePolicy::IsWidenedOften(InstId id, const Uses& uses) const {
  const Instruction& op = computation_[id];
  if (op.opcode != kConvert || !is_cpu() || ElementCount(op) <= kMinStencilElements) return false;
  bool is_mask = computation_[op.operands[0]].shape.type == kPred;
  std::map<InstId, double> widenings;
  return std::ranges::any_of(uses | std::views::values, [&](const Use& use) {
    return role(use.root) != Role::kAnchor &&
           (widenings[use.root] += use.share) > (is_mask ? kMaxWidenings / 2 : kMaxWidenings);
  });
}

// A small array whose elements each serve a few neighbouring lanes, as the means of a group norm
// do. Its division would cut the reader's last axis into pieces too short for vectors.
bool StorePolicy::RepeatsInShortRuns(InstId id, const Uses& uses) const {
  const Instruction& op = computation_[id];
  if (op.opcode != kBroadcast || !is_cpu() || op.shape.rank() == 0 ||
      op.shape.dims.back() > machine_.least_lanes ||
      Contains(op.as<DimensionsAttrs>().dimensions, op.shape.rank() - 1) ||
      ElementCount(computation_[op.operands[0]]) == 1) {
    return false;
  }
  return std::ranges::any_of(uses, [&](const auto& entry) {
    const auto& [key, use] = entry;
    return use.index.back().DividedTermCount() > 0 &&
           Evaluations(use, key.second) > kMinRunRepeats * ElementCount(op);
  });
}

// A CPU scatters one update at a time, so what has no window to run along gets no vectors there.
bool StorePolicy::IsTooCostlyToScatter(InstId id, const Uses& uses) const {
  double count = ElementCount(computation_[id]);
  double instructions = costs_[id.index].instructions;
  if (!is_cpu() || count < least_lanes_ || instructions <= kMaxScalarInstructions ||
      count * instructions < 8 * least_lanes_ * kMaxScalarInstructions) {
    return false;
  }
  return std::ranges::any_of(uses, [&](const auto& entry) {
    const auto& [root, offset] = entry.first;
    const Instruction& scatter = computation_[root];
    if (scatter.opcode != kScatter) return false;
    return std::ranges::none_of(scatter.as<ScatterAttrs>().update_window_dims, [&](int64_t d) {
      return offset.Stride(static_cast<int32_t>(d)) != 0 &&
             static_cast<double>(tracker_.SpaceOf(root).extents[d]) >= least_lanes_ / 2;
    });
  });
}

// A small part of an array that is about to be updated in place is read beforehand, unless the
// update waits for its readers anyway. Otherwise the whole array would have to be kept.
bool StorePolicy::ReadsWhatIsUpdated(InstId id, const Uses& uses) const {
  const Instruction& op = computation_[id];
  if (op.opcode != kSlice && op.opcode != kDynamicSlice && op.opcode != kGather) return false;
  auto [first, end] = updates_.equal_range(Owner(computation_, roots_.roles, op.operands[0]));
  auto is_done_in_time = [&](const auto& entry) {
    return std::all_of(
        first, end, [&](const auto& update) { return Precedes(entry.second.root, update.second); });
  };
  if (std::ranges::all_of(uses, is_done_in_time)) return false;
  auto updates_same_part = [&](const auto& entry) {
    const Instruction& update = computation_[entry.second.root];
    return update.opcode == kDynamicUpdateSlice && op.opcode == kDynamicSlice &&
           update.operands[0] == op.operands[0] &&
           computation_[update.operands[1]].shape == op.shape &&
           std::equal(op.operands.begin() + 1, op.operands.end(), update.operands.begin() + 2) &&
           entry.first.second == tracker_.SpaceOf(entry.second.root).offset;
  };
  return 2 * ElementCount(op) <= ElementCount(computation_[op.operands[0]]) &&
         !std::ranges::all_of(uses, updates_same_part);
}

// Whether `later` is soon found to need `earlier`.
bool StorePolicy::Precedes(InstId earlier, InstId later) const {
  std::set<InstId> pending = {later};
  for (int steps = 0; steps < kMaxSearchSteps && !pending.empty(); ++steps) {
    for (InstId operand : computation_[pending.extract(pending.begin()).value()].operands) {
      if (operand == earlier) return true;
      if (operand > earlier) pending.insert(operand);
    }
  }
  return false;
}

// How many elements are computed for `use`.
double StorePolicy::Evaluations(const Use& use, const IndexExpr& offset) const {
  const Space& space = tracker_.SpaceOf(use.root);
  std::vector<bool> depends(space.extents.size(), use.indirect);
  offset.ForEachVariable([&](int32_t axis) {
    if (axis >= 0) depends[axis] = true;
  });
  double distinct = 1;
  double repeats = 1;
  double unrolled = 1;  // Repeats along axes so short that a kernel shares the work.
  for (int64_t axis = 0; axis < std::ssize(depends); ++axis) {
    bool is_short = axis < space.parallel_count && space.extents[axis] <= kMaxSharingAxis;
    (depends[axis] ? distinct
     : is_short    ? unrolled
                   : repeats) *= static_cast<double>(space.extents[axis]);
  }
  if (distinct == 1) return 1;
  return distinct * repeats * (distinct < 2 * least_lanes_ ? unrolled : 1) * use.share;
}

}  // namespace xjitc
