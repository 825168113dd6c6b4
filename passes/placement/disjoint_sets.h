// Union-find over the numbers below a size. The least number of a set stands for it.

#pragma once

#include <algorithm>

#include "ir/dims.h"

namespace xjitc {

class DisjointSets {
 public:
  // Adds `count` numbers, each alone in a set, and gives the first.
  int64_t Add(int64_t count) {
    int64_t first = size();
    parents_ = Join(std::move(parents_), Sequence(first, first + count));
    return first;
  }
  int64_t size() const { return std::ssize(parents_); }

  int64_t Find(int64_t number) {
    while (parents_[number] != number) number = parents_[number] = parents_[parents_[number]];
    return number;
  }
  void Merge(int64_t a, int64_t b) {
    auto [low, high] = std::minmax({Find(a), Find(b)});
    parents_[high] = low;
  }

 private:
  Dims parents_;
};

}  // namespace xjitc
