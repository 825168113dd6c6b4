// Sorts records in memory with a bitonic network, a block of vectors at a time.
//
// The network does n log^2 n work, but all of it on whole vectors, in place and without a branch on
// the data, which beats a comparison sort at any length that fits in memory. Each pass over memory
// does as many stages as a block of registers can, and the recursion finishes a part while it is in
// cache. A run need not be full: every stage puts the lesser record first, so the records missing
// from its end can count as the last ones without ever being stored.

#pragma once

#include <cstdint>
#include <string>

#include "codegen/cpu/sorting/network.h"

namespace xjitc {

class BitonicSorter {
 public:
  explicit BitonicSorter(const SortingNetwork& network)
      : format_(network.layout),
        lanes_(network.lanes),
        block_(network.block),
        vector_count_(network.vector_count) {}

  const RecordFormat& format() const { return format_; }

  // So many vectors, in whole blocks, hold a line. The caller fills what is spare with
  // `RecordFormat::Last`.
  int64_t vector_count() const { return vector_count_; }
  int64_t word_count() const { return vector_count_ * lanes_ * format_.word_count(); }
  int lanes() const { return lanes_; }
  int block() const { return block_; }  // In vectors.
  int64_t whole_run() const { return CeilPowerOfTwo(vector_count_); }

  RecordArray Array(Pointer words) const { return {words, format_.word_count(), lanes_}; }

  // A power of two of vectors, of which `present` exist: more than `size` if others follow.
  struct Run {
    RecordArray records;
    Value present;
    Value size;
  };
  enum class Pass : uint8_t { kMerge, kSplit };

  void SortLine(const RecordArray& records) const;
  void Sort(const Run& run) const;
  // The first stages of merging the run's halves, or of splitting it. They leave it as `block`
  // parts, each of which `Finish` sorts. Their groups, as many as a part has vectors, are
  // independent.
  void Apply(Pass pass, const Run& run, Value first_group, Value end_group) const;
  void Finish(const Run& run) const;

 private:
  void Call(absl::string_view role, const Run& run, const Values& extras,
            absl::FunctionRef<void(const Run& run, const Values& extras)> body) const;
  void ApplyToVectors(const Stages& stages, const std::vector<RecordArray>& places) const;
  void ApplyToBlock(const Stages& stages, const RecordArray& records) const;
  void ApplyAndFinish(Pass pass, const Run& run) const;

  RecordFormat format_;
  int lanes_;
  int block_;
  int64_t vector_count_;
};

}  // namespace xjitc
