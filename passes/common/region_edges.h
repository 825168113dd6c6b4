// How values cross into and out of the regions of a module, one element of a tuple at a time.
//
// A flat `while` or `conditional`, and the parameter of each region that it runs, is *split*: each
// element of its tuple can be followed back alone.

#pragma once

#include <vector>

#include "passes/common/regions.h"

namespace xjitc {

// An instruction, anywhere in a module.
struct RegionOp {
  ComputationId region;
  InstId id;

  auto operator<=>(const RegionOp&) const = default;
};

class RegionEdges {
 public:
  // `regions` are those of `ForEachRegion`.
  RegionEdges(const Module& module, const std::vector<Region>& regions);

  const Instruction& operator[](RegionOp site) const { return module_[site.region][site.id]; }
  bool IsSplit(RegionOp site) const;
  // Whether the elements of its root are those of a split caller.
  bool GivesSplit(const Region& region) const;
  // The loop whose state a split parameter is, or else `tuple` itself.
  RegionOp Owner(RegionOp tuple) const;
  // The values that an element of an owner may take.
  std::vector<RegionOp> Sources(RegionOp owner, int64_t element) const;

 private:
  const Module& module_;
  std::vector<Region> regions_;  // By `ComputationId::index`.
  std::vector<bool> is_split_;   // Likewise: whether the region's caller is.
};

}  // namespace xjitc
