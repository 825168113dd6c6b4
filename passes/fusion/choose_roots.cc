#include "passes/fusion/choose_roots.h"

#include <algorithm>
#include <map>
#include <set>

#include "ir/analysis/index_map.h"
#include "passes/bodies/make_nest.h"
#include "passes/bodies/reshape_nest.h"
#include "passes/common/cost_model.h"

namespace xjitc {
namespace {

// Another shape multiplies the numbers of an index by the size of a dimension.
constexpr Intricacy kMostToMerge = {.offset_magnitude = 0x1p38};

// A value that is needed at more places than this, or at one under more guards, is stored, to keep
// the code small.
constexpr size_t kMaxUses = 64;
// Where the parts of a concatenation cannot be cut apart, each element costs all of them.
constexpr size_t kMaxMaskedParts = 4;
constexpr double kMaxTransposings = 2;
constexpr double kMinRunRepeats = 8;
constexpr double kMinStencilElements = 4096;
constexpr double kMaxScalarInstructions = 12;
constexpr int kMaxSearchSteps = 512;

// One position at which the kernel of `root` needs a value, in terms of that kernel's axes.
struct Use {
  InstId root;
  Index index;
  double share = 1;  // Of the kernel's points; less under a `pad` or `concatenate`.
  // Each way to the value through such ops has a condition of its own, under which a nest builds
  // the value anew. These numbers tell the ways apart.
  std::set<int64_t> guards;
  bool indirect = false;  // The position depends on data, and varies with it from point to point.
};
// By root, and offset in the value.
using Uses = std::map<std::pair<InstId, IndexExpr>, Use>;

// The axes of one root's kernel.
struct Space {
  Dims extents;  // The parallel ones first.
  int64_t parallel_count = 0;
  IndexExpr offset;                       // Of what it writes.
  std::optional<IndexExpr> inner_offset;  // Of a `reduce`'s operand.
};

class RootChooser {
 public:
  RootChooser(const Computation& computation, const Machine& machine, const Needs& needs)
      : computation_(computation),
        machine_(machine),
        needs_(needs),
        expands_(FindExpansions(computation)),
        least_lanes_(machine.least_lanes),
        uses_(computation.size()),
        costs_(computation.size()) {
    size_t size = computation.size();
    roots_ = {AssignRoles(computation),
              std::vector<bool>(size),
              std::vector<bool>(size),
              std::vector<int64_t>(size),
              std::vector<std::vector<Read>>(size),
              std::vector<std::vector<Read>>(size)};
    roots_.is_intricate.resize(size);
    roots_.has_stencil.resize(size);
    roots_.math_costs.resize(size);
    users_ = computation.Users();
    // A mask that was stored would be filled up to its bound, and hide its size from its reader.
    for (const auto& [mask, box] : needs.masks) roots_.roles[mask.index] = Role::kFree;
    for (InstId condition : needs.conditions) roots_.roles[condition.index] = Role::kFree;
    for (const Needs::Variable& variable : needs.variables)
      roots_.is_needed_outside[variable.size.index] = true;
    for (InstId id : computation.ids()) {
      costs_[id.index] = EstimateCost(id);
      const Instruction& op = computation[id];
      for (int64_t i = 0; i < TargetCount(computation, op); ++i) {
        updates_.emplace(Owner(computation, roots_.roles, op.operands[i]), id);
      }
    }
  }

  Roots Choose() {
    roots_.is_needed_outside[computation_.root.index] = true;
    for (InstId id{computation_.size() - 1}; id.valid(); --id.index) Visit(id);
    return std::move(roots_);
  }

 private:
  // What one element of a value costs, if nothing that leads to it is stored but what must be.
  struct Cost {
    double instructions = 0;
    // It can be finished in an anchor's kernel, so storing it is free.
    bool follows_anchor = false;
  };

  bool is_cpu() const { return machine_.architecture != Architecture::kNvidia; }
  Role role(InstId id) const { return roots_.roles[id.index]; }
  double LoadCost(InstId id) const {
    return xjitc::LoadCost(machine_, computation_[id].shape.size_bytes());
  }
  double ElementCount(InstId id) const {
    return static_cast<double>(FirstResult(computation_[id]).element_count());
  }

  Cost EstimateCost(InstId id) const {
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
      if (ElementCount(operand) < ElementCount(id)) instructions = std::min(instructions, 1.0);
      cost.instructions += instructions;
      cost.follows_anchor |= own.follows_anchor && !is_shared &&
                             ElementCount(operand) == ElementCount(id) &&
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

  void Visit(InstId id) {
    const Instruction& op = computation_[id];
    Uses uses = std::move(uses_[id.index]);
    if (role(id) == Role::kOutside || role(id) == Role::kAlone) {
      for (InstId operand : op.operands) roots_.is_needed_outside[operand.index] = true;
      roots_.is_root[id.index] = role(id) == Role::kAlone;
      return NoteReads(id, uses);
    }
    if (op.opcode == kConstant) return;
    if (IsAlias(op) && roots_.is_needed_outside[id.index]) {
      roots_.is_needed_outside[op.operands[0].index] = true;
    }
    if (!IsAlias(op) && MustStore(id, uses)) {
      roots_.is_root[id.index] = true;
      NoteReads(id, uses);
      NoteSizes(id);
      return OpenKernel(id);
    }
    Dims reduced = ReducedDims(computation_, op);
    for (const auto& [key, use] : uses) {
      if (IsTooIntricate(computation_, op, use.index, kMostToMerge))
        roots_.is_intricate[use.root.index] = true;
      for (int64_t i = 0; i < Product(reduced); ++i) PassOn(id, use, Delinearize(i, reduced));
    }
  }

  bool HasFullKernel(InstId id, const Uses& uses) const {
    int64_t limit = role(id) == Role::kFree ? 2 * kMaxKernelSize : kMaxKernelSize;
    return std::ranges::any_of(uses, [&](const auto& entry) {
      return roots_.kernel_sizes[entry.second.root.index] >= limit;
    });
  }

  bool MustStore(InstId id, const Uses& uses) const {
    const Instruction& op = computation_[id];
    if (role(id) == Role::kAnchor || roots_.is_needed_outside[id.index]) return true;
    if (op.opcode == kIota) return false;
    if (op.opcode == kBroadcast && computation_[op.operands[0]].opcode == kConstant) return false;
    if (HasFullKernel(id, uses) || ReadsWhatIsUpdated(id, uses)) return true;
    auto is_too_intricate = [&](const auto& entry) {
      return IsTooIntricate(computation_, op, entry.second.index);
    };
    if (std::ranges::any_of(uses, is_too_intricate)) return true;
    if (role(id) == Role::kFree) return IsTransposedOften(id, uses) || RepeatsInShortRuns(id, uses);
    auto is_factor = [&](const auto& entry) {
      return computation_[entry.second.root].opcode == kDot;
    };
    if (expands_[id.index] && std::ranges::all_of(uses, is_factor)) return false;
    if (uses.size() > kMaxUses) return true;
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
      if (in_loop && IsPaddedStencil(id)) return true;
      // Inside another, and through a reshape, its parts could not be cut apart either.
      if (op.opcode == kConcatenate && !use.guards.empty() &&
          std::ranges::any_of(use.index, &IndexExpr::DividedTermCount)) {
        return true;
      }
      // Each load of an indirect use is a gather.
      if (use.indirect && cost.instructions > 2 * LoadCost(id)) return true;
      evaluations += std::max(least_lanes_, Evaluations(use, key.second));
    }
    double repeats = evaluations / std::max(least_lanes_, ElementCount(id));
    if (repeats <= 1.01) return false;
    // A stencil over a padded array would choose among all its parts for each neighbour.
    if (op.opcode == kConcatenate && repeats > 1.5 && ElementCount(id) > kMinStencilElements &&
        uses.size() > 2) {
      return true;
    }
    return cost.follows_anchor || repeats > 8 ||
           (repeats - 1) * cost.instructions > (2 + repeats) * LoadCost(id);
  }

  bool IsPaddedStencil(InstId id) const {
    const Instruction& op = computation_[id];
    if (!is_cpu() || op.opcode != kConvolution || role(id) != Role::kComputed ||
        ElementCount(id) <= kMinStencilElements) {
      return false;
    }
    return std::ranges::any_of(op.as<ConvolutionAttrs>().window, [](const WindowDimension& d) {
      return d.padding_low > 0 || d.padding_high > 0;
    });
  }

  // A mask that compares a position, or a factor that tensor cores take once it is rounded.
  bool IsCheaperThanALaunch(InstId id, const Uses& uses) const {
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
  bool IsTransposedOften(InstId id, const Uses& uses) const {
    const Instruction& op = computation_[id];
    if (op.opcode != kTranspose || !is_cpu() ||
        op.as<DimensionsAttrs>().dimensions.back() == op.shape.rank() - 1 ||
        op.shape.dims.back() < machine_.least_lanes) {
      return false;
    }
    double evaluations = 0;
    for (const auto& [key, use] : uses) {
      const Space& space = spaces_.at(use.root);
      bool is_along_lanes = space.parallel_count > 0 &&
                            key.second.Stride(static_cast<int32_t>(space.parallel_count - 1)) == 1;
      if (!is_along_lanes || IsContraction(computation_[use.root].opcode)) continue;
      evaluations += Evaluations(use, key.second);
    }
    // The loops of an anchor leave no place to transpose in, so its epilogue would gather.
    auto follows_anchor = [&](InstId user) { return costs_[user.index].follows_anchor; };
    bool is_in_epilogue = op.shape.size_bytes() > machine_.cached_bytes &&
                          std::ranges::any_of(users_[id.index], follows_anchor);
    return evaluations > (is_in_epilogue ? 0 : kMaxTransposings * ElementCount(id));
  }

  // A small array whose elements each serve a few neighbouring lanes, as the means of a group norm
  // do. Its division would cut the reader's last axis into pieces too short for vectors.
  bool RepeatsInShortRuns(InstId id, const Uses& uses) const {
    const Instruction& op = computation_[id];
    if (op.opcode != kBroadcast || !is_cpu() || op.shape.rank() == 0 ||
        op.shape.dims.back() > machine_.least_lanes ||
        Contains(op.as<DimensionsAttrs>().dimensions, op.shape.rank() - 1) ||
        ElementCount(op.operands[0]) == 1) {
      return false;
    }
    return std::ranges::any_of(uses, [&](const auto& entry) {
      const auto& [key, use] = entry;
      return use.index.back().DividedTermCount() > 0 &&
             Evaluations(use, key.second) > kMinRunRepeats * ElementCount(id);
    });
  }

  // A CPU scatters one update at a time, so what has no window to run along gets no vectors there.
  bool IsTooCostlyToScatter(InstId id, const Uses& uses) const {
    if (!is_cpu() || ElementCount(id) < 8 * least_lanes_ ||
        costs_[id.index].instructions <= kMaxScalarInstructions) {
      return false;
    }
    return std::ranges::any_of(uses, [&](const auto& entry) {
      const auto& [root, offset] = entry.first;
      const Instruction& scatter = computation_[root];
      if (scatter.opcode != kScatter) return false;
      return std::ranges::none_of(scatter.as<ScatterAttrs>().update_window_dims, [&](int64_t d) {
        return offset.Stride(static_cast<int32_t>(d)) != 0 &&
               static_cast<double>(spaces_.at(root).extents[d]) >= least_lanes_ / 2;
      });
    });
  }

  // A small part of an array that is about to be updated in place is read beforehand, unless the
  // update waits for its readers anyway. Otherwise the whole array would have to be kept.
  bool ReadsWhatIsUpdated(InstId id, const Uses& uses) const {
    const Instruction& op = computation_[id];
    if (op.opcode != kSlice && op.opcode != kDynamicSlice && op.opcode != kGather) return false;
    auto [first, end] = updates_.equal_range(Owner(computation_, roots_.roles, op.operands[0]));
    auto is_done_in_time = [&](const auto& entry) {
      return std::all_of(first, end, [&](const auto& update) {
        return Precedes(entry.second.root, update.second);
      });
    };
    if (std::ranges::all_of(uses, is_done_in_time)) return false;
    auto updates_same_part = [&](const auto& entry) {
      const Instruction& update = computation_[entry.second.root];
      return update.opcode == kDynamicUpdateSlice && op.opcode == kDynamicSlice &&
             update.operands[0] == op.operands[0] &&
             computation_[update.operands[1]].shape == op.shape &&
             std::equal(op.operands.begin() + 1, op.operands.end(), update.operands.begin() + 2) &&
             entry.first.second == spaces_.at(entry.second.root).offset;
    };
    return 2 * ElementCount(id) <= ElementCount(op.operands[0]) &&
           !std::ranges::all_of(uses, updates_same_part);
  }

  // Whether `later` is soon found to need `earlier`.
  bool Precedes(InstId earlier, InstId later) const {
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
  double Evaluations(const Use& use, const IndexExpr& offset) const {
    const Space& space = spaces_.at(use.root);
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

  void NoteReads(InstId id, const Uses& uses) {
    for (const auto& [key, use] : uses) {
      const Space& space = spaces_.at(use.root);
      Read read{id, use.root};
      double points = static_cast<double>(Product(space.extents));
      if (!use.guards.empty() || use.indirect || points != ElementCount(id)) {
        read.kind = Read::Kind::kOther;
      } else if (space.parallel_count < std::ssize(space.extents)) {
        if (key.second == space.inner_offset) read.kind = Read::Kind::kInner;
      } else if (key.second == space.offset) {
        read.kind = Read::Kind::kAligned;
      } else if (key.second.Range() == space.offset.Range()) {
        read.kind = Read::Kind::kPermuted;
      }
      std::vector<Read>& readers = roots_.readers[id.index];
      if (!readers.empty() && readers.back().root == use.root) {  // At a second position.
        readers.back().kind = roots_.reads[use.root.index].back().kind = Read::Kind::kOther;
        continue;
      }
      readers.push_back(read);
      roots_.reads[use.root.index].push_back(read);
    }
  }

  void NoteSizes(InstId root) {
    auto box = needs_.boxes.find(WrittenValue(computation_, root));
    if (box == needs_.boxes.end()) return;
    for (InstId size : needs_.SizesOf(box->second)) AddUse(size, {root});
  }

  void OpenKernel(InstId id) {
    const Instruction& op = computation_[id];
    const Dims& dims = WrittenShape(computation_, id).dims;
    Dims reduced_dims = ReducedDims(computation_, op);
    bool loops = NeedsReductionLoop(computation_, op);
    Space& space = spaces_[id] = {loops ? Join(dims, reduced_dims) : dims, std::ssize(dims)};
    Use use{id};
    Index reduced;
    for (int32_t axis = 0; axis < std::ssize(space.extents); ++axis) {
      (axis < space.parallel_count ? use.index : reduced)
          .push_back(IndexExpr::Variable(axis, space.extents[axis]));
    }
    space.offset = Linearize(use.index, dims);
    if (UpdatesInPlace(computation_, op)) return OpenUpdate(id, use);
    if (loops && op.opcode == kReduce) {
      space.inner_offset =
          Linearize(Locate(id, 0, use, reduced).index, computation_[op.operands[0]].shape.dims);
    }
    if (loops) return PassOn(id, use, reduced);
    for (int64_t i = 0; i < Product(reduced_dims); ++i)
      PassOn(id, use, Delinearize(i, reduced_dims));
  }

  void OpenUpdate(InstId id, const Use& use) {
    const Instruction& op = computation_[id];
    int64_t targets = TargetCount(computation_, op);
    for (int64_t i = 0; i < targets; ++i) {
      roots_.is_needed_outside[op.operands[i].index] = true;
      AddUse(op.operands[op.opcode == kScatter ? targets + 1 + i : 1], use);
    }
    for (InstId operand : op.operands) {
      if (computation_[operand].shape.rank() == 0) AddUse(operand, {id});
    }
    UpdateTarget(computation_, op, use.index, [&](int operand, const Index& index, int64_t) {
      AddUse(op.operands[operand], {id, index});
      return IndexExpr();
    });
  }

  // Where `user` needs `operand`, given one use of `user`.
  Use Locate(InstId user, int operand, const Use& use, const Index& reduced) {
    const Instruction& op = computation_[user];
    Use located = use;
    auto read_start = [&](int start, const Index& index, int64_t max) {
      Use of_start = use;
      of_start.index = index;
      AddUse(op.operands[start], of_start);
      located.indirect |= !std::ranges::all_of(index, &IndexExpr::is_constant);
      auto id = static_cast<int32_t>(starts_.size());
      id = starts_.try_emplace({op.operands[start], index, max}, id).first->second;
      return IndexExpr::Variable(~id, max + 1);
    };
    Access access = OperandAccess(computation_, op, operand, use.index, reduced, read_start);
    located.index = std::move(access.index);
    bool adds_guard = false;
    for (const Bound& bound : access.bounds) {
      Interval range = bound.value.Range();
      if (range.max < 0 || range.min > bound.max) located.share = 0;
      adds_guard |= !range.Within(0, bound.max);
    }
    if (adds_guard) {
      located.guards.clear();
      size_t ways = std::max<size_t>(use.guards.size(), 1);
      while (located.guards.size() < ways) located.guards.insert(guard_count_++);
    }
    if (!located.guards.empty() && !IsReduction(op.opcode)) {
      located.share *= std::min(1.0, ElementCount(op.operands[operand]) / ElementCount(user));
    }
    return located;
  }

  void PassOn(InstId user, const Use& use, const Index& reduced) {
    const Instruction& op = computation_[user];
    ++roots_.kernel_sizes[use.root.index];
    if (IsPaddedStencil(user)) roots_.has_stencil[use.root.index] = true;
    if (IsElementwise(op.opcode) && is_cpu())
      roots_.math_costs[use.root.index] += OpCost(op.opcode, op.shape.type) - 1;
    // The other operands are starts, which `Locate` passes on.
    size_t count = op.opcode == kGather || op.opcode == kDynamicSlice ? 1
                   : op.opcode == kDynamicUpdateSlice                 ? 2
                                                                      : op.operands.size();
    for (size_t i = 0; i < count; ++i) {
      AddUse(op.operands[i], Locate(user, static_cast<int>(i), use, reduced));
    }
    for (size_t i = count; i < op.operands.size(); ++i) {
      if (computation_[op.operands[i]].shape.rank() == 0) AddUse(op.operands[i], {use.root});
    }
  }

  void AddUse(InstId id, const Use& use) {
    IndexExpr offset = Linearize(use.index, FirstResult(computation_[id]).dims);
    Use& known = uses_[id.index].try_emplace({use.root, std::move(offset)}, use).first->second;
    known.share = std::max(known.share, use.share);
    known.guards.insert(use.guards.begin(), use.guards.end());
  }

  const Computation& computation_;
  const Machine& machine_;
  const Needs& needs_;
  std::vector<bool> expands_;
  double least_lanes_;
  Roots roots_;
  std::vector<std::vector<InstId>> users_;
  std::vector<Uses> uses_;
  std::vector<Cost> costs_;
  std::map<InstId, Space> spaces_;
  std::multimap<InstId, InstId> updates_;  // Each array that is updated in place, and by what.
  std::map<std::tuple<InstId, Index, int64_t>, int32_t> starts_;  // Numbers them, as variables.
  int64_t guard_count_ = 0;
};

}  // namespace

Roots ChooseRoots(const Computation& computation, const Machine& machine, const Needs& needs) {
  return RootChooser(computation, machine, needs).Choose();
}

InstId WrittenValue(const Computation& computation, InstId root) {
  const Instruction& op = computation[root];
  if (!UpdatesInPlace(computation, op)) return root;
  return op.opcode == kScatter ? op.operands.back() : op.operands[1];
}

const Shape& WrittenShape(const Computation& computation, InstId root) {
  return FirstResult(computation[WrittenValue(computation, root)]);
}

}  // namespace xjitc
