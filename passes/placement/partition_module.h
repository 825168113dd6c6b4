// Cuts a module whose instructions have places into one module for each place.
//
// Each part is the original program, in its order, without the others' work. A value is sent as
// soon as it is made, and received just before its first use. As all parts follow one order, they
// cannot deadlock. A mirrored loop carries only the state that lives in its place, and the
// unchanging values that it reads, which cross once before it starts.

#pragma once

#include <string>
#include <utility>
#include <vector>

#include "passes/placement/assign_places.h"

namespace xjitc {

struct Part {
  Place place;
  Module module;  // With the name of the original.
};

// The first part is the one at home, which keeps the signature. The others take and give nothing.
// Channels are numbered from `next_channel_id`, which is advanced.
std::vector<Part> PartitionModule(Module& module, const Placement& placement,
                                  int64_t& next_channel_id, std::vector<std::string>& warnings);

}  // namespace xjitc
