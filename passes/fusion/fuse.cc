#include "passes/fusion/fuse.h"

#include <algorithm>
#include <map>
#include <set>

#include "ir/analysis/index_map.h"
#include "ir/calls/needed_box.h"
#include "ir/definitions/padded_arrays.h"
#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/bodies/make_nest.h"
#include "passes/common/fusions.h"
#include "passes/fusion/merge_kernels.h"
#include "passes/simplify/matchers.h"

namespace xjitc {
namespace {

constexpr size_t kMinReshapesToCheck = 4;

class Fuser {
 public:
  Fuser(Module& module, const Computation& old, const Machine& machine, const Needs& needs,
        std::set<InstId>& apart)
      : module_(module),
        old_(old),
        needs_(needs),
        apart_(apart),
        roots_(ChooseRoots(old, machine, needs, apart)),
        outer_(module, old.name) {}

  Computation Run() {
    for (const std::vector<InstId>& group : MergeKernels(module_, old_, roots_)) {
      if (roots_.is_root[group[0].index]) {
        AddKernel(group);
        continue;
      }
      Tensors operands;
      for (InstId operand : old_[group[0]].operands) operands.push_back(Stored(operand));
      stored_[group[0]] = {outer_.Copy(old_[group[0]], operands)};
    }
    return outer_.Release(Stored(old_.root));
  }

 private:
  // A kernel under construction.
  struct Kernel {
    Builder builder;
    std::set<InstId> roots;
    std::map<InstId, Tensor> values;
    Tensors arguments;

    Tensor Parameter(Tensor argument) {
      arguments.push_back(argument);
      return builder.Parameter(argument.shape(), argument.instruction().name);
    }
  };

  // The outer computation's value for `id`, which is in memory, or an alias or a constant.
  Tensor Stored(InstId id) {
    std::vector<InstId> aliases;
    for (; !stored_.contains(id) && IsAlias(old_[id]); id = old_[id].operands[0]) {
      aliases.push_back(id);
    }
    if (!stored_.contains(id)) stored_[id] = {outer_.Copy(old_[id], {})};
    for (InstId alias : aliases | std::views::reverse) {
      const Instruction& op = old_[alias];
      const Tensors& arrays = stored_[std::exchange(id, alias)];
      stored_[alias] = {op.opcode == kGetTupleElement ? arrays[op.as<TupleIndexAttrs>().index]
                        : op.opcode == kReshape       ? Reshape(arrays[0], op.shape.dims)
                                                      : arrays[0]};
    }
    const Tensors& arrays = stored_[id];
    return old_[id].shape.is_tuple() && roots_.is_root[id.index] ? MakeTuple(outer_, arrays)
                                                                 : arrays[0];
  }

  bool IsInput(const Kernel& kernel, InstId id) const {
    bool is_element = old_[id].opcode == kGetTupleElement && roots_.roles[id.index] == Role::kFree;
    InstId owner = is_element ? old_[id].operands[0] : id;
    return roots_.is_in_memory(owner) && !kernel.roots.contains(owner);
  }

  // How many of the first operands of `id` must be parameters of their own.
  int64_t DirectOperandCount(InstId id) const {
    const Instruction& op = old_[id];
    if (roots_.roles[id.index] != Role::kAlone) return TargetCount(old_, op);
    return std::ssize(op.operands) / (op.opcode == kReduceWindow ? 2 : 1);
  }

  bool IsDirect(InstId id, int64_t operand) const {
    return operand < DirectOperandCount(id) ||
           (roots_.roles[id.index] == Role::kAlone &&
            old_[old_[id].operands[operand]].opcode != kConstant);
  }

  Tensor Count(Kernel& kernel, const IndexExpr& count, bool is_outermost = true) const {
    std::optional<Tensor> sum;
    for (const auto& [atom, coefficient] : count.terms()) {
      Tensor term;
      if (atom->is_variable()) {
        auto [size, bound] = needs_.variables[atom->variable];
        term = kernel.values.at(size);
        // A box clamps its sizes itself.
        if (!is_outermost || count != IndexExpr::Variable(atom->variable, bound + 1))
          term = Min(Max(term, 0), bound);
      } else {
        term = Count(kernel, atom->numerator, false) / atom->divisor;
      }
      if (coefficient != 1) term = term * coefficient;
      sum = sum ? *sum + term : term;
    }
    if (!sum) return Scalar(kernel.builder, kS32, count.constant());
    return count.constant() == 0 ? *sum : *sum + count.constant();
  }

  // `x`, marked with the box that `boxes` has for `id`, if any.
  Tensor InBox(Kernel& kernel, Tensor x, const std::map<InstId, Needs::Box>& boxes,
               InstId id) const {
    auto box = boxes.find(id);
    // A kernel that reads a mask's condition from memory does not have its sizes.
    auto is_at_hand = [&](InstId size) { return kernel.values.contains(size); };
    if (box == boxes.end() || !std::ranges::all_of(needs_.SizesOf(box->second), is_at_hand))
      return x;
    Tensors sizes;
    for (const IndexExpr& count : box->second) sizes.push_back(Count(kernel, count));
    return NeededBox(x, sizes);
  }

  void CopyBody(Kernel& kernel) {
    std::set<InstId> pending = kernel.roots;
    for (InstId root : kernel.roots) {
      auto box = needs_.boxes.find(WrittenValue(old_, root));
      if (box == needs_.boxes.end()) continue;
      for (InstId size : needs_.SizesOf(box->second)) pending.insert(size);
    }
    std::vector<InstId> members;
    while (!pending.empty()) {
      InstId id = members.emplace_back(pending.extract(std::prev(pending.end())).value());
      if (IsInput(kernel, id)) continue;
      for (int64_t i = 0; i < std::ssize(old_[id].operands); ++i) {
        if (!IsDirect(id, i)) pending.insert(old_[id].operands[i]);
      }
    }
    for (InstId id : members | std::views::reverse) {
      const Instruction& op = old_[id];
      if (IsInput(kernel, id)) {
        kernel.values[id] = kernel.Parameter(Stored(id));
        continue;
      }
      Tensors operands;
      for (int64_t i = 0; i < std::ssize(op.operands); ++i) {
        operands.push_back(IsDirect(id, i) ? kernel.Parameter(Stored(op.operands[i]))
                                           : kernel.values[op.operands[i]]);
      }
      if (op.opcode == kSelect) operands[1] = InBox(kernel, operands[1], needs_.masks, id);
      if (op.opcode == kDynamicUpdateSlice && UpdatesInPlace(old_, op)) {
        operands[1] = InBox(kernel, operands[1], needs_.boxes, op.operands[1]);
      }
      kernel.values[id] = op.opcode == kCopy ? operands[0] : kernel.builder.Copy(op, operands);
    }
  }

  bool Escapes(const Kernel& kernel, InstId root) const {
    return roots_.is_needed_outside[root.index] ||
           std::ranges::any_of(roots_.readers[root.index],
                               [&](const Read& read) { return !kernel.roots.contains(read.root); });
  }

  // The choice of roots follows one spelling of each index, and no merging. So now and then the
  // reshapes of a kernel still add up to too much, and the next try must cut it at all of them.
  void CheckIntricacy(const Kernel& kernel, const Computation& body) {
    std::set<InstId> cuts;
    for (const auto& [id, value] : kernel.values) {
      if (old_[id].opcode == kReshape &&
          Squeezed(old_[id].shape.dims) != Squeezed(old_[old_[id].operands[0]].shape.dims)) {
        cuts.insert(old_[id].operands[0]);
      }
    }
    if (cuts.size() < kMinReshapesToCheck || TryToMakeNest(module_, body)) return;
    apart_.merge(cuts);
    apart_.insert(kernel.roots.begin(), kernel.roots.end());
  }

  void AddKernel(const std::vector<InstId>& group) {
    auto anchor =
        std::ranges::find(group, Role::kAnchor, [&](InstId id) { return roots_.roles[id.index]; });
    const Instruction& hero = old_[anchor == group.end() ? group.back() : *anchor];
    Kernel kernel{{module_, hero.name + ".kernel"}, {group.begin(), group.end()}};
    CopyBody(kernel);
    std::vector<InstId> escaping = group;
    std::erase_if(escaping, [&](InstId root) { return !Escapes(kernel, root); });
    if (escaping.empty()) escaping = {group.back()};

    Tensor root = kernel.values[group[0]];
    bool is_nest = roots_.roles[group[0].index] != Role::kAlone;
    if (is_nest && hero.opcode != kScatter) {
      Tensors results;
      for (InstId id : escaping) {
        for (Tensor array : Unpack(kernel.values[id])) {
          results.push_back(
              UpdatesInPlace(old_, old_[id]) ? array : InBox(kernel, array, needs_.boxes, id));
        }
      }
      root = Pack(results);
    }
    FusionKind kind = !is_nest                         ? FusionKind::kCustom
                      : IsContraction(hero.opcode)     ? FusionKind::kOutput
                      : NeedsReductionLoop(old_, hero) ? FusionKind::kInput
                                                       : FusionKind::kLoop;
    Instruction fusion{.opcode = kFusion, .shape = root.shape(), .backend_config = kNoChoices};
    fusion.attrs = FusionAttrs{kind, kernel.builder.Finish(root)};
    if (is_nest) CheckIntricacy(kernel, module_[fusion.as<FusionAttrs>().calls]);
    Builder::Scope scope(outer_);
    scope.DerivedFrom(hero);
    Tensors arrays = Unpack(outer_.Copy(fusion, kernel.arguments));
    auto next = arrays.begin();
    for (InstId id : escaping) {
      stored_[id] = {next, next + std::ssize(old_[id].shape.Leaves())};
      next += std::ssize(stored_[id]);
    }
  }

  Module& module_;
  const Computation& old_;
  const Needs& needs_;
  std::set<InstId>& apart_;
  Roots roots_;
  Builder outer_;
  std::map<InstId, Tensors> stored_;  // A root's arrays, or else the one value.
};

}  // namespace

absl::Status Fuse(Module& module, const PassOptions& options) {
  for (ComputationId id : ControlComputations(module)) {
    RemoveDeadInstructions(module, module[id]);
    Needs needs;
    if (module.frontend_attributes.contains(kPaddedAttribute))
      needs = FindNeeds(module, module[id]);
    if (options.target.is_gpu()) needs = {};  // Its grids run to the bounds.
    std::set<InstId> apart;
    for (bool is_settled = false; !is_settled;) {
      size_t known = apart.size();
      Computation fused = Fuser(module, module[id], options.target.machine(), needs, apart).Run();
      is_settled = apart.size() == known;
      if (is_settled) module[id] = std::move(fused);
    }
    RemoveDeadInstructions(module, module[id]);
  }
  return absl::OkStatus();
}

}  // namespace xjitc
