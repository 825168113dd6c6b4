#include "passes/common/region_copier.h"

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"

namespace xjitc {

RegionCopier::RegionCopier(Module& module, const RegionEdges& edges, const Region& region)
    : edges_(edges),
      region_(region),
      old_(module[region.id]),
      builder_(module, old_.name),
      values_(old_.size()) {}

Computation RegionCopier::Run() {
  for (InstId id : old_.ids()) {
    if (Keeps(id)) values_[id.index] = Copy(id);
  }
  return builder_.Release(edges_.GivesSplit(region_)
                              ? CopyTuple(old_.root, {region_.parent, region_.caller})
                              : value(old_.root));
}

Tensor RegionCopier::Copy(InstId id) {
  const Instruction& op = old_[id];
  Builder::Scope scope(builder_);
  scope.DerivedFrom(op);
  Tensors operands;
  for (InstId operand : op.operands) operands.push_back(value(operand));
  if (edges_.IsSplit(site(id))) return CopySplit(id, std::move(operands));
  if (op.opcode != kGetTupleElement || !edges_.IsSplit(site(op.operands[0])))
    return CopyPlain(id, operands);

  RegionOp owner = edges_.Owner(site(op.operands[0]));
  int64_t element = op.as<TupleIndexAttrs>().index, index = 0;
  for (int64_t i = 0; i < element; ++i) index += KeepsElement(owner, i);
  return Reissue(builder_, op, operands, TupleIndexAttrs{index}, ElementShape(owner, element));
}

Tensor RegionCopier::CopySplit(InstId id, Tensors operands) {
  const Instruction& op = old_[id];
  RegionOp owner = edges_.Owner(site(id));
  std::vector<Shape> shapes;
  for (int64_t i = 0; i < std::ssize(op.shape.elements); ++i) {
    if (KeepsElement(owner, i)) shapes.push_back(ElementShape(owner, i));
  }
  if (op.opcode == kWhile) operands[0] = CopyTuple(op.operands[0], site(id));
  for (size_t i = 1; i < operands.size(); ++i) {
    ComputationId branch = op.as<ConditionalAttrs>().branches[i - 1];
    operands[i] = CopyTuple(op.operands[i], {branch, builder_.module()[branch].Parameters()[0]});
  }
  return Reissue(builder_, op, operands, op.attrs, Shape::Tuple(std::move(shapes)));
}

// The operands of `tuple`, as the elements of `owner`.
Tensor RegionCopier::CopyTuple(InstId tuple, RegionOp owner) {
  Builder::Scope scope(builder_);
  scope.DerivedFrom(old_[tuple]);
  Tensors elements;
  for (int64_t i = 0; i < std::ssize(old_[tuple].operands); ++i) {
    if (KeepsElement(owner, i)) elements.push_back(ElementValue(owner, i, old_[tuple].operands[i]));
  }
  return MakeTuple(builder_, elements);
}

}  // namespace xjitc
