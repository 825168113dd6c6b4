#include "passes/scheduling/make_kernel.h"

#include "ir/support/overloaded.h"
#include "passes/bodies/tiling.h"
#include "passes/common/cost_model.h"
#include "passes/scheduling/cpu/schedule_chain.h"
#include "passes/scheduling/cpu/schedule_lines.h"
#include "passes/scheduling/cpu/schedule_nest.h"
#include "passes/scheduling/cpu/schedule_sort.h"
#include "passes/scheduling/gpu/schedule_body.h"

namespace xjitc {
namespace {

absl::Status CheckHasNoChoices(const Instruction& fusion) {
  if (IsKernelWithoutChoices(fusion)) return absl::OkStatus();
  return ErrorAt(fusion, "is a kernel that has no choices on this device");
}

absl::StatusOr<ChainTiles> ChosenTiles(const ChainBody& chain, const Instruction& fusion) {
  ASSIGN_OR_RETURN(KernelChoices choices, ReadChoices(fusion));
  const int64_t tiles = choices.tiles, height = choices.height;
  if ((tiles == 0) == (height == 0) || choices != KernelChoices{.tiles = tiles, .height = height}) {
    return ErrorAt(fusion, "is a chain of kernels, whose one choice is `tiles` or `height`");
  }
  auto [cuts, sums] = CutsOfChain(chain);
  if (tiles == 1) sums.assign(sums.size(), false);
  if (height > cuts.RunLength() / 2) {
    return ErrorAt(fusion, "cannot be cut into tiles of %d rows", height)
        .Hint("they may take up to half of a run of %d", cuts.RunLength());
  }
  if (height > 0) return ChainTiles{cuts.WithHeight(height), sums};
  if (cuts.Allow(tiles)) return ChainTiles{{{tiles}}, sums};
  return ErrorAt(fusion, "cannot be cut into %d tiles", tiles)
      .Hint("the number must divide its %d rows, along whole dimensions", cuts.rows);
}

double RoughCycles(const Body& body, const CpuTarget& target) {
  return Cycles(target, TotalCost(body) * ByteWidth(kF32) / target.vector_bytes);
}

std::optional<ForkTest> ChooseForkTest(const Body& body, const CpuTarget& target) {
  ForkTest test;
  const Nest* nest = std::get_if<Nest>(&body.work);
  if (const auto* chain = std::get_if<ChainBody>(&body.work)) {
    auto slowest = std::ranges::max_element(
        chain->links, {}, [](const ChainBody::Link& link) { return TotalCost(link.nest); });
    test.link = slowest - chain->links.begin();
    nest = &slowest->nest;
  }
  if (nest == nullptr || nest->LimitedAxes() == 0) return std::nullopt;
  double cycles = RoughCycles(body, target);
  test.least_points = static_cast<int64_t>(static_cast<double>(nest->PointCount(nest->LoopAxes())) *
                                           std::min(2 * target.launch_cycles / cycles, 1.0));
  return test;
}

absl::StatusOr<CpuSchedule> ScheduleForCpu(const Body& body, const Instruction& fusion,
                                           const CpuSite& site) {
  using Work = absl::StatusOr<decltype(CpuSchedule::work)>;
  auto without_choices = [&](decltype(CpuSchedule::work) work) -> Work {
    RETURN_IF_ERROR(CheckHasNoChoices(fusion));
    return work;
  };
  double cycles = RoughCycles(body, site.target);
  Work work = Switch(
      body.work,
      [&](const Nest& nest) -> Work {
        ASSIGN_OR_RETURN(NestPlan plan, PlanAsChosen(nest, fusion, site));
        cycles = plan.cycles;
        return CompletePlan(std::move(plan), site);
      },
      [&](const ChainBody& chain) -> Work {
        ASSIGN_OR_RETURN(ChainTiles tiles, ChosenTiles(chain, fusion));
        ASSIGN_OR_RETURN(ChainSchedule schedule, ScheduleChain(chain, tiles, site));
        cycles = schedule.cycles;
        return schedule;
      },
      [&](const SortBody& sort) {
        if (auto keyed = ScheduleKeyedSort(sort, site)) return without_choices(*std::move(keyed));
        return without_choices(ScheduleMergeSort(sort, site));
      },
      [&](const TopKBody& top_k) { return without_choices(ScheduleTopK(top_k, site)); },
      [&](const ScanBody& scan) { return without_choices(ScheduleScan(scan, site)); },
      [&](const FftBody& fft) { return without_choices(ScheduleFft(fft, site)); });
  RETURN_IF_ERROR(work.status());
  return CpuSchedule{site.is_inlined, *std::move(work), ChooseForkTest(body, site.target),
                     site.may_fork, cycles};
}

absl::StatusOr<gpu::Schedule> ScheduleForGpu(const Body& body, const Instruction& fusion,
                                             const gpu::Site& site) {
  int64_t tiles = 0;
  if (const auto* chain = std::get_if<ChainBody>(&body.work)) {
    ASSIGN_OR_RETURN(ChainTiles chosen, ChosenTiles(*chain, fusion));
    if (chosen.bands[0].length > 1 || std::ranges::count(chosen.sums, true) > 0)
      return ErrorAt(fusion, "is a chain that only a CPU can run");
    tiles = chosen.bands[0].count();
    for (const ChainBody::Link& link : chain->links)
      RETURN_IF_ERROR(CheckHasNoChoices(*link.fusion));
  } else {
    RETURN_IF_ERROR(CheckHasNoChoices(fusion));
  }
  return gpu::ScheduleBody(body, tiles, site);
}

}  // namespace

absl::StatusOr<Kernel> MakeKernel(const Body& body, const Instruction& fusion, const Target& target,
                                  Embedding embedding) {
  bool is_inline = embedding == Embedding::kInline;
  Kernel kernel{body};
  if (embedding == Embedding::kInThread) {
    RETURN_IF_ERROR(CheckHasNoChoices(fusion));
    kernel.schedule = gpu::ScheduleInThread(std::get<Nest>(body.work));
  } else if (target.is_gpu()) {
    ASSIGN_OR_RETURN(kernel.schedule, ScheduleForGpu(body, fusion, {target.gpu, is_inline}));
  } else {
    ASSIGN_OR_RETURN(
        kernel.schedule,
        ScheduleForCpu(body, fusion,
                       {target.cpu, /*may_fork=*/embedding == Embedding::kAlone, is_inline}));
  }
  return kernel;
}

}  // namespace xjitc
