// Turns the fusions of an optimized module into the bodies of kernels.

#pragma once

#include <map>

#include "ir/kernel/body.h"
#include "passes/common/fusions.h"

namespace xjitc {

// The body that a chain of `kernels`, which are fusions of `computation`, would have if it gave the
// results of the last one alone. Its operands and results are not numbered.
ChainBody ChainOfKernels(const Module& module, const Computation& computation,
                         const std::vector<InstId>& kernels);

// Makes one body for each class of equal kernels.
class KernelBodies {
 public:
  explicit KernelBodies(const Module& module) : module_(module), classes_(module) {}

  // Equal kernels get the same object, which lasts as long as this one.
  const Body& Of(const Instruction& fusion);

 private:
  const Module& module_;
  KernelClasses classes_;
  std::map<ComputationId, Body> bodies_;
};

}  // namespace xjitc
