// Finds the two ends of each channel of a group, and the loops and conditionals that channels tie
// together. Expects paired transfers, and calls to be inlined in the modules that have any.

#pragma once

#include <vector>

#include "ir/hlo/module.h"

namespace xjitc {

// The frontend attribute that the mirrors of one loop or conditional share.
inline constexpr char kMirrorAttribute[] = "xjitc.mirror";

// An instruction of a group.
struct Site {
  int64_t module = 0;
  ComputationId computation;
  InstId id;

  const Instruction& In(const ModuleGroup& group) const {
    return group.modules[module][computation][id];
  }
  auto operator<=>(const Site&) const = default;
};

struct Channel {
  int64_t id = 0;
  // Each has the loops and conditionals around it, outermost first, and then the op that moves the
  // data. The two are equally long, and the ops at each depth are companions.
  std::vector<Site> send;
  std::vector<Site> recv;
};

// By ascending id. Fails unless each has one send and one recv, which match.
absl::StatusOr<std::vector<Channel>> FindChannels(const ModuleGroup& group);

// The sets of loops or conditionals that run in step. Fails if one has two of the same module.
absl::StatusOr<std::vector<std::vector<Site>>> FindCompanions(const ModuleGroup& group,
                                                              const std::vector<Channel>& channels);

// Above the id of every transfer.
int64_t FirstFreeChannelId(const ModuleGroup& group);

}  // namespace xjitc
