#include "passes/scheduling/gpu/lines.h"

#include <algorithm>

#include "ir/kernel/butterfly.h"

namespace xjitc::gpu {
namespace {

constexpr int64_t kMinSegmentStrips = 16;
constexpr int64_t kMaxSegmentStrips = 4096;  // Bounds the error of a sum.
constexpr int64_t kMaxSortedTile = 2048;
constexpr int64_t kMaxRadixItemBytes = 24;
constexpr int64_t kMaxRadix = 8;

void AddLevel(const ScanBody& scan, const Site& site, ScanGrid level, Schedule& schedule) {
  const Lines& lines = level.lines;
  if (lines.stride == 1) {
    level.team = static_cast<int>(std::min<int64_t>(CeilPowerOfTwo(lines.length), kWarpThreads));
  }
  int64_t strips = CeilDiv(lines.length, level.team);
  int64_t wanted_segments = CeilDiv(site.threads(), lines.count * level.team);
  if (strips > 4 * kMinSegmentStrips) {
    strips = std::clamp(CeilDiv(strips, wanted_segments), kMinSegmentStrips, kMaxSegmentStrips);
  }
  level.segment_length = strips * level.team;
  level.totals = static_cast<int>(schedule.temporaries.size());

  auto add = [&](bool only_totals) {
    level.only_totals = only_totals;
    schedule.Add({"scan", BlocksFor(level.thread_count()), level});
  };
  if (level.segment_count() > 1) {
    for (const Input& array : scan.arrays) {
      schedule.AddTemporary(array.type, lines.count * level.Totals().length);
    }
    add(/*only_totals=*/true);
    AddLevel(scan, site, {.lines = level.Totals(), .first_temporary = level.totals}, schedule);
  }
  add(/*only_totals=*/false);
}

Grid AsGrid(const SortGrid& sort) {
  return {"sort", CeilDiv(sort.span_count() * sort.span(), sort.tile), sort};
}

ItemBuffer AddBuffer(const SortItems& items, int64_t length, Schedule& schedule) {
  ItemBuffer buffer{static_cast<int>(schedule.temporaries.size()), {items.lines.count, length}};
  for (ElementType type : items.types) schedule.AddTemporary(type, buffer.lines.count * length);
  return buffer;
}

void AddLongSort(SortGrid sort, Schedule& schedule) {
  ItemBuffer buffer = AddBuffer(sort.items, sort.length(), schedule);
  sort.kept = sort.tile;
  sort.destination = buffer;
  schedule.Add(AsGrid(sort));

  sort.source = buffer;
  sort.is_bitonic = true;
  std::optional<int> far;
  std::optional<int> near;
  auto repeat = [&](std::optional<int>& number, const Grid& grid, int64_t argument) {
    if (number) return schedule.launches.push_back({*number, argument});
    number = schedule.Add(grid, argument);
  };
  ExchangeGrid exchange{sort.items, buffer};
  Grid exchanges{"sort", BlocksFor(buffer.lines.count * exchange.pairs_per_line()), exchange};
  for (int64_t run = sort.tile; run < sort.length(); run *= 2) {
    repeat(far, exchanges, 2 * run - 1);
    for (int64_t distance = run / 2; distance >= sort.tile; distance /= 2) {
      repeat(far, exchanges, distance);
    }
    if (2 * run < sort.length()) repeat(near, AsGrid(sort), 0);
  }
  sort.destination.reset();
  schedule.Add(AsGrid(sort));
}

int64_t BytesOf(const SortItems& items) {
  int64_t size_bytes = 0;
  for (ElementType type : items.types) size_bytes += ByteWidth(type);
  return size_bytes;
}

// A key, and its type.
using Key = std::pair<SortKey, ElementType>;

// One byte after another, from the least significant.
Schedule SortByRadix(const SortItems& items, const std::vector<Key>& keys) {
  using enum RadixGrid::Stage;
  Schedule schedule;
  int64_t item_bytes = BytesOf(items);
  RadixGrid radix{items, item_bytes <= 4 ? 16 : item_bytes <= 12 ? 8 : 4};
  const Lines& lines = items.lines;
  radix.counts =
      schedule.AddTemporary(kU32, lines.count * RadixGrid::kDigits * radix.tiles_per_line());
  schedule.AddTemporary(kU32, lines.count * RadixGrid::kDigits);
  std::vector<std::pair<SortKey, int>> digits;
  for (const auto& [key, type] : keys | std::views::reverse) {
    for (int byte = 0; byte < ByteWidth(type); ++byte) digits.emplace_back(key, 8 * byte);
  }
  std::vector<ItemBuffer> buffers;
  while (buffers.size() < std::min<size_t>(2, digits.size() - 1))
    buffers.push_back(AddBuffer(items, lines.length, schedule));
  for (size_t pass = 0; pass < digits.size(); ++pass) {
    std::tie(radix.key, radix.shift) = digits[pass];
    radix.source = std::exchange(radix.destination, std::nullopt);
    if (pass + 1 < digits.size()) radix.destination = buffers[pass % 2];
    for (RadixGrid::Stage stage : {kCount, kSum, kMove}) {
      radix.stage = stage;
      schedule.Add({"radix",
                    lines.count * (stage == kSum ? RadixGrid::kDigits : radix.tiles_per_line()),
                    radix});
    }
  }
  return schedule;
}

// `items` still lack their positions. Without `keys`, only a comparator orders them.
Schedule ScheduleItems(SortItems items, const std::vector<Key>& keys, bool moves_only_keys) {
  items.types.push_back(CounterType(items.lines.length));
  int64_t item_bytes = BytesOf(items);
  int64_t largest_tile = kMaxSortedTile;
  while (largest_tile > 2 && largest_tile * item_bytes > kMaxGridSharedBytes) largest_tile /= 2;

  SortGrid sort{items, largest_tile, CeilPowerOfTwo(items.wanted)};
  Schedule schedule;
  while (sort.length() > sort.tile && 4 * sort.kept <= sort.tile) {
    int64_t survivors =
        sort.length() / sort.tile * sort.kept + std::min(sort.length() % sort.tile, sort.kept);
    sort.destination = AddBuffer(items, survivors, schedule);
    schedule.Add(AsGrid(sort));
    sort.source = std::exchange(sort.destination, std::nullopt);
  }
  if (sort.length() > sort.tile) {
    AddLongSort(sort, schedule);
    if (keys.empty() || item_bytes > kMaxRadixItemBytes || items.types.back() != kU32)
      return schedule;
    if (moves_only_keys) items.types.pop_back();
    Schedule radix = SortByRadix(items, keys);
    return radix.launches.size() < schedule.launches.size() ? radix : schedule;
  }
  // Enough for each thread to have a pair.
  sort.tile = std::min(largest_tile, std::max<int64_t>(sort.span(), 2 * kBlockThreads));
  schedule.Add(AsGrid(sort));
  return schedule;
}

}  // namespace

Schedule ScheduleScan(const ScanBody& scan, const Site& site) {
  Schedule schedule;
  AddLevel(scan, site, {.lines = scan.lines, .reverse = scan.reverse}, schedule);
  return schedule;
}

Schedule ScheduleSort(const SortBody& sort, const Site& site) {
  const Computation& comparator = *sort.comparator;
  std::vector<std::vector<InstId>> users = comparator.Users();
  std::vector<InstId> parameters = comparator.Parameters();
  auto is_used = [&](InstId id) { return !users[id.index].empty() || id == comparator.root; };
  SortItems items{sort.lines, sort.lines.length};
  for (int64_t i = 0; i < std::ssize(sort.arrays); ++i) {
    if (!is_used(parameters[2 * i]) && !is_used(parameters[2 * i + 1])) continue;
    items.keys.push_back(i);
    items.types.push_back(sort.arrays[i].type);
  }
  std::vector<Key> keys;
  std::optional<std::vector<SortKey>> matched = MatchSortKeys(comparator);
  for (SortKey key : matched && !site.is_one_block ? *matched : std::vector<SortKey>())
    keys.emplace_back(key, comparator[key.value].shape.type);
  return ScheduleItems(items, keys, items.keys.size() == sort.arrays.size());
}

Schedule ScheduleTopK(const TopKBody& top_k, const Site& site) {
  std::vector<Key> keys(site.is_one_block ? 0 : 1,
                        {{.descending = top_k.largest}, top_k.array.type});
  return ScheduleItems({top_k.lines, top_k.k, {0}, {top_k.array.type}}, keys,
                       /*moves_only_keys=*/false);
}

// Enough lines for a butterfly in each thread, and where lines are columns, for coalesced accesses.
Grid ScheduleFft(const FftBody& fft, const Site& site) {
  int64_t pitch = (fft.points() + fft.points() / FftGrid::kPointsPerGap) | 1;
  int64_t fitting = site.shared_bytes() / (pitch * 2 * ByteWidth(fft.part_type));
  int64_t wanted =
      std::max<int64_t>(kBlockThreads * kMaxRadix / fft.points(), fft.inner > 1 ? 16 : 1);
  int64_t lines = FloorPowerOfTwo(std::min({fitting, wanted, fft.outer * fft.inner}));
  return {"fft", CeilDiv(fft.outer * fft.inner, lines),
          FftGrid{lines, pitch, ChooseRadices(fft.points(), kMaxRadix)}};
}

}  // namespace xjitc::gpu
