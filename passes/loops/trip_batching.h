// What the passes share that do some of a loop's work for all its trips at once: which loops and
// ops allow that, and what it gains.

#pragma once

#include <optional>
#include <vector>

#include "ir/analysis/trip_count.h"
#include "ir/rewrite/builder.h"

namespace xjitc {

// Larger ops fill their vectors already.
inline constexpr int64_t kMaxNarrowElements = 32;

class TripBatching {
 public:
  // Nothing, unless `loop` counts enough trips, one by one.
  static std::optional<TripBatching> Of(Tensor loop);

  const Induction& counter() const { return counter_; }
  const std::vector<bool>& is_invariant() const { return is_invariant_; }  // By `InstId::index`.
  // The most that may be stored for each trip.
  int64_t MostBytes() const;

  // These two are about an op of the body. The gain is in cheap ops saved on each trip.
  bool CanBatch(InstId id) const;
  double Gain(InstId id) const;

  // In the body: the number of the trip, from 0.
  Tensor TripNumber(const Tensors& state) const;
  // `op` for all trips. `values` has its operands by `InstId::index`, and those that are not
  // invariant for all trips too.
  Tensor BatchOp(const Instruction& op, const Tensors& values) const;

 private:
  TripBatching(Tensor loop, const Induction& counter);

  const Module* module_;
  const Computation* body_;
  Induction counter_;
  std::vector<bool> is_invariant_;
};

}  // namespace xjitc
