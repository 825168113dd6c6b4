#include "passes/scheduling/cpu/schedule_sort.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace xjitc {
namespace {

// The vectors of a pass lie a power of two apart, so more would not fit the ways of a cache set.
constexpr int kMaxBlock = 8;
constexpr double kCyclesToMoveRecord = 3;  // Into the array and out again.
constexpr int64_t kMaxRecordChunks = 16;   // Each doubling costs two more steps.
constexpr double kCyclesPerComparison = 15;
constexpr int64_t kMaxMergeChunks = 8;  // Each doubling costs one more step.

constexpr int64_t kMaxPicks = 16;
constexpr int64_t kMaxPickedVectors = 128;
constexpr int64_t kMinCandidates = 16;
constexpr int kVectorsPerTest = 4;
// Of the parts that a long line is cut into, as a multiple of the candidates that each keeps.
constexpr int64_t kMinSegmentRatio = 1024;

int KeyBits(ElementType type) { return 8 * ByteWidth(type); }

// Of a field that holds a position below `length`.
int PositionBits(int64_t length) {
  return static_cast<int>(std::bit_width(static_cast<uint64_t>(length - 1) | 1));
}

RecordLayout LayOutRecord(const std::vector<int>& field_bits, const CpuTarget& target) {
  int total_bits = std::reduce(field_bits.begin(), field_bits.end());
  // Only AVX-512 has a minimum of 64-bit integers.
  bool as_double = total_bits <= RecordLayout::kBitsInDouble && !target.is_avx512();
  RecordLayout layout{total_bits <= 32 ? kS32 : as_double ? kF64 : kS64};
  int word = 0;
  int used = 0;
  for (int bits : field_bits) {
    if (used + bits > BitWidth(layout.word_type)) ++word, used = 0;
    for (RecordLayout::Field& earlier : layout.fields)
      earlier.shift += earlier.word == word ? bits : 0;
    layout.fields.push_back({.word = word, .bits = bits});
    used += bits;
  }
  return layout;
}

SortingNetwork SizeNetwork(const RecordLayout& layout, int64_t length, const CpuTarget& target) {
  int64_t covered = std::max<int64_t>(CeilPowerOfTwo(length), 2);
  int64_t lanes = std::min<int64_t>(target.vector_bytes / ByteWidth(layout.word_type), covered / 2);
  int64_t block = std::min(std::max<int64_t>(kMaxBlock / CeilPowerOfTwo(layout.word_count()), 2),
                           covered / lanes);
  return {layout, static_cast<int>(lanes), static_cast<int>(block),
          RoundUp(CeilDiv(length, lanes), block)};
}

// Tasks take whole lines where there are enough, and otherwise share each line.
RecordSortSchedule ScheduleRecords(const RecordLayout& layout, int64_t line_count, int64_t length,
                                   const CpuSite& site) {
  SortingNetwork network = SizeNetwork(layout, length, site.target);
  double levels = std::log2(network.whole_run() * network.lanes);
  double cycles =
      static_cast<double>(network.vector_count) * levels * (levels + 1) / 2 * layout.word_count() +
      kCyclesToMoveRecord * static_cast<double>(length);
  int64_t budget = site.TaskBudget(cycles * static_cast<double>(line_count));
  int64_t chunks = std::min(
      {budget / line_count, kMaxRecordChunks, network.whole_run() / network.block / network.block});
  if (chunks > 1) return {network, length, {line_count, line_count}, FloorPowerOfTwo(chunks)};
  return {network, length, site.SpreadEach(line_count, cycles)};
}

// A narrow float orders as its f32 does, in fewer bits.
InstId BeforeWidening(const Computation& comparator, InstId key) {
  const Instruction& op = comparator[key];
  if (op.opcode != kConvert || op.shape.type != kF32) return key;
  ElementType source = comparator[op.operands[0]].shape.type;
  return source == kF16 || source == kBF16 ? op.operands[0] : key;
}

// The x in `x == 0 ? constant : x` or `x != x ? constant : x`, which is how JAX makes all zeros
// tie, and all NaNs. The constant must be of the kind that it replaces.
std::optional<InstId> MatchTie(const Computation& comparator, InstId id, InstId parameter) {
  const Instruction& select = comparator[id];
  if (select.opcode != kSelect) return std::nullopt;
  auto constant = [&](InstId operand) {
    const Instruction& op = comparator[operand];
    return op.opcode == kConstant ? op.as<ConstantAttrs>().literal.GetDouble(0) : 1.0;
  };
  const Instruction& test = comparator[select.operands[0]];
  if (test.opcode != kCompare || test.operands[0] != parameter) return std::nullopt;
  auto [direction, type, order] = test.as<CompareAttrs>();
  double replacement = constant(select.operands[1]);
  bool ties_zeros =
      direction == Direction::kEq && constant(test.operands[1]) == 0 && replacement == 0;
  bool ties_nans =
      direction == Direction::kNe && test.operands[1] == parameter && std::isnan(replacement);
  if (type == CompareType::kTotalOrder || !(ties_zeros || ties_nans)) return std::nullopt;
  return select.operands[2];
}

}  // namespace

std::optional<KeyedSortSchedule> ScheduleKeyedSort(const SortBody& sort, const CpuSite& site) {
  const Computation& comparator = *sort.comparator;
  std::optional<std::vector<SortKey>> keys = MatchSortKeys(comparator);
  if (!keys) return std::nullopt;
  KeyedSortSchedule schedule{*std::move(keys)};
  std::vector<int> field_bits;
  for (SortKey& key : schedule.keys) {
    key.value = BeforeWidening(comparator, key.value);
    field_bits.push_back(KeyBits(comparator[key.value].shape.type));
  }

  InstId first_key = schedule.keys[0].value;
  InstId element = comparator.Parameters()[0];
  InstId source = first_key;
  while (std::optional<InstId> rest = MatchTie(comparator, source, element)) source = *rest;
  schedule.has_positions = sort.arrays.size() > 1 || schedule.keys.size() > 1 || source != element;
  if (schedule.has_positions) {
    field_bits.push_back(PositionBits(sort.lines.length));
  } else if (first_key != element) {
    schedule.ties = site.SpreadEach(sort.lines.count, static_cast<double>(sort.lines.length) / 4);
    schedule.tie_lanes = site.target.vector_bytes / ByteWidth(comparator[first_key].shape.type);
  }
  schedule.records = ScheduleRecords(LayOutRecord(field_bits, site.target), sort.lines.count,
                                     sort.lines.length, site);
  return schedule;
}

// The first step does all the levels that stay within a chunk.
MergeSortSchedule ScheduleMergeSort(const SortBody& sort, const CpuSite& site) {
  const Lines& lines = sort.lines;
  MergeSortSchedule schedule;
  auto add_step = [&](int first_level, int end_level) {
    int64_t run = int64_t{1} << end_level;
    double cycles = kCyclesPerComparison * (end_level - first_level) * static_cast<double>(run);
    schedule.steps.push_back({first_level, end_level,
                              site.SpreadEach(lines.count * CeilDiv(lines.length, run), cycles)});
  };
  auto levels = static_cast<int>(std::bit_width<uint64_t>(lines.length - 1));
  double cycles = kCyclesPerComparison * levels * static_cast<double>(lines.length);
  int64_t budget = site.TaskBudget(cycles * static_cast<double>(lines.count));
  int64_t chunks = std::clamp<int64_t>(budget / lines.count, 1, kMaxMergeChunks);
  int shared_levels = std::min<int>(std::bit_width<uint64_t>(chunks) - 1, levels);
  add_step(0, levels - shared_levels);
  for (int level = levels - shared_levels; level < levels; ++level) add_step(level, level + 1);
  return schedule;
}

TopKSchedule ScheduleTopK(const TopKBody& top_k, const CpuSite& site) {
  const Lines& lines = top_k.lines;
  const CpuTarget& target = site.target;
  RecordLayout layout =
      LayOutRecord({KeyBits(top_k.array.type), PositionBits(lines.length)}, target);
  int lanes = target.vector_bytes / ByteWidth(layout.word_type);
  if (layout.word_count() == 1 && top_k.k <= kMaxPicks && top_k.k <= lines.length / 4 &&
      lines.length <= kMaxPickedVectors * lanes) {
    lanes = std::min<int>(lanes, CeilPowerOfTwo(lines.length));
    int64_t vectors = CeilDiv(lines.length, lanes);
    auto cycles = static_cast<double>((top_k.k + 2) * (vectors + 10));
    return {TopKSchedule::Picking{layout, lanes, std::min<int64_t>(vectors, kVectorsPerTest),
                                  site.SpreadEach(lines.count, cycles)}};
  }

  int64_t capacity = std::max(CeilPowerOfTwo(2 * top_k.k), kMinCandidates);
  if (lines.length <= 4 * capacity)
    return {ScheduleRecords(layout, lines.count, lines.length, site)};

  auto cycles = [&](int64_t length) {
    return static_cast<double>(length) / 4 + 100 * static_cast<double>(capacity);
  };
  int64_t budget = site.TaskBudget(cycles(lines.length) * static_cast<double>(lines.count));
  int64_t segments = std::max<int64_t>(
      std::min(budget / lines.count, lines.length / capacity / kMinSegmentRatio), 1);
  TopKSchedule::Filtering filtering{
      .candidates = SizeNetwork(layout, capacity, target),
      .capacity = capacity,
      .lanes = std::min(64, kVectorsPerTest * target.vector_bytes / ByteWidth(top_k.array.type)),
      .segments = segments,
      .all_segments = site.SpreadEach(lines.count * segments, cycles(lines.length / segments))};
  if (segments > 1)
    filtering.finalists = ScheduleRecords(layout, lines.count, segments * top_k.k, site);
  return {filtering};
}

}  // namespace xjitc
