// Chooses how a CPU scans lines, and how it transforms them.

#pragma once

#include "ir/kernel/body.h"
#include "ir/kernel/cpu/schedule.h"
#include "passes/scheduling/cpu/tasks.h"

namespace xjitc {

ScanSchedule ScheduleScan(const ScanBody& scan, const CpuSite& site);
FftSchedule ScheduleFft(const FftBody& fft, const CpuSite& site);

}  // namespace xjitc
