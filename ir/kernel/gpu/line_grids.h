// The grids of thread blocks that scan, sort or transform lines.

#pragma once

#include <algorithm>
#include <optional>

#include "ir/analysis/sort_keys.h"
#include "ir/kernel/gpu/limits.h"
#include "ir/kernel/lines.h"

namespace xjitc::gpu {

// One level of a scan: that of the operands into the results, or that of totals in place.
struct ScanGrid {
  int64_t segment_count() const { return CeilDiv(lines.length, segment_length); }
  // The last segment's total is never needed.
  Lines Totals() const { return {lines.count, segment_count() - 1, lines.stride}; }
  // Those of a line that this grid works on.
  int64_t active_segments() const { return segment_count() - (only_totals ? 1 : 0); }
  int64_t thread_count() const { return lines.count * active_segments() * team; }

  Lines lines;
  bool reverse = false;
  std::optional<int> first_temporary;  // Of the totals that it scans.
  int team = 1;                        // The threads that work on a segment.
  int64_t segment_length = 1;
  int totals = 0;  // The first temporary of this level's totals, if it has several segments.
  bool only_totals = false;
};

// What a sort or a top-k moves. An item is the arrays that the order looks at, then its position,
// unless a sort by radix has no other array to move.
struct SortItems {
  bool has_positions() const { return types.size() > keys.size(); }

  Lines lines;
  int64_t wanted = 0;  // How many of each line's first items.
  Dims keys;           // Positions among the body's arrays.
  std::vector<ElementType> types;
};

// Lines of items in temporaries, one for each field.
struct ItemBuffer {
  int first_temporary = 0;
  Lines lines;
};

// Each block works on one tile, which is a part of a line or several short lines.
struct SortGrid {
  int64_t length() const { return source ? source->lines.length : items.lines.length; }
  int64_t span() const { return std::min(tile, CeilPowerOfTwo(length())); }  // Of a line in a tile.
  int64_t spans_per_line() const { return CeilDiv(length(), span()); }
  int64_t span_count() const { return items.lines.count * spans_per_line(); }

  SortItems items;
  int64_t tile = 0;
  int64_t kept = 0;                       // Of each span. A power of two.
  std::optional<ItemBuffer> source;       // Else the operands.
  std::optional<ItemBuffer> destination;  // Else the results.
  bool is_bitonic = false;                // Whether only the last steps of a merge remain.
};

// Exchanges each item with the one whose position differs in the bits of the launch's argument.
struct ExchangeGrid {
  int64_t pairs_per_line() const { return CeilPowerOfTwo(buffer.lines.length) / 2; }

  SortItems items;
  ItemBuffer buffer;
};

// One of the three launches that sort long lines by one byte of their keys, and keep the order of
// the bytes before. A block counts the digits of its tile, those counts are summed along each line,
// and a block then moves its tile's items to their places.
struct RadixGrid {
  static constexpr int kDigits = 256;
  enum class Stage : uint8_t { kCount, kSum, kMove };

  int64_t tile() const { return int64_t{items_per_thread} * kBlockThreads; }
  int64_t tiles_per_line() const { return CeilDiv(items.lines.length, tile()); }

  SortItems items;
  int items_per_thread = 1;
  Stage stage = Stage::kCount;
  SortKey key;  // Its value is not valid in a top-k.
  int shift = 0;
  std::optional<ItemBuffer> source;       // Else the operands.
  std::optional<ItemBuffer> destination;  // Else the results.
  // A temporary, as [line][digit][tile]. The next has the totals, as [line][digit].
  int counts = 0;
};

struct FftGrid {
  // A gap after so many points spreads the strided legs of butterflies over the banks.
  static constexpr int64_t kPointsPerGap = 16;

  int64_t lines_per_block = 1;
  int64_t pitch = 0;  // In points, from one line in shared memory to the next.
  Dims radices;
};

}  // namespace xjitc::gpu
