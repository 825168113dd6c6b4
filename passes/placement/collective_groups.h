// Which instances of a module take part together in a collective.
//
// HLO numbers the members in four ways. Without a channel id they are replicas, and each partition
// has groups of its own. With one, `all-to-all`, `collective-permute` and `collective-broadcast`
// list partitions, within each replica; the other collectives list replicas and take all their
// partitions, or with `use_global_device_ids` list instances.

#pragma once

#include <vector>

#include "ir/hlo/module.h"

namespace xjitc {

// The groups as instance numbers; of a `collective-permute`, the pairs of source and target. Fails
// unless they suit the module's instances and the op's shapes.
absl::StatusOr<std::vector<Dims>> CollectiveGroups(const Module& module,
                                                   const Computation& computation,
                                                   const Instruction& collective);

// Whether the groups of all the module's collectives are valid.
absl::Status CheckCollectives(const Module& module);

// What a collective gives once it is done.
const Shape& CollectiveResult(const Instruction& collective);

}  // namespace xjitc
