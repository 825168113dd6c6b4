// A computation that is being imported, with the values of the MLIR region that it comes from.
//
// It also works out each small array of integers that follows from constants. That is how the sizes
// which a polymorphic module computes become known, without a pass of their own.

#pragma once

#include <optional>

#include "absl/container/flat_hash_map.h"
#include "frontend/mlir/document.h"
#include "ir/rewrite/builder.h"

namespace xjitc::stablehlo {

class Frame final : public Builder {
 public:
  // `outer` holds the region's operation, and is null for a function.
  Frame(Module& module, std::string name, Frame* outer)
      : Builder(module, std::move(name)), outer_(outer) {}

  Tensor Add(Instruction instruction) override;
  // The same for one that comes from the input, and so may not be valid. Its shape is as declared.
  absl::StatusOr<Tensor> Check(Instruction instruction);
  absl::StatusOr<Tensor> CheckedTuple(const Tensors& elements);
  absl::StatusOr<Tensor> CheckedParameter(Shape shape, std::string name = "");

  void Bind(mlir::ValueId id, Tensor value) { values_[id] = value; }
  // One of its own, or a constant from outside, which it builds again.
  std::optional<Tensor> Find(mlir::ValueId id);
  // Whether an inner frame would.
  bool IsConstant(Tensor value) const;

  // Null unless it is known.
  const Literal* Known(Tensor value) const;
  void SetKnown(Tensor value, const Literal& literal) { known_[value.id()] = literal; }

 private:
  Tensor Rebuild(Tensor outer_value);

  Frame* outer_;
  absl::flat_hash_map<mlir::ValueId, Tensor> values_;
  absl::flat_hash_map<InstId, Literal> known_;
};

}  // namespace xjitc::stablehlo
