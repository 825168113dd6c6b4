// How many CPUs this process can keep busy.

#pragma once

#include <cstdint>

namespace xjitc_v2 {

// Those that it may run on, or fewer if it has a quota.
int32_t AvailableCpus();

// The CPUs' worth of time that its control groups allow it, rounded up; 0 if they set no limit.
// `root` is put before every path that is read.
int64_t CpuQuota(const char* root = "");

}  // namespace xjitc_v2
