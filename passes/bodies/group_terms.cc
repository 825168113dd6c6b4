#include "passes/bodies/group_terms.h"

#include <algorithm>

#include "passes/bodies/nest_builder.h"

namespace xjitc {
namespace {

NodeId Narrow(const Nest& nest, NodeId factor) {
  const Node& node = nest[factor];
  return node.kind == Node::Kind::kOp && node.opcode == kConvert ? node.inputs[0] : factor;
}

// One load, if the parts lie side by side from a multiple of their count on.
NodeId MakeWord(NestBuilder& builder, const std::vector<NodeId>& parts) {
  Nest& nest = builder.nest();
  auto count = std::ssize(parts);
  Node first = nest[parts[0]];
  bool is_whole = count * ByteWidth(first.type) == ByteWidth(kU32) && first.index % count == 0;
  for (int64_t i = 0; i < count; ++i) {
    const Node& part = nest[parts[i]];
    is_whole = is_whole && part.kind == Node::Kind::kLoad && part.inputs.empty() &&
               part.number == first.number && part.index == first.index + i;
  }
  if (!is_whole) return builder.Add({.kind = Node::Kind::kPack, .type = kU32, .inputs = parts});
  nest.word_operands.push_back(first.number);
  nest.operand_sizes.push_back(nest.operand_sizes[first.number] / count);
  return builder.Load(std::ssize(nest.operand_sizes) - 1, kU32, first.index / count,
                      builder.Boolean(true));
}

}  // namespace

ElementType FactorType(const Nest& nest, NodeId factor) { return nest[Narrow(nest, factor)].type; }

void GroupTerms(Nest& nest, Contraction& contraction, WordFactors factors) {
  contraction.words = factors;
  int count = ByteWidth(kU32) / ByteWidth(factors.left);
  std::vector<Axis> axes = nest.axes;
  axes.back().extent /= count;
  NestBuilder builder(axes, nest.operand_sizes);
  auto copier_of_term = [&](int term) {
    Index point;
    for (int axis = 0; axis < nest.axis_count(); ++axis)
      point.push_back(builder.nest().Coordinate(axis));
    point.back() = point.back() * count + term;
    return NestCopier(nest, builder, std::move(point));
  };
  for (NodeId* side : {&contraction.left, &contraction.right}) {
    std::vector<NodeId> parts;
    for (int term = 0; term < count; ++term)
      parts.push_back(copier_of_term(term).Copy(Narrow(nest, *side)));
    *side = MakeWord(builder, parts);
  }
  NestCopier copier = copier_of_term(0);
  NodeId product = nest[nest[contraction.reduced].inputs[0]].inputs[1];
  copier.Replace(product, builder.Op(kMultiply, {contraction.left, contraction.right}));
  contraction.reduced = copier.Copy(contraction.reduced);
  for (const Store& store : nest.stores) builder.AddStore(copier.Copy(store));
  copier.CopyLimits();
  nest = builder.Finish();
}

}  // namespace xjitc
