#include "codegen/cpu/sorting/network.h"

#include <bit>

namespace xjitc {
namespace {

void OrderLaneByLane(Record& lesser, Record& greater) {
  if (lesser.size() == 1) {
    Value low = Min(lesser[0], greater[0]);
    greater[0] = Max(lesser[0], greater[0]);
    lesser[0] = low;
    return;
  }
  Value swaps = greater.back() < lesser.back();
  for (size_t word = lesser.size() - 1; word-- > 0;) {
    swaps = swaps & Eq(greater[word], lesser[word]);
    swaps = swaps | (greater[word] < lesser[word]);
  }
  for (size_t word = 0; word < lesser.size(); ++word) {
    Value low = Select(swaps, greater[word], lesser[word]);
    greater[word] = Select(swaps, lesser[word], greater[word]);
    lesser[word] = low;
  }
}

// Two vectors whose records trade places so that each stage finds its partners in the same lane.
// No lane then idles, and the records go back into their own order only at the end.
class VectorPair {
 public:
  VectorPair(Record& first, Record& second)
      : first_(first), second_(second), lanes_(first[0].lanes()), places_(2 * lanes_) {
    std::iota(places_.begin(), places_.end(), 0);
  }

  void Apply(int mask) {
    std::vector<int> places(places_.size());
    for (int lesser = 0; lesser < 2 * lanes_; ++lesser) {
      int greater = lesser ^ mask;
      if (greater < lesser) continue;
      // One of the two stays in its lane, which keeps the shuffles among the cheap ones.
      auto [low, high] = std::minmax(places_[lesser], places_[greater]);
      int lane = low < lanes_ ? low : high - lanes_;
      places[lesser] = lane;
      places[greater] = lanes_ + lane;
    }
    MoveTo(places);
    OrderLaneByLane(first_, second_);
  }

  void Restore() {
    std::vector<int> places(places_.size());
    std::iota(places.begin(), places.end(), 0);
    MoveTo(places);
  }

 private:
  void MoveTo(const std::vector<int>& places) {
    if (places == places_) return;
    std::vector<int> picks(places.size());
    for (size_t record = 0; record < places.size(); ++record)
      picks[places[record]] = places_[record];
    for (size_t word = 0; word < first_.size(); ++word) {
      Value first = Shuffle(first_[word], second_[word], {picks.begin(), picks.begin() + lanes_});
      second_[word] = Shuffle(first_[word], second_[word], {picks.begin() + lanes_, picks.end()});
      first_[word] = first;
    }
    places_ = places;
  }

  Record& first_;
  Record& second_;
  int lanes_;
  std::vector<int> places_;  // Where each record is now, counting through both vectors.
};

void ApplyAcrossVectors(int mask, std::vector<Record>& vectors) {
  int lanes = vectors[0][0].lanes();
  bool mirrors = mask % lanes != 0;
  for (size_t lesser = 0; lesser < vectors.size(); ++lesser) {
    size_t greater = lesser ^ (mask / lanes);
    if (greater < lesser) continue;
    if (mirrors) vectors[greater] = Map(vectors[greater], ReverseLanes);
    OrderLaneByLane(vectors[lesser], vectors[greater]);
    if (mirrors) vectors[greater] = Map(vectors[greater], ReverseLanes);
  }
}

}  // namespace

Stages SplitStages(int run, int last) {
  Stages stages;
  for (int half = run / 2; half >= last; half /= 2) stages.push_back(half);
  return stages;
}

Stages MergeStages(int merged_run, int last) {
  Stages stages = SplitStages(merged_run, last);
  stages[0] = merged_run - 1;
  return stages;
}

Stages SortStages(int count) {
  Stages stages;
  for (int run = 2; run <= count; run *= 2) {
    std::ranges::copy(MergeStages(run), std::back_inserter(stages));
  }
  return stages;
}

void ApplyStages(const Stages& stages, std::vector<Record>& vectors) {
  std::vector<VectorPair> pairs;
  for (size_t i = 0; i < vectors.size(); i += 2) pairs.emplace_back(vectors[i], vectors[i + 1]);
  for (int mask : stages) {
    if (mask < 2 * vectors[0][0].lanes()) {
      for (VectorPair& pair : pairs) pair.Apply(mask);
    } else {
      for (VectorPair& pair : pairs) pair.Restore();
      ApplyAcrossVectors(mask, vectors);
    }
  }
  for (VectorPair& pair : pairs) pair.Restore();
}

}  // namespace xjitc
