// Schedules the kernels that work on lines: scans, sorts and Fourier transforms.
//
// - Where whole lines leave the GPU idle, a scan cuts them into segments: one launch totals each,
//   the totals are scanned in the same way, and the last launch starts each from the total before.
// - A block sorts a tile in shared memory. Longer lines are merged through temporaries, with a
//   launch for each distance beyond a tile, or else sorted by radix if that takes fewer launches.
//   For a top-k of few items, merges drop all but the best.

#pragma once

#include "ir/kernel/body.h"
#include "passes/scheduling/gpu/site.h"

namespace xjitc::gpu {

Schedule ScheduleScan(const ScanBody& scan, const Site& site);
Schedule ScheduleSort(const SortBody& sort, const Site& site);
Schedule ScheduleTopK(const TopKBody& top_k, const Site& site);
// For a body that `FitsGpu`.
Grid ScheduleFft(const FftBody& fft, const Site& site);

}  // namespace xjitc::gpu
