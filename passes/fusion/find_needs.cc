#include "passes/fusion/find_needs.h"

#include <algorithm>

#include "ir/analysis/index_map.h"
#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/ops.h"
#include "passes/fusion/roles.h"

namespace xjitc {
namespace {

using Box = Needs::Box;

// Two needs that differ by no more than this count as the larger.
constexpr int64_t kMaxSlack = 16;
constexpr int kMaxViews = 8;

Index VariablesOf(const Dims& dims, int32_t first = 0) {
  Index index;
  for (int64_t size : dims) index.push_back(IndexExpr::Variable(first++, size));
  return index;
}

void MoveScalarsFirst(const Module& module, Computation& computation) {
  std::vector<bool> is_early(computation.size());
  std::vector<InstId> order;
  for (InstId id : computation.ids()) {
    const Instruction& op = computation[id];
    is_early[id.index] =
        op.opcode == kParameter ||
        (op.shape.is_array() && op.shape.element_count() == 1 && op.control_predecessors.empty() &&
         !HasEffect(module, op) &&
         std::ranges::all_of(op.operands, [&](InstId x) -> bool { return is_early[x.index]; }));
    order.push_back(id);
  }
  std::ranges::stable_partition(order, [&](InstId id) -> bool { return is_early[id.index]; });
  computation.Reorder(order);
}

// The most that `index` can be while each variable i stays below `box[i]`.
IndexExpr Last(const IndexExpr& index, const Box& box) {
  IndexExpr last = index.constant();
  for (const auto& [atom, coefficient] : index.terms()) {
    if (coefficient < 0) continue;
    bool is_boxed = atom->variable >= 0 && atom->variable < std::ssize(box);
    IndexExpr most = !atom->is_variable() ? Last(atom->numerator, box) / atom->divisor
                     : is_boxed           ? box[atom->variable] - 1
                                          : atom->range.max;
    last = last + most * coefficient;
  }
  // A remainder is far smaller than that.
  return last.Range().max <= index.Range().max ? last : index.Range().max;
}

IndexExpr Larger(const IndexExpr& a, const IndexExpr& b, int64_t whole) {
  Interval difference = (a - b).Range();
  IndexExpr larger = -difference.min <= difference.max ? a + std::max<int64_t>(-difference.min, 0)
                                                       : b + std::max<int64_t>(difference.max, 0);
  return std::min(-difference.min, difference.max) <= kMaxSlack ? larger : whole;
}

class NeedFinder {
 public:
  explicit NeedFinder(Computation& computation)
      : computation_(computation), roles_(AssignRoles(computation)), boxes_(computation.size()) {}

  Needs Find() {
    NeedWhole(computation_.root);
    for (InstId id{computation_.size() - 1}; id.valid(); --id.index) Visit(id);
    return std::move(needs_);
  }

 private:
  const Dims& DimsOf(InstId id) const {
    const Instruction& op = computation_[id];
    return IsReduction(op.opcode) ? FirstResult(op).dims : op.shape.dims;
  }
  Box Whole(InstId id) const { return {DimsOf(id).begin(), DimsOf(id).end()}; }
  void NeedWhole(InstId id) { boxes_[id.index] = Whole(id); }

  void Need(InstId id, const Index& index, const Box& of_user) {
    std::optional<Box>& box = boxes_[id.index];
    Box own;
    for (size_t d = 0; d < index.size(); ++d) {
      own.push_back(Last(index[d], of_user) + 1);
      if (box) own[d] = Larger(own[d], (*box)[d], DimsOf(id)[d]);
      if (own[d].Range().min >= DimsOf(id)[d]) own[d] = DimsOf(id)[d];
    }
    box = std::move(own);
  }

  void Visit(InstId id) {
    Instruction& op = computation_[id];
    // Nothing needs the condition of a mask that became a copy.
    if (!boxes_[id.index] && roles_[id.index] != Role::kOutside) return;
    if (roles_[id.index] == Role::kOutside || roles_[id.index] == Role::kAlone ||
        op.opcode == kScatter) {
      for (InstId operand : op.operands) NeedWhole(operand);
      return;
    }
    Box box = *boxes_[id.index];
    for (size_t d = 0; d < box.size(); ++d) {
      auto is_later = [&](InstId size) { return size >= id; };
      if (std::ranges::any_of(needs_.SizesOf({box[d]}), is_later) || box[d].Magnitude() > INT32_MAX)
        box[d] = DimsOf(id)[d];
    }
    Box taken = op.opcode == kSelect ? ApplyMask(id, box) : box;
    if (op.opcode == kCopy) box = taken;
    if (!needs_.SizesOf(box).empty()) needs_.boxes[id] = box;
    Index index = VariablesOf(DimsOf(id));
    if (op.opcode == kGetTupleElement) {
      InstId tuple = op.operands[0];
      return IsReduction(computation_[tuple].opcode) ? Need(tuple, index, box) : NeedWhole(tuple);
    }
    Index reduced = VariablesOf(ReducedDims(computation_, op), static_cast<int32_t>(index.size()));
    int32_t start_count = 0;
    auto read_start = [&](int operand, const Index& at, int64_t max) {
      Need(op.operands[operand], at, box);
      return IndexExpr::Variable(--start_count, max + 1);
    };
    for (int i = 0; i < std::ssize(op.operands); ++i) {
      if (op.opcode == kGather && i == 1) continue;
      Access access = OperandAccess(computation_, op, i, index, reduced, read_start);
      Need(op.operands[i], access.index, op.opcode == kSelect && i == 1 ? taken : box);
    }
  }

  // What the `select` takes of its second operand, if `box` of it is needed.
  Box ApplyMask(InstId id, Box box) {
    Instruction& select = computation_[id];
    Box mask = Whole(id);
    if (computation_[select.operands[0]].shape.dims == DimsOf(id)) {
      ReadCondition(select.operands[0], VariablesOf(DimsOf(id)), DimsOf(id), mask);
    }
    for (size_t d = 0; d < box.size(); ++d) {
      bool is_tighter = !mask[d].is_constant() && (box[d] - mask[d]).Range().max > 0;
      if (is_tighter && (box[d] == DimsOf(id)[d] || (box[d] - mask[d]).Range().min >= 0))
        box[d] = mask[d];
    }
    if (IsUninitialized(computation_[Behind(select.operands[2], VariablesOf(DimsOf(id))).first])) {
      select.opcode = kCopy;
      select.operands = {select.operands[1]};
    } else if (mask != Whole(id)) {
      needs_.masks[id] = mask;
    }
    return box;
  }

  // The element that views show at `index`.
  std::pair<InstId, Index> Behind(InstId id, Index index) const {
    auto no_start = [](int, const Index&, int64_t) { return IndexExpr(); };
    for (int i = 0; i < kMaxViews && IsView(computation_[id].opcode) && !index.empty(); ++i) {
      index = OperandAccess(computation_, computation_[id], 0, index, {}, no_start).index;
      id = computation_[id].operands[0];
    }
    return {id, std::move(index)};
  }

  // Narrows `mask`, a box of an array of `dims`, to where `condition` can hold.
  void ReadCondition(InstId condition, const Index& at, const Dims& dims, Box& mask,
                     int depth = 0) {
    auto [id, index] = Behind(condition, at);
    const Instruction& op = computation_[id];
    if (op.opcode == kAnd && depth < 3) {
      for (InstId part : op.operands) ReadCondition(part, index, dims, mask, depth + 1);
    }
    if (op.opcode != kCompare || op.as<CompareAttrs>().direction != Direction::kLt) return;
    auto [iota, position] = Behind(op.operands[0], index);
    InstId size = Behind(op.operands[1], index).first;
    if (computation_[iota].opcode != kIota || computation_[size].opcode == kConstant ||
        computation_[size].shape != Shape::Array(kS32)) {
      return;
    }
    Index variables = VariablesOf(dims);
    size_t d =
        std::ranges::find(variables, position[computation_[iota].as<IotaAttrs>().iota_dimension]) -
        variables.begin();
    if (d == dims.size() || dims[d] == 1 || dims[d] > INT32_MAX) return;
    auto [entry, is_new] = numbers_.try_emplace({size, dims[d]}, needs_.variables.size());
    if (is_new) needs_.variables.push_back({size, dims[d]});
    mask[d] = IndexExpr::Variable(entry->second, dims[d] + 1);
    needs_.conditions.push_back(id);
  }

  Computation& computation_;
  std::vector<Role> roles_;
  std::vector<std::optional<Box>> boxes_;                  // Nothing until something needs it.
  std::map<std::pair<InstId, int64_t>, int32_t> numbers_;  // Of the variables.
  Needs needs_;
};

}  // namespace

std::vector<InstId> Needs::SizesOf(const Box& box) const {
  std::vector<InstId> sizes;
  for (const IndexExpr& count : box) {
    count.ForEachVariable([&](int32_t id) { sizes.push_back(variables[id].size); });
  }
  return sizes;
}

Needs FindNeeds(const Module& module, Computation& computation) {
  MoveScalarsFirst(module, computation);
  return NeedFinder(computation).Find();
}

}  // namespace xjitc
