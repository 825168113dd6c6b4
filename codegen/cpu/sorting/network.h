// The stages of Batcher's bitonic sorting network, on records held in registers.
//
// Number the records through the vectors. A stage is a mask: it pairs record i with record i ^
// mask, and puts the lesser first. Two sorted runs of n merge by the mask 2n - 1, which mirrors one
// run onto the other, and then by n/2, n/4, ..., 1, which each split a run into a lesser and a
// greater half.

#pragma once

#include <vector>

#include "codegen/cpu/sorting/records.h"

namespace xjitc {

using Stages = std::vector<int>;

// All counts are of records, and powers of two. The stages end with runs of `last`.
Stages SplitStages(int run, int last = 1);
Stages MergeStages(int merged_run, int last = 1);
Stages SortStages(int count);

// There are at least two `vectors`.
void ApplyStages(const Stages& stages, std::vector<Record>& vectors);

}  // namespace xjitc
