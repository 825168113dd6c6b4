// Integer expressions over bounded variables, which say where an op reads and writes.
//
// An expression is a constant plus a sum of multiples of atoms, and an atom is a variable or a
// floor division by a constant. There is no remainder: x % c is written x - c * (x / c). Taking an
// offset apart and putting it together again, as a reshape does, then cancels by plain addition.

#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ir/support/dims.h"

namespace xjitc {

// Both ends belong to it.
struct Interval {
  int64_t min = 0;
  int64_t max = 0;

  bool Within(int64_t low, int64_t high) const { return low <= min && max <= high; }
  auto operator<=>(const Interval&) const = default;
};

class IndexExpr {
 public:
  struct Atom;
  struct Term {
    std::shared_ptr<const Atom> atom;
    int64_t coefficient;
  };

  IndexExpr(int64_t constant = 0) : constant_(constant) {}
  explicit IndexExpr(Term term) : terms_{std::move(term)} {}
  // A variable that takes the values 0 to `extent` - 1. One `id` must always have one extent.
  static IndexExpr Variable(int32_t id, int64_t extent);

  int64_t constant() const { return constant_; }
  const std::vector<Term>& terms() const { return terms_; }
  bool is_constant() const { return terms_.empty(); }
  // Holds every value that the expression can take.
  Interval Range() const;
  // The sum of the largest sizes that its parts can have, however they cancel. It must stay within
  // 64 bits: see `IsTooIntricate` in `passes/bodies/make_nest.h`.
  double Magnitude() const;
  // The terms inside its divisions, at any depth.
  int64_t DividedTermCount() const;
  // How far the expression moves when variable `id` grows by one, unless a division makes that
  // vary.
  std::optional<int64_t> Stride(int32_t id) const;
  void ForEachVariable(absl::FunctionRef<void(int32_t id)> visit) const;
  // Replaces every variable, and simplifies.
  IndexExpr Substitute(absl::FunctionRef<IndexExpr(int32_t id)> replacement) const;
  std::string ToString(absl::FunctionRef<std::string(int32_t id)> name_of_variable) const;

  friend IndexExpr operator+(const IndexExpr& a, const IndexExpr& b);
  friend IndexExpr operator-(const IndexExpr& a, const IndexExpr& b) { return a + b * -1; }
  friend IndexExpr operator*(IndexExpr a, int64_t factor);
  // Both round down, and take a positive divisor.
  friend IndexExpr operator/(const IndexExpr& a, int64_t divisor);
  friend IndexExpr operator%(const IndexExpr& a, int64_t divisor) {
    return a - a / divisor * divisor;
  }
  // An order on how expressions are written, for use as keys.
  friend std::strong_ordering operator<=>(const IndexExpr& a, const IndexExpr& b);
  friend bool operator==(const IndexExpr& a, const IndexExpr& b) { return std::is_eq(a <=> b); }

 private:
  std::pair<IndexExpr, IndexExpr> SplitMultiples(int64_t divisor) const;

  int64_t constant_ = 0;
  std::vector<Term> terms_;  // Sorted by atom, each atom once, no coefficient 0.
};

struct IndexExpr::Atom {
  int64_t divisor = 0;  // 0 for a variable.
  int32_t variable = 0;
  IndexExpr numerator;  // Never negative.
  Interval range;

  bool is_variable() const { return divisor == 0; }
  auto operator<=>(const Atom&) const = default;
};

// A position in an array: one expression per dimension.
using Index = std::vector<IndexExpr>;

// Between a position in a row-major array of size `dims` and its offset in elements. An offset
// outside the array puts only the first dimension out of range.
IndexExpr Linearize(const Index& index, const Dims& dims);
Index Delinearize(IndexExpr offset, const Dims& dims);

}  // namespace xjitc
