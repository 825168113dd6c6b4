// How a CPU sorts lines, and picks their best elements.

#pragma once

#include <optional>
#include <variant>

#include "ir/analysis/sort_keys.h"
#include "ir/kernel/cpu/spread.h"

namespace xjitc {

// A record packs an element's keys into machine words, whose order as numbers is the wanted one.
struct RecordLayout {
  struct Field {
    int word = 0;
    int shift = 0;
    int bits = 0;
  };

  // Under the bits 001, any 61 make a normal f64, and those order as their bits do.
  static constexpr int kBitsInDouble = 61;

  int word_count() const { return fields.back().word + 1; }

  ElementType word_type = kS32;
  std::vector<Field> fields;  // The first counts most.
};

// A bitonic network over one line of records.
struct SortingNetwork {
  int64_t whole_run() const { return CeilPowerOfTwo(vector_count); }

  RecordLayout layout;
  int lanes = 1;
  int block = 2;             // The vectors that it holds in registers at once.
  int64_t vector_count = 0;  // So many, in whole blocks, hold a line.
};

struct RecordSortSchedule {
  SortingNetwork network;
  int64_t length = 0;
  Spread lines;
  int64_t chunks = 1;  // With more, each line is shared among so many tasks.
};

// For a comparator that orders by keys, and so is never called.
struct KeyedSortSchedule {
  std::vector<SortKey> keys;
  // Each record ends with its element's position, from which the results are fetched. A lone
  // operand that is its own key needs none.
  bool has_positions = true;
  RecordSortSchedule records;
  // Without positions, zeros tie and so do NaNs. A last step then restores their order.
  std::optional<Spread> ties;
  int tie_lanes = 1;
};

// For any comparator. Level n merges runs of 2^n.
struct MergeSortSchedule {
  struct Step {
    int first_level = 0;
    int end_level = 0;
    Spread runs;
  };

  std::vector<Step> steps;
};

struct TopKSchedule {
  // For a small k and a short line: take the best of what is left, k times over.
  struct Picking {
    RecordLayout layout;
    int lanes = 1;
    int64_t vectors_at_once = 1;
    Spread lines;
  };
  // The line streams past the k-th best element so far, which soon rejects nearly everything. The
  // few that pass collect in a short array, which is sorted whenever it is full.
  struct Filtering {
    SortingNetwork candidates;
    int64_t capacity = 0;
    int lanes = 1;
    int64_t segments = 1;  // Of each line. With several, a sort picks among the best of each.
    Spread all_segments;
    std::optional<RecordSortSchedule> finalists;
  };

  // The last is for a k that is a good part of the line: sort that, and keep the start.
  std::variant<Picking, Filtering, RecordSortSchedule> method;
};

}  // namespace xjitc
