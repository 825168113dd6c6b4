// Replaces ops on constants by their values, which the interpreter gives.
//
// Broadcasts, iotas and cheap arithmetic on them are known but not stored: as constants they would
// fill the object file, and take longer to read than to compute. An op is folded if its result is
// small, or no larger than the constants that it replaces, or costly for its size.

#pragma once

#include <optional>

#include "passes/simplify/facts.h"

namespace xjitc {

// The interpreter is slow, so a pass may give it only so many elements in all.
struct FoldingBudget {
  double steps = 1 << 22;
};

// How a value follows from constants.
struct Derivation {
  bool is_known = false;
  double steps = 0;         // To compute it.
  double stored_bytes = 0;  // Of the constants that it comes from.
};

class ConstantFolder : private Facts<Derivation> {
 public:
  explicit ConstantFolder(FoldingBudget& budget) : budget_(budget) {}

  std::optional<Tensor> Fold(Tensor op);
  bool IsKnown(Tensor x) { return Of(x).is_known; }
  // The value of `x`, if it is known and the budget allows.
  std::optional<Literal> ValueOf(Tensor x);
  // The same for a table that follows from positions and much smaller constants. It may take all of
  // the budget.
  std::optional<Literal> ValueOfTable(Tensor x);

 private:
  Derivation Derive(Tensor op) override;
  bool IsWorthFolding(Tensor op);

  FoldingBudget& budget_;
};

}  // namespace xjitc
