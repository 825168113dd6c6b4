// The part of an array that its users read.

#pragma once

#include <map>
#include <optional>

#include "ir/rewrite/builder.h"

namespace xjitc {

// Along one dimension, `count` elements from `start` on, or from the value of `dynamic_start` on.
struct Cut {
  int64_t count = 1;
  int64_t start = 0;
  int64_t stride = 1;
  InstId dynamic_start;

  bool operator==(const Cut&) const = default;
};

// The points of a gather. Each has a coordinate for the dimensions that the gather indexes, and
// then for those of its batch.
struct Points {
  InstId gather;
  int64_t count = 0;
  std::map<int64_t, int64_t> dimensions;  // By coordinate. Some may play no part.

  bool empty() const { return dimensions.empty(); }
  // The part keeps the array's rank. This dimension numbers the points, and the others have size 1.
  int64_t carrier() const { return dimensions.begin()->second; }
  bool operator==(const Points&) const = default;
};

// An empty one stands for the whole array.
struct Demand {
  bool empty() const { return cuts.empty() && points.empty(); }
  Dims Narrow(Dims dims) const;
  // What is left of it where dimension d becomes `moved(d)`, or is gone.
  Demand Move(absl::FunctionRef<std::optional<int64_t>(int64_t)> moved) const;
  // The part that serves both.
  Demand Meet(const Demand& other) const;
  // What remains to be taken of the part `done`, which serves this.
  Demand After(const Demand& done) const;

  std::map<int64_t, Cut> cuts;  // By dimension.
  Points points;
};

// What instruction `id` reads of its first operand.
Demand OwnDemand(const Computation& computation, InstId id);

// That part of `x`. `values` has a copy of each instruction that `demand` refers to.
Tensor TakePart(Tensor x, const Demand& demand, const Tensors& values);
// The result of `gather`, from the part that it demands.
Tensor FinishGather(const Instruction& gather, Tensor part, const Points& points);

}  // namespace xjitc
