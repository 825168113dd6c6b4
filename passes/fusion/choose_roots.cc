#include "passes/fusion/choose_roots.h"

#include <algorithm>

#include "passes/bodies/make_nest.h"
#include "passes/fusion/store_policy.h"

namespace xjitc {
namespace {

// Another shape multiplies the numbers of an index by the size of a dimension.
constexpr Intricacy kMostToMerge = {.offset_magnitude = 0x1p38};

Roots BeforeAnyChoice(const Computation& computation, const Needs& needs) {
  size_t size = computation.size();
  Roots roots = {AssignRoles(computation),
                 std::vector<bool>(size),
                 std::vector<bool>(size),
                 std::vector<int64_t>(size),
                 std::vector<std::vector<Read>>(size),
                 std::vector<std::vector<Read>>(size)};
  roots.is_intricate.resize(size);
  roots.has_parts.resize(size);
  // A mask that was stored would be filled up to its bound, and hide its size from its reader.
  for (const auto& [mask, box] : needs.masks) roots.roles[mask.index] = Role::kFree;
  for (InstId condition : needs.conditions) roots.roles[condition.index] = Role::kFree;
  for (const Needs::Variable& variable : needs.variables)
    roots.is_needed_outside[variable.size.index] = true;
  return roots;
}

class RootChooser {
 public:
  RootChooser(const Computation& computation, const Machine& machine, const Needs& needs)
      : computation_(computation),
        needs_(needs),
        roots_(BeforeAnyChoice(computation, needs)),
        tracker_(computation),
        policy_(computation, machine, roots_, tracker_) {}

  Roots Choose(const std::set<InstId>& apart) {
    for (InstId id : apart)
      roots_.is_needed_outside[id.index] = roots_.is_intricate[id.index] = true;
    roots_.is_needed_outside[computation_.root.index] = true;
    for (InstId id{computation_.size() - 1}; id.valid(); --id.index) Visit(id);
    return std::move(roots_);
  }

 private:
  Role role(InstId id) const { return roots_.roles[id.index]; }

  void Visit(InstId id) {
    const Instruction& op = computation_[id];
    Uses uses = tracker_.Take(id);
    if (role(id) == Role::kOutside || role(id) == Role::kAlone) {
      for (InstId operand : op.operands) roots_.is_needed_outside[operand.index] = true;
      roots_.is_root[id.index] = role(id) == Role::kAlone;
      return NoteReads(id, uses);
    }
    if (op.opcode == kConstant) return;
    if (IsAlias(op) && roots_.is_needed_outside[id.index]) {
      roots_.is_needed_outside[op.operands[0].index] = true;
    }
    if (!IsAlias(op) && policy_.MustStore(id, uses)) {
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

  void NoteReads(InstId id, const Uses& uses) {
    for (const auto& [key, use] : uses) {
      const Space& space = tracker_.SpaceOf(use.root);
      Read read{id, use.root};
      double points = static_cast<double>(Product(space.extents));
      if (!use.guards.empty() || use.indirect || points != ElementCount(computation_[id])) {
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
    for (InstId size : needs_.SizesOf(box->second)) tracker_.Add(size, {root});
  }

  void OpenKernel(InstId id) {
    const Instruction& op = computation_[id];
    const Dims& dims = WrittenShape(computation_, id).dims;
    Dims reduced_dims = ReducedDims(computation_, op);
    bool loops = NeedsReductionLoop(computation_, op);
    Space& space = tracker_.Open(id, {loops ? Join(dims, reduced_dims) : dims, std::ssize(dims)});
    Use use{id};
    Index reduced;
    for (int32_t axis = 0; axis < std::ssize(space.extents); ++axis) {
      (axis < space.parallel_count ? use.index : reduced)
          .push_back(IndexExpr::Variable(axis, space.extents[axis]));
    }
    space.offset = Linearize(use.index, dims);
    if (UpdatesInPlace(computation_, op)) return OpenUpdate(id, use);
    if (loops && op.opcode == kReduce) {
      space.inner_offset = Linearize(tracker_.Locate(id, 0, use, reduced).index,
                                     computation_[op.operands[0]].shape.dims);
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
      tracker_.Add(op.operands[op.opcode == kScatter ? targets + 1 + i : 1], use);
    }
    for (InstId operand : op.operands) {
      if (computation_[operand].shape.rank() == 0) tracker_.Add(operand, {id});
    }
    UpdateTarget(computation_, op, use.index, [&](int operand, const Index& index, int64_t) {
      tracker_.Add(op.operands[operand], {id, index});
      return IndexExpr();
    });
  }

  void PassOn(InstId user, const Use& use, const Index& reduced) {
    ++roots_.kernel_sizes[use.root.index];
    if (policy_.HasCostlyParts(user)) roots_.has_parts[use.root.index] = true;
    tracker_.PassOn(user, use, reduced);
  }

  const Computation& computation_;
  const Needs& needs_;
  Roots roots_;
  UseTracker tracker_;
  StorePolicy policy_;
};

}  // namespace

Roots ChooseRoots(const Computation& computation, const Machine& machine, const Needs& needs,
                  const std::set<InstId>& apart) {
  return RootChooser(computation, machine, needs).Choose(apart);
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
