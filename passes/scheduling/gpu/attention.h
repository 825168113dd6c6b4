// Schedules a chain as attention, if it has that form: see `AttentionGrid`.
//
// The form is one of data alone. Any masks, biases and functions may stand between the products,
// and several rows of queries may share their keys. A gradient has the same form, with a second
// product of scores.

#pragma once

#include "ir/kernel/body.h"
#include "ir/kernel/gpu/schedule.h"
#include "passes/scheduling/gpu/site.h"

namespace xjitc::gpu {

std::optional<Grid> ScheduleAttention(const ChainBody& chain, const Site& site);

}  // namespace xjitc::gpu
