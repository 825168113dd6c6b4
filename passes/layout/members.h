// Builds the work of a few members of a batch, from the work that `vmap` has left for them all.
//
// It starts from the values that are wanted, and follows the batch's dimension back through each
// op, into loops too. A value keeps its rank, with a smaller size along the batch.
//
// `vmap` runs a `while` until all members are done, and keeps the state of those that are. A few
// members alone therefore end with the same state.

#pragma once

#include <optional>
#include <set>

#include "ir/rewrite/builder.h"

namespace xjitc {

struct Batch {
  int64_t count = 0;
  // Of one member: the bytes of any value, the points of any op, and the ops in all.
  int64_t most_bytes = 0;
  int64_t most_points = 0;
  int64_t most_ops = 0;
  // Whether it may have ops that are no nests, such as sorts and calls.
  bool takes_any_kernel = false;
};

// What a part computes. An op in a loop counts once for each trip.
struct PartSurvey {
  int64_t op_count = 0;       // Each counted once.
  int64_t unfused_count = 0;  // Of those that are likely to begin a kernel.
  double op_runs = 0;
  double points = 0;          // Of one member.
  double narrow_points = 0;   // Those of ops that have few, and need the batch to fill vectors.
  double product_points = 0;  // Those of products with a factor that all members share.
  double shared_points = 0;   // Of ops that are the same for all members.
  // Of the selects that keep what an inner loop updates, for members that are done.
  double kept_points = 0;
  int64_t shared_factor_bytes = 0;
  int64_t largest_bytes = 0;  // Of one member: any value, or the state of a loop.
  bool has_loop = false;
};

struct Part {
  // Its parameters are the number of its first member and then `inputs`. It gives a tuple.
  Computation work;
  Tensors inputs;
  // Where each has the batch, or `kNoAxis`.
  Dims input_dimensions;
  Dims result_dimensions;
  std::set<InstId> copied;  // The ops around it that it computes too.
  PartSurvey survey;
};

// Of `size` members. Nothing, if members mix or pass the batch's limits.
//
// This gives the loop's last state, and takes along the cheap work that leads to it.
std::optional<Part> PartOfLoop(Tensor loop, const Batch& batch, int64_t size);
// This gives `values`, which have the batch first, and takes along all that it can.
std::optional<Part> PartOfValues(const Tensors& values, const Batch& batch, int64_t size);

}  // namespace xjitc
