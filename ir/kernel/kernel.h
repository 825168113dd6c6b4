// A kernel: what is computed, and all that is decided about how. The back ends only write it down.

#pragma once

#include <string>
#include <variant>

#include "ir/kernel/body.h"
#include "ir/kernel/cpu/schedule.h"
#include "ir/kernel/gpu/schedule.h"

namespace xjitc {

struct Kernel {
  Body body;
  std::variant<CpuSchedule, gpu::Schedule> schedule;
};

}  // namespace xjitc
