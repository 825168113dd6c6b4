#include "passes/common/region_edges.h"

#include <algorithm>

namespace xjitc {

RegionEdges::RegionEdges(const Module& module, const std::vector<Region>& regions)
    : module_(module), regions_(module.computations.size()), is_split_(regions_.size()) {
  for (const Region& region : regions) {
    regions_[region.id.index] = region;
    is_split_[region.id.index] = region.parent.valid() && IsSplit({region.parent, region.caller});
  }
}

bool RegionEdges::IsSplit(RegionOp site) const {
  const Instruction& op = (*this)[site];
  return op.opcode == kParameter ? is_split_[site.region.index]
                                 : IsFlatControlFlow(module_, module_[site.region], op);
}

bool RegionEdges::GivesSplit(const Region& region) const {
  return is_split_[region.id.index] && module_[region.id].result_shape().is_tuple();
}

RegionOp RegionEdges::Owner(RegionOp tuple) const {
  if ((*this)[tuple].opcode != kParameter) return tuple;
  const Region& region = regions_[tuple.region.index];
  RegionOp caller = {region.parent, region.caller};
  return (*this)[caller].opcode == kWhile ? caller : tuple;
}

std::vector<RegionOp> RegionEdges::Sources(RegionOp owner, int64_t element) const {
  auto in_tuple = [&](ComputationId region, InstId tuple) {
    return RegionOp{region, module_[region][tuple].operands[element]};
  };
  auto in_root = [&](ComputationId region) { return in_tuple(region, module_[region].root); };
  const Instruction& op = (*this)[owner];
  if (op.opcode == kWhile)
    return {in_tuple(owner.region, op.operands[0]), in_root(op.as<WhileAttrs>().body)};
  if (op.opcode == kConditional) {
    std::vector<RegionOp> sources;
    for (ComputationId branch : op.Callees()) sources.push_back(in_root(branch));
    return sources;
  }
  const Region& region = regions_[owner.region.index];
  const Instruction& caller = module_[region.parent][region.caller];
  std::vector<ComputationId> branches = caller.Callees();
  int64_t branch = std::ranges::find(branches, region.id) - branches.begin();
  return {in_tuple(region.parent, caller.operands[1 + branch])};
}

}  // namespace xjitc
