// Chooses the kind of grid that runs a body on a GPU.

#pragma once

#include "ir/kernel/body.h"
#include "passes/scheduling/gpu/site.h"

namespace xjitc::gpu {

Schedule ScheduleInThread(const Nest& nest);

// `tiles` is for a chain.
Schedule ScheduleBody(const Body& body, int64_t tiles, const Site& site);

}  // namespace xjitc::gpu
