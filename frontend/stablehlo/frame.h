// A computation that is being imported, with the values of the MLIR region that it comes from.
//
// It also works out each small array of integers that follows from constants. That is how the sizes
// which a polymorphic module computes become known, without a pass of their own.

#pragma once

#include <optional>

#include "absl/container/flat_hash_map.h"
#include "frontend/mlir/document.h"
#include "frontend/stablehlo/ranged_values.h"
#include "ir/rewrite/builder.h"

namespace xjitc::stablehlo {

// What is known of a value, in a form that holds in any frame. Formulas are of ranged sizes.
struct Facts {
  std::optional<Literal> value;
  Dims elements;  // Formulas, or empty.
  Dims sizes;     // Formulas, or empty for a static array.
};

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

  // Null unless the program has ranged sizes, and this computation takes them.
  RangedValues* ranged() const { return ranged_.get(); }
  // `sizes` are what `outer.RangedSizes()` become here.
  void TakeRangedSizes(SizeAlgebra& algebra, Tensors sizes);
  Tensors RangedSizes() const { return ranged_ ? ranged_->sizes() : Tensors(); }
  // The first op that could not take an array with a ranged dimension.
  std::optional<Opcode> refused() const { return refused_; }

  // A value crosses to another frame as a static array, and is given its facts again there.
  Facts FactsOf(Tensor value) const;
  Tensor Static(Tensor value) const { return ranged_ ? Padded::Of(value).data : value; }
  // For where the reader cannot be seen: see `Padded::Unneeded`.
  Tensor Stored(Tensor value) const { return ranged_ ? Padded::Of(value).Unneeded() : value; }
  Tensor Assume(Tensor value, const Facts& facts);

 private:
  void Fold(Tensor op);
  Tensor Rebuild(Tensor outer_value);

  Frame* outer_;
  absl::flat_hash_map<mlir::ValueId, Tensor> values_;
  absl::flat_hash_map<InstId, Literal> known_;
  std::unique_ptr<RangedValues> ranged_;
  std::optional<Opcode> refused_;
};

}  // namespace xjitc::stablehlo
