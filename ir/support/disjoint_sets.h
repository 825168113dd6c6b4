// Union-find over the numbers from 0. Each starts alone in a set, and a set goes by its leader.

#pragma once

#include <algorithm>

#include "ir/support/dims.h"
#include "ir/support/id.h"

namespace xjitc {

class DisjointSets {
 public:
  int64_t Find(int64_t number) {
    while (std::ssize(parents_) <= number) parents_.push_back(std::ssize(parents_));
    while (parents_[number] != number) number = parents_[number] = parents_[parents_[number]];
    return number;
  }

  // The leader of `kept` goes on to lead both sets.
  void Join(int64_t kept, int64_t other) {
    int64_t leader = Find(kept);
    parents_[Find(other)] = leader;
  }

  // The same, under the lesser of the two leaders.
  void Merge(int64_t a, int64_t b) {
    auto [low, high] = std::minmax({Find(a), Find(b)});
    Join(low, high);
  }

  template <typename Tag>
  Id<Tag> Find(Id<Tag> id) {
    return {static_cast<int32_t>(Find(id.index))};
  }
  template <typename Tag>
  void Join(Id<Tag> kept, Id<Tag> other) {
    Join(kept.index, other.index);
  }

 private:
  Dims parents_;
};

}  // namespace xjitc
