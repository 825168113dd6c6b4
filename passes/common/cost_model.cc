#include "passes/common/cost_model.h"

#include <algorithm>
#include <cmath>

#include "ir/support/overloaded.h"

namespace xjitc {

int OpCost(Opcode opcode, ElementType type) {
  int wide = ByteWidth(type) == 8 ? 2 : 1;
  switch (opcode) {
    case kDivide:
    case kRemainder:
      return IsFloat(type) && opcode == kDivide ? 6 : 20;
    case kSqrt:
    case kRsqrt:
      return 8;
    case kExp:
    case kExp2:
    case kExpm1:
    case kLog:
    case kLog1p:
    case kLog2:
    case kLogistic:
    case kTanh:
    case kErf:
    case kSin:
    case kCos:
      return 16 * wide;
    case kPower:
    case kAtan2:
    case kAcos:
    case kAcosh:
    case kAsin:
    case kAsinh:
    case kAtanh:
    case kCbrt:
    case kCosh:
    case kSinh:
    case kTan:
      return 40 * wide;
    default:
      return 1;
  }
}

int NodeCost(const Nest& nest, const Node& node) {
  switch (node.kind) {
    case Node::Kind::kConstant:
    case Node::Kind::kReduced:
      return 0;
    case Node::Kind::kOp:
      return OpCost(node.opcode, nest[node.inputs.back()].type);
    case Node::Kind::kReduce:
      return node.extreme ? 5 : node.combiner ? node.combiner->size() : 1;
    default:
      return 1;
  }
}

double TotalCost(const Nest& nest) {
  AxisSet reduced = nest.AxesOfKind(Axis::Kind::kReduced);
  auto outer_points = static_cast<double>(nest.PointCount(nest.LoopAxes() & ~reduced));
  double inner_points = outer_points * static_cast<double>(nest.PointCount(reduced));
  double cost = 0;
  for (NodeId id : nest.order) {
    const Node& node = nest[id];
    bool inner = (node.axes & reduced) || node.kind == Node::Kind::kReduce;
    if (inner || (node.axes & nest.LoopAxes())) {
      cost += NodeCost(nest, node) * (inner ? inner_points : outer_points);
    }
  }
  for (const Store& store : nest.stores) cost += 2 * (store.inner ? inner_points : outer_points);
  return cost;
}

double TotalCost(const Body& body) {
  auto sorting = [](const Lines& lines) {
    auto size = static_cast<double>(lines.count * lines.length);
    return size * (4 * std::pow(std::log2(size), 2));
  };
  return Switch(
      body.work, [](const Nest& nest) { return TotalCost(nest); },
      [](const ChainBody& chain) {
        double cost = 0;
        for (const ChainBody::Link& link : chain.links) cost += TotalCost(link.nest);
        return cost;
      },
      [&](const SortBody& sort) { return sorting(sort.lines); },
      [&](const TopKBody& top_k) { return sorting(top_k.lines); },
      [](const ScanBody& scan) {
        return 16 * static_cast<double>(scan.lines.count * scan.lines.length);
      },
      [](const FftBody& fft) { return 2 * fft.Flops(); });
}

double LoadCost(const Machine& machine, int64_t size_bytes) {
  return size_bytes > machine.cached_bytes ? 4 : 1;
}

double Cycles(const Machine& machine, double instructions, double bytes) {
  return std::max(instructions / machine.instructions_per_cycle, bytes / machine.bytes_per_cycle);
}

int64_t TaskCount(const Machine& machine, double cycles) {
  // Two tasks pay sooner than many, if their cores are close. If not, the runtime finds that out.
  constexpr double kLeastLaunchesToFork = 0.6;
  double launches = cycles / machine.launch_cycles;
  if (launches < kLeastLaunchesToFork) return 1;
  double tasks = std::clamp(launches, 2.0, static_cast<double>(machine.most_threads));
  return FloorPowerOfTwo(static_cast<int64_t>(tasks));
}

double LaunchCost(const Machine& machine) {
  return machine.launch_cycles * machine.instructions_per_cycle;
}

}  // namespace xjitc
