// Chooses the kind of GPU kernel that runs a fusion.

#pragma once

#include "codegen/gpu/kernel_plan.h"

namespace xjitc::gpu {

// The plan refers to `module`, which must outlive it.
KernelPlan PlanKernel(const Module& module, const Instruction& fusion, const Machine& machine);

// The same for a nest that is no scatter.
KernelPlan PlanNest(const Nest& nest, const Machine& machine);

// Roughly how many instructions all threads of the kernel run together.
double KernelCost(const Module& module, const Computation& kernel);

}  // namespace xjitc::gpu
