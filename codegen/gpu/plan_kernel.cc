#include "codegen/gpu/plan_kernel.h"

#include <bit>
#include <cmath>

#include "codegen/gpu/kernels/chain.h"
#include "codegen/gpu/kernels/contraction.h"
#include "codegen/gpu/kernels/fft.h"
#include "codegen/gpu/kernels/map.h"
#include "codegen/gpu/kernels/reduce.h"
#include "codegen/gpu/kernels/scan.h"
#include "codegen/gpu/kernels/scatter.h"
#include "codegen/gpu/kernels/sort.h"
#include "passes/kernel.h"
#include "passes/nest/cost.h"
#include "passes/nest/make_nest.h"
#include "passes/nest/reshape_nest.h"
#include "passes/tuning/kernel_config.h"

namespace xjitc::gpu {
namespace {

// A product with a side this short is bound by reading the other factor, and is a reduction.
constexpr int64_t kMaxSkinnySide = 4;

KernelPlan OneLaunch(Grid grid) {
  KernelPlan plan;
  plan.Add(std::move(grid));
  return plan;
}

KernelPlan PlanUpdates(const Instruction& scatter, const Nest& nest, const Machine& machine) {
  if (nest.AxesOfKind(Axis::Kind::kUpdates) == 0 || scatter.as<ScatterAttrs>().unique_indices) {
    return OneLaunch(MapGrid(nest, machine));
  }
  return PlanScatter(nest, scatter.shape.Leaves()[0].element_count());
}

}  // namespace

KernelPlan PlanNest(const Nest& nest, const Machine& machine) {
  if (nest.AxesOfKind(Axis::Kind::kReduced) == 0) {
    std::vector<Grid> grids;
    for (const Nest& piece : SplitIntoPieces(nest)) grids.push_back(MapGrid(piece, machine));
    return OneLaunch(SideBySide(std::move(grids)));
  }
  std::optional<Contraction> product = MatchContraction(nest);
  if (!product || machine.is_one_block()) return PlanReduce(nest, machine);
  AxisSet shorter = std::min(product->rows, product->columns, [&](AxisSet a, AxisSet b) {
    return nest.PointCount(a) < nest.PointCount(b);
  });
  if (nest.PointCount(shorter) > kMaxSkinnySide) return PlanContraction(nest, *product, machine);
  // One thread takes all of the short side, so that the long one is read once.
  return PlanReduce(Normalize(Unroll(nest, std::countr_zero(shorter))), machine);
}

KernelPlan PlanKernel(const Module& module, const Instruction& fusion, const Machine& machine) {
  const Computation& kernel = module[fusion.as<FusionAttrs>().calls];
  switch (KindOfKernel(kernel)) {
    case KernelKind::kSort:
    case KernelKind::kTopK:
      return PlanSort(module, kernel);
    case KernelKind::kScan:
      return PlanScan(module, kernel, machine);
    case KernelKind::kFft:
      return OneLaunch(FftGrid(MatchFftKernel(kernel).value(), machine));
    case KernelKind::kChain:
      return PlanChain(module, kernel, ReadKernelConfig(fusion).value().tiles, machine);
    case KernelKind::kNest:
      break;
  }
  Nest nest = Normalize(MakeNest(module, kernel));
  if (nest.stores.empty()) return {};  // A scatter whose updates all lie outside.
  if (nest.scatter_combiner) return PlanUpdates(kernel[kernel.root], nest, machine);
  return PlanNest(nest, machine);
}

double KernelCost(const Module& module, const Computation& kernel) {
  KernelKind kind = KindOfKernel(kernel);
  if (kind == KernelKind::kNest) return TotalCost(MakeNest(module, kernel));
  if (kind == KernelKind::kFft) return 2 * MatchFftKernel(kernel).value().Flops();
  double cost = 0;
  if (kind == KernelKind::kChain) {
    for (const Instruction& link : kernel.instructions) {
      if (link.opcode == kFusion) cost += KernelCost(module, module[link.as<FusionAttrs>().calls]);
    }
    return cost;
  }
  auto size = static_cast<double>(kernel[kernel[kernel.root].operands[0]].shape.element_count());
  return size * (kind == KernelKind::kScan ? 16 : 4 * std::pow(std::log2(size), 2));
}

}  // namespace xjitc::gpu
