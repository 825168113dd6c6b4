#include "passes/bodies/make_body.h"

#include "ir/analysis/cumulative.h"
#include "ir/rewrite/ops.h"
#include "passes/bodies/make_nest.h"
#include "passes/bodies/tiling.h"
#include "passes/lowering/fft/fft_kernel.h"

namespace xjitc {
namespace {

Input InputOf(const Instruction& parameter) {
  return {parameter.as<ParameterAttrs>().number, parameter.shape.type};
}

Lines LinesOf(const Computation& kernel, int64_t dimension) {
  return Lines::Along(kernel[kernel[kernel.root].operands[0]].shape.dims, dimension);
}

SortBody MakeSort(const Module& module, const Computation& kernel) {
  const Instruction& root = kernel[kernel.root];
  const auto& attrs = root.as<SortAttrs>();
  SortBody sort{.lines = LinesOf(kernel, attrs.dimensions[0]),
                .comparator = &module[attrs.to_apply]};
  for (InstId operand : root.operands) sort.arrays.push_back(InputOf(kernel[operand]));
  return sort;
}

TopKBody MakeTopK(const Computation& kernel) {
  const Instruction& operand = kernel[kernel[kernel.root].operands[0]];
  const auto& attrs = kernel[kernel.root].as<TopKAttrs>();
  return {LinesOf(kernel, operand.shape.rank() - 1), InputOf(operand), attrs.k, attrs.largest};
}

ScanBody MakeScan(const Module& module, const Computation& kernel) {
  const Instruction& root = kernel[kernel.root];
  Cumulative cumulative = *MatchCumulative(kernel, root);
  const Computation& combiner = module[root.as<ReduceWindowAttrs>().to_apply];
  ScanBody scan{.lines = LinesOf(kernel, cumulative.dimension),
                .reverse = cumulative.reverse,
                .combiner = &combiner,
                .opcode = MatchCombiner(combiner)};
  size_t count = root.operands.size() / 2;
  for (size_t i = 0; i < count; ++i) {
    scan.arrays.push_back(InputOf(kernel[root.operands[i]]));
    const Instruction& initial = kernel[root.operands[count + i]];
    if (initial.opcode == kConstant) {
      scan.initial.emplace_back(initial.as<ConstantAttrs>().literal);
    } else {
      scan.initial.emplace_back(InputOf(initial));
    }
  }
  return scan;
}

decltype(Body::work) MakeWork(const Module& module, const Computation& kernel) {
  switch (KindOfKernel(kernel)) {
    case KernelKind::kSort:
      return MakeSort(module, kernel);
    case KernelKind::kTopK:
      return MakeTopK(kernel);
    case KernelKind::kScan:
      return MakeScan(module, kernel);
    case KernelKind::kFft:
      return MatchFftKernel(kernel).value();
    case KernelKind::kChain:
      return MakeChain(module, kernel);
    case KernelKind::kNest:
      break;
  }
  return MakeNest(module, kernel);
}

}  // namespace

ChainBody MakeChain(const Module& module, const Computation& kernel) {
  using Kind = ChainBody::Array::Kind;
  ChainBody chain;
  std::map<ChainArray, int64_t> positions;
  auto add = [&](ChainArray array, ChainBody::Array description) {
    chain.arrays.push_back(std::move(description));
    return positions[array] = std::ssize(chain.arrays) - 1;
  };
  for (InstId id : kernel.ids()) {
    const Instruction& op = kernel[id];
    if (op.opcode == kParameter) add({id, 0}, {op.shape, Kind::kOperand, InputOf(op).operand});
    if (op.opcode != kFusion) continue;
    ChainBody::Link link{.nest = MakeNest(module, module[op.as<FusionAttrs>().calls]),
                         .fusion = &op};
    for (InstId operand : op.operands)
      link.operands.push_back(positions.at(ArrayOf(kernel, operand)));
    for (const Shape& shape : op.shape.Leaves()) {
      link.results.push_back(add({id, std::ssize(link.results)}, {shape}));
    }
    chain.links.push_back(std::move(link));
  }
  int64_t number = 0;
  for (InstId id : ResultsOf(kernel)) {
    ChainBody::Array& array = chain.arrays[positions.at(ArrayOf(kernel, id))];
    array.kind = Kind::kResult;
    array.number = number++;
  }
  return chain;
}

const Body& KernelBodies::Of(const Instruction& fusion) {
  auto [entry, is_new] = bodies_.try_emplace(classes_.Representative(fusion));
  if (is_new) {
    const Computation& kernel = module_[entry->first];
    entry->second = {kernel.TupleOf(kernel.Parameters()).elements, kernel.result_shape().Leaves(),
                     MakeWork(module_, kernel)};
  }
  return entry->second;
}

}  // namespace xjitc
