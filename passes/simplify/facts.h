// Remembers a fact about each instruction of a computation that is still being built.

#pragma once

#include <deque>

#include "ir/rewrite/builder.h"

namespace xjitc {

template <typename Fact>
class Facts {
 public:
  virtual ~Facts() = default;

  const Fact& Of(Tensor x) {
    while (std::ssize(facts_) <= x.id().index) {
      facts_.push_back(Derive({x.builder(), InstId{static_cast<int32_t>(facts_.size())}}));
    }
    return facts_[x.id().index];
  }

 protected:
  // Facts are derived in order, so asking for those of the operands recurses no further.
  virtual Fact Derive(Tensor op) = 0;

 private:
  std::deque<Fact> facts_;
};

}  // namespace xjitc
