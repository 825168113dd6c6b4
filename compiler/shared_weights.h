// The weights of all the entries of a program: one of each key, in one layout.

#pragma once

#include <map>

#include "passes/fusion/weight_layouts.h"
#include "passes/placement/place_group.h"

namespace xjitc {

class SharedWeights {
 public:
  explicit SharedWeights(const std::vector<PlacedGroup>& entries);

  WeightLayouts& layouts() { return layouts_; }
  // Those of module `module` of the entry with that plan.
  WeightLayouts::Parameters ParametersOf(const Plan& plan, size_t module) const;
  // Once the layouts are chosen.
  std::vector<StoredWeight> Finish() &&;

 private:
  std::vector<StoredWeight> weights_;
  std::map<std::string, int64_t> numbers_;  // By key.
  WeightLayouts layouts_;
};

}  // namespace xjitc
