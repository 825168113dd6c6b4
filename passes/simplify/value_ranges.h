// Bounds the values of integers and preds, and removes the tests whose outcome that settles.
//
// JAX guards every index, with `select(i < 0, i + n, i)` and a mask for `0 <= i < n`. Most indices
// come from a loop counter, an iota, a sort or an argmax, and cannot fail either test.

#pragma once

#include <optional>

#include "absl/numeric/int128.h"
#include "ir/analysis/trip_count.h"
#include "passes/simplify/facts.h"

namespace xjitc {

// Every element lies between the two, both included.
struct ValueRange {
  absl::int128 least = 0;
  absl::int128 greatest = 0;
};

class ValueRanges : private Facts<ValueRange> {
 public:
  // `counter` is that of the loop whose body this is.
  explicit ValueRanges(std::optional<Induction> counter) : counter_(counter) {}

  std::optional<Tensor> Simplify(Tensor op);

 private:
  ValueRange Derive(Tensor op) override;
  // Bounds on the exact result, before it wraps around.
  std::optional<ValueRange> Unwrapped(Tensor op);
  std::optional<ValueRange> OfArithmetic(Tensor op);
  std::optional<ValueRange> OfElement(Tensor tuple, int64_t index);
  ValueRange OfAny(const Tensors& values);

  std::optional<Induction> counter_;
};

}  // namespace xjitc
