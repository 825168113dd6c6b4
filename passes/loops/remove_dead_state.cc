#include "passes/loops/remove_dead_state.h"

#include "ir/rewrite/dead_code.h"
#include "passes/common/region_copier.h"

namespace xjitc {
namespace {

// Which instructions must run, and which elements of the split tuples are needed.
class Liveness {
 public:
  Liveness(const Module& module, const std::vector<Region>& regions)
      : module_(module), edges_(module, regions), uses_(module.computations.size()) {
    for (const Region& region : regions) {
      for (InstId id : module[region.id].ids()) {
        bool is_split = edges_.IsSplit({region.id, id});
        size_t count = is_split ? module[region.id][id].shape.elements.size() : 0;
        uses_[region.id.index].push_back({false, is_split, std::vector<bool>(count)});
      }
    }
    Need(module.entry_id, module.entry().root);
    for (const Region& region : regions) {
      for (InstId id : module[region.id].ids()) {
        const Instruction& op = module[region.id][id];
        if (op.opcode == kParameter || HasEffect(module, op)) Mark({region.id, id, kRuns});
      }
    }
    while (!pending_.empty()) {
      Item item = pending_.back();
      pending_.pop_back();
      item.element == kRuns ? TraceOp(item.region, item.id) : TraceElement(item);
    }
  }

  struct Use {
    bool runs = false;
    bool is_split = false;
    std::vector<bool> elements;
  };
  const Use& use(ComputationId region, InstId id) const { return uses_[region.index][id.index]; }
  const RegionEdges& edges() const { return edges_; }

 private:
  static constexpr int64_t kRuns = -1;
  struct Item {
    ComputationId region;
    InstId id;
    int64_t element;  // Or `kRuns`.
  };

  void Mark(Item item) {
    Use& use = uses_[item.region.index][item.id.index];
    if (item.element == kRuns ? use.runs : use.elements[item.element]) return;
    if (item.element == kRuns) use.runs = true;
    if (item.element != kRuns) use.elements[item.element] = true;
    pending_.push_back(item);
  }

  // The whole value.
  void Need(ComputationId region, InstId id) {
    for (int64_t i = kRuns; i < std::ssize(use(region, id).elements); ++i) Mark({region, id, i});
  }

  void TraceOp(ComputationId region, InstId id) {
    const Instruction& op = module_[region][id];
    if (op.opcode == kParameter) return;
    if (use(region, id).is_split) {
      if (op.opcode == kConditional) return Need(region, op.operands[0]);
      ComputationId condition = op.as<WhileAttrs>().condition;
      Need(condition, module_[condition].root);
    } else if (op.opcode == kGetTupleElement && use(region, op.operands[0]).is_split) {
      Mark({region, op.operands[0], op.as<TupleIndexAttrs>().index});
    } else {
      for (InstId operand : op.operands) Need(region, operand);
      if (!IsControlFlow(op)) return;
      for (ComputationId callee : op.Callees()) Need(callee, module_[callee].root);
    }
  }

  void TraceElement(Item item) {
    Mark({item.region, item.id, kRuns});
    RegionOp owner = edges_.Owner({item.region, item.id});
    if (owner.region != item.region) return Mark({owner.region, owner.id, item.element});
    for (RegionOp source : edges_.Sources(owner, item.element)) Need(source.region, source.id);
  }

  const Module& module_;
  RegionEdges edges_;
  std::vector<std::vector<Use>> uses_;  // By `ComputationId::index`, then by `InstId::index`.
  std::vector<Item> pending_;
};

// Copies one region without what is dead.
class Pruner : public RegionCopier {
 public:
  Pruner(Module& module, const Liveness& liveness, const Region& region)
      : RegionCopier(module, liveness.edges(), region), liveness_(liveness) {}

 private:
  bool Keeps(InstId id) const override { return liveness_.use(site(id).region, id).runs; }
  bool KeepsElement(RegionOp owner, int64_t element) const override {
    return liveness_.use(owner.region, owner.id).elements[element];
  }

  const Liveness& liveness_;
};

}  // namespace

absl::Status RemoveDeadState(Module& module, const PassOptions& /*options*/) {
  std::vector<Region> regions = ForEachRegion(module, [](const Region&) {});
  if (regions.size() == 1) return absl::OkStatus();
  Liveness liveness(module, regions);
  std::vector<std::pair<ComputationId, Computation>> pruned;
  for (const Region& region : regions) {
    if (region.parent.valid() && !liveness.use(region.parent, region.caller).runs) continue;
    pruned.emplace_back(region.id, Pruner(module, liveness, region).Run());
  }
  for (auto& [id, computation] : pruned) module[id] = std::move(computation);
  return absl::OkStatus();
}

}  // namespace xjitc
