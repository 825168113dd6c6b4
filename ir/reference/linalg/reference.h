// The routines of `routines.def` as the textbooks have them, in double precision: unblocked
// elimination, explicit reflectors and Jacobi's rotations. Only the general eigenproblem, whose
// order of results is LAPACK's own, is left to that library.

#pragma once

#include <complex>
#include <vector>

#include "ir/calls/routines.h"

namespace xjitc {

// A column-major matrix of `double` or `std::complex<double>`. A vector has one column, and a
// number one element.
template <typename T>
struct Dense {
  Dense(int64_t rows, int64_t columns) : rows(rows), columns(columns), elements(rows * columns) {}

  T& operator()(int64_t i, int64_t j = 0) { return elements[j * rows + i]; }
  T operator()(int64_t i, int64_t j = 0) const { return elements[j * rows + i]; }

  int64_t rows;
  int64_t columns;
  std::vector<T> elements;
};

// One member of a batch. Real and integer arrays are held as T too. Outputs start as zeros.
template <typename T>
struct ReferenceProblem {
  absl::string_view options;
  double epsilon;  // Of the type that the program computes in.
  std::vector<Dense<T>> inputs;
  std::vector<Dense<T>> outputs;

  bool Has(absl::string_view option) const { return absl::StrContains(options, option); }
};

// An error's message continues a sentence about the call.
template <typename T>
absl::Status SolveByReference(Routine routine, ReferenceProblem<T>& problem);

// The part of it that loads the system's LAPACK: `kGeev` and `kGees`.
template <typename T>
absl::Status SolveByLapack(Routine routine, ReferenceProblem<T>& problem);

}  // namespace xjitc
