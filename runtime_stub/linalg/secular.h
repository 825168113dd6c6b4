// The eigenvalues and eigenvectors of diag(poles) + z z^T, in time quadratic in its size.
//
// The values are the roots of 1 + sum(z[i]^2 / (poles[i] - x)), one after each pole. A root is kept
// as an offset from the nearer pole, so that its distance to any pole has full relative accuracy.
// The vectors are made from the z for which the computed roots are exact, and so are orthogonal
// however close the roots lie (Gu and Eisenstat, SIAM J. Matrix Anal. Appl. 16, 1995).

#pragma once

#include <cstdint>

namespace xjitc_v2::linalg {

struct Root {
  double pole;
  double offset;

  double value() const { return pole + offset; }
  double DistanceTo(double other_pole) const { return (other_pole - pole) - offset; }
};

// The poles ascend strictly, and no z is zero. Only `SquaredLength` takes them in any order.
struct SecularEquation {
  int64_t size;
  const double* poles;
  const double* z;

  Root FindRoot(int64_t i, double roundoff) const;
  // z[i] as all the `roots` would have it.
  double FitWeight(int64_t i, const Root* roots) const;
  // Of the eigenvector with the elements z[i] / root.DistanceTo(poles[i]).
  double SquaredLength(Root root) const;
};

}  // namespace xjitc_v2::linalg
