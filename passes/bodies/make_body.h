// Turns the fusions of an optimized module into the bodies of kernels.

#pragma once

#include <map>

#include "ir/kernel/body.h"
#include "passes/common/fusions.h"

namespace xjitc {

ChainBody MakeChain(const Module& module, const Computation& kernel);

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
