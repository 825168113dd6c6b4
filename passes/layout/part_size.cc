#include "passes/layout/part_size.h"

#include <algorithm>
#include <cmath>

#include "ir/analysis/index_expr.h"
#include "passes/common/cost_model.h"
#include "passes/layout/axis_graph.h"

namespace xjitc {
namespace {

// Of an op: those that repay the start of its loops, and those it gets if parts are plenty.
constexpr double kLeastPoints = 256;
constexpr double kAmplePoints = 8192;
// Both beside the cost of another op's point.
constexpr double kProductCost = 0.25;
constexpr double kUncachedCopyCost = 5;

constexpr double kMaxCopyingShare = 0.15;
constexpr int64_t kMinProductRows = 32;
// With fewer, a program without a loop has few forks to save.
constexpr int64_t kMinUnfusedOps = 8;
// That the whole work must be worth.
constexpr double kMinForks = 2;
constexpr double kMinForksWithoutLoop = 8;

// The divisor of `count` that is nearest to `wanted`, and leaves few of `lanes` empty.
std::optional<int64_t> ChooseDivisor(int64_t count, Interval allowed, double wanted,
                                     int64_t lanes) {
  constexpr double kMaxCost = 1.45;
  std::optional<int64_t> best;
  double least = kMaxCost;
  for (int64_t size = allowed.min; size <= std::min(count / 2, allowed.max); ++size) {
    if (count % size != 0) continue;
    double ratio = static_cast<double>(size) / wanted;
    int64_t parts = count / size;
    double cost = static_cast<double>(RoundUp(size, lanes)) / static_cast<double>(size) *
                  static_cast<double>(RoundUp(parts, 2)) / static_cast<double>(parts) *
                  (1 + (ratio < 1 ? 0.15 : 0.05) * std::fabs(std::log2(ratio)));
    if (cost < least) std::tie(best, least) = std::pair(size, cost);
  }
  return best;
}

// What it costs, in points, to copy one member out of the inputs and into the results.
double CopyingCost(const Part& part, int64_t count, const Dims& wanted, const CpuTarget& cpu) {
  int64_t size_bytes = 0;
  for (size_t i = 0; i < part.inputs.size(); ++i) {
    if (part.input_dimensions[i] != kNoAxis) size_bytes += part.inputs[i].shape().size_bytes();
  }
  for (int64_t i : wanted) size_bytes += count * part.work.result_shape().elements[i].size_bytes();
  return static_cast<double>(size_bytes) / static_cast<double>(count * ByteWidth(kF32)) *
         (size_bytes > cpu.l2_bytes / 2 ? kUncachedCopyCost : 1);
}

}  // namespace

std::optional<int64_t> ChoosePartSize(const Part& part, int64_t count, const Dims& wanted,
                                      const CpuTarget& cpu) {
  const PartSurvey& survey = part.survey;
  int64_t lanes = cpu.vector_bytes / ByteWidth(kF32);
  double work = survey.points - (1 - kProductCost) * survey.product_points;
  double cycles = Cycles(cpu, work * static_cast<double>(count) / static_cast<double>(lanes));
  double copying = CopyingCost(part, count, wanted, cpu);
  // One member alone keeps nothing, which can be worth more than the batch's vectors.
  double work_alone = static_cast<double>(lanes) * (work - survey.kept_points) + copying;
  if (2 * survey.kept_points > work_alone) return 1;
  if (cycles < (survey.has_loop ? kMinForks : kMinForksWithoutLoop) * cpu.launch_cycles ||
      survey.shared_factor_bytes > cpu.l2_bytes / 2 || copying > kMaxCopyingShare * work ||
      (!survey.has_loop &&
       (survey.op_count < kMinOpsWithoutLoop || survey.unfused_count < kMinUnfusedOps))) {
    return std::nullopt;
  }
  if (8 * survey.narrow_points < survey.points) lanes = 1;  // One member fills vectors.
  int64_t least = 4 * survey.product_points > survey.points ? kMinProductRows : 1;
  double points_per_op = work / survey.op_runs;
  double for_each_thread = static_cast<double>(count) / static_cast<double>(cpu.most_threads);
  double best = std::max({kLeastPoints / points_per_op,
                          std::min(kAmplePoints / points_per_op, for_each_thread),
                          8 * survey.shared_points / work,
                          static_cast<double>(std::max(lanes, least > 1 ? 2 * least : 1))});
  int64_t most = kMaxPartBytes / std::max<int64_t>(survey.largest_bytes, 1);
  std::optional<int64_t> size = ChooseDivisor(count, {least, most}, best, lanes);
  // A few large parts would leave most cores of a large machine idle.
  if (size && count / *size < TaskCount(cpu, cycles / survey.op_runs)) return std::nullopt;
  return size;
}

}  // namespace xjitc
