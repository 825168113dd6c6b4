#include "passes/scheduling/cpu/schedule_lines.h"

#include <algorithm>
#include <cmath>

#include "ir/kernel/butterfly.h"

namespace xjitc {
namespace {

constexpr int64_t kMinBlock = 64;        // In additions, one after the other.
constexpr int64_t kMaxTileBytes = 2048;  // Of the lines that advance together.
constexpr int64_t kAliasingBytes = 512;
constexpr double kCyclesPerElement = 0.4;

// Blocks of about the square root of the length keep the error of a sum to that root too.
int64_t BlockOf(const ScanBody& scan, int step) {
  int64_t block =
      step * std::max<int64_t>(kMinBlock, std::llround(std::sqrt(scan.lines.length / step)));
  return scan.opcode == kAdd && IsFloat(scan.arrays[0].type) && scan.lines.length > block ? block
                                                                                          : 0;
}

}  // namespace

ScanSchedule ScheduleScan(const ScanBody& scan, const CpuSite& site) {
  using enum ScanSchedule::Method;
  const Lines& lines = scan.lines;
  int element_bytes = 1;
  for (const Input& array : scan.arrays)
    element_bytes = std::max(element_bytes, ByteWidth(array.type));
  int64_t across = lines.stride == 1 ? lines.length : lines.stride;
  auto lanes = static_cast<int>(
      std::min<int64_t>(site.target.vector_bytes / element_bytes, CeilPowerOfTwo(across)));
  double cycles = kCyclesPerElement * static_cast<double>(lines.length);
  int64_t budget = site.TaskBudget(cycles * static_cast<double>(lines.count));

  if (lines.stride > 1) {
    int64_t slabs = lines.count / lines.stride;
    int64_t widest = kMaxTileBytes / element_bytes;
    int64_t share = std::clamp(lines.stride / CeilDiv(budget, slabs), widest / 8, widest);
    int64_t tile = std::min(RoundUp(share, lanes), lines.stride);
    return {kColumns, lanes, tile, BlockOf(scan, 1),
            site.SpreadEach(slabs * CeilDiv(lines.stride, tile),
                            kCyclesPerElement * static_cast<double>(tile * lines.length))};
  }
  if (scan.opcode && budget / lines.count > 2) {
    int64_t size = RoundUp(CeilDiv(lines.length, budget / lines.count), lanes);
    int64_t segments = lines.count * CeilDiv(lines.length, size);
    return {kSegments, lanes, size, BlockOf(scan, lanes), {segments, segments}};
  }
  return {kRows, lanes, 0, BlockOf(scan, lanes), site.SpreadEach(lines.count, cycles)};
}

FftSchedule ScheduleFft(const FftBody& fft, const CpuSite& site) {
  const CpuTarget& target = site.target;
  int part_bytes = ByteWidth(fft.part_type);
  int64_t across = fft.inner == 1 ? fft.outer : fft.inner;  // The lines that lie side by side.
  int64_t lanes = std::min<int64_t>(target.vector_bytes / part_bytes,
                                    std::max<int64_t>(2, FloorPowerOfTwo(across)));
  // Points that lie so far apart share a few sets of the cache, and a line would be gone before the
  // next group came for the rest of it. Two registers take more of it, in smaller butterflies.
  bool is_doubled = fft.inner * part_bytes % kAliasingBytes == 0 &&
                    target.vector_bytes < kCacheLineBytes && fft.input == FftBody::Form::kSplit;
  if (is_doubled) lanes *= 2;
  int64_t groups = CeilDiv(across, lanes) * (fft.outer * fft.inner / across);
  auto points = static_cast<double>(fft.points());
  double cycles = static_cast<double>(groups) * points * (2 * std::log2(points) + 12);
  // Passes along different dimensions split an array differently, so threads would trade all of one
  // that could have stayed in a single core's cache.
  bool is_large = fft.outer * fft.points() * fft.inner * 2 * part_bytes > target.l2_bytes / 4;
  return {.radices = ChooseRadices(fft.points(), target.vector_registers / (is_doubled ? 4 : 2)),
          .lanes = static_cast<int>(lanes),
          .prefetches = is_large,
          .groups = {groups, is_large ? std::min(groups, site.TaskBudget(cycles)) : 1}};
}

}  // namespace xjitc
