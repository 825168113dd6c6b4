// Numbers the points of some of a nest's axes, so that threads with neighbouring numbers touch
// neighbouring memory.

#pragma once

#include <optional>
#include <vector>

#include "codegen/gpu/kernel_plan.h"

namespace xjitc::gpu {

class Sweep {
 public:
  // In row-major order, except that `fastest` goes last if it is one of `axes`.
  Sweep(const Nest& nest, AxisSet axes, std::optional<int> fastest = std::nullopt);

  int64_t size() const { return Product(extents_); }
  bool ends_with(std::optional<int> axis) const { return !axes_.empty() && axes_.back() == axis; }
  // The most lanes, up to the power of two `limit`, whose vectors fill the last axis exactly.
  int FitLanes(int limit) const;
  // Binds the axes to the points of vector `number`, an unsigned value.
  void Bind(NestEvaluator& evaluator, Value number, int lanes = 1) const;

 private:
  std::vector<int> axes_;
  Dims extents_;
};

// The axis along which `index` steps through neighbouring elements.
std::optional<int> ContiguousAxis(const Nest& nest, const IndexExpr& index);
// That of the largest load which `nodes` need, of those that have one.
std::optional<int> ContiguousAxisOfLoads(const Nest& nest, const std::vector<NodeId>& nodes);

// The lanes that make accesses 16 bytes wide, or fewer where the nest has too much code for that.
int PreferredLanes(const Nest& nest);

}  // namespace xjitc::gpu
