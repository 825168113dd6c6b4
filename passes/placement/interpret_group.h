// Runs a placed group on the reference interpreter, with every instance of every module.

#pragma once

#include <functional>
#include <vector>

#include "passes/placement/place_group.h"

namespace xjitc {

// Serves a callback: gives arrays of the shapes in `callback.results`.
using CallbackServer = std::function<absl::StatusOr<std::vector<Literal>>(
    const PlannedCallback& callback, const std::vector<Literal>& operands)>;

// Arguments and results are those of `placed.plan`.
absl::StatusOr<std::vector<Literal>> InterpretGroup(const PlacedGroup& placed,
                                                    const std::vector<Literal>& arguments,
                                                    const CallbackServer& serve = nullptr);

}  // namespace xjitc
