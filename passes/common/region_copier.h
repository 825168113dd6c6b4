// Copies one region of a module whose split tuples change: elements go, or take other shapes.
//
// A pass says what becomes of each element and of each plain instruction. The copier keeps the
// loops, the conditionals and all that crosses their edges in step with that.

#pragma once

#include "ir/rewrite/builder.h"
#include "passes/common/region_edges.h"

namespace xjitc {

class RegionCopier {
 public:
  RegionCopier(Module& module, const RegionEdges& edges, const Region& region);
  virtual ~RegionCopier() = default;

  // Leaves the module as it is, since the copies of its other regions read it too.
  Computation Run();

 protected:
  virtual bool Keeps(InstId /*id*/) const { return true; }
  // These three are about an element of a split tuple's owner.
  virtual bool KeepsElement(RegionOp /*owner*/, int64_t /*element*/) const { return true; }
  virtual Shape ElementShape(RegionOp owner, int64_t element) const {
    return edges_[owner].shape.elements[element];
  }
  // What it is given where it was given `source`.
  virtual Tensor ElementValue(RegionOp /*owner*/, int64_t /*element*/, InstId source) {
    return value(source);
  }
  // For an instruction that is neither split nor an element of what is.
  virtual Tensor CopyPlain(InstId id, const Tensors& operands) {
    return builder_.Copy(old_[id], operands);
  }

  RegionOp site(InstId id) const { return {region_.id, id}; }
  const RegionEdges& edges() const { return edges_; }
  Tensor value(InstId id) const { return values_[id.index]; }

 private:
  Tensor Copy(InstId id);
  Tensor CopySplit(InstId id, Tensors operands);
  Tensor CopyTuple(InstId tuple, RegionOp owner);

  const RegionEdges& edges_;
  Region region_;
  const Computation& old_;
  Builder builder_;
  Tensors values_;  // By the `InstId::index` of the original.
};

}  // namespace xjitc
