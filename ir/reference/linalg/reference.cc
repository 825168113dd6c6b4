#include "ir/reference/linalg/reference.h"

#include <algorithm>
#include <limits>
#include <span>

namespace xjitc {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr int kMaxJacobiSweeps = 60;

double Conj(double x) { return x; }
std::complex<double> Conj(std::complex<double> z) { return std::conj(z); }

// The measure by which LAPACK picks pivots.
double PivotSize(auto x) { return std::abs(std::real(x)) + std::abs(std::imag(x)); }

// The positions of `keys`, from that of the least.
Dims Ascending(const std::vector<double>& keys) {
  Dims order = Sequence(0, std::ssize(keys));
  std::ranges::sort(order, {}, [&](int64_t i) { return std::pair(keys[i], i); });
  return order;
}

// ---- Whole matrices ----

template <typename T>
Dense<T> Tabulate(int64_t rows, int64_t columns, auto element) {
  Dense<T> a(rows, columns);
  for (int64_t j = 0; j < columns; ++j) {
    for (int64_t i = 0; i < rows; ++i) a(i, j) = element(i, j);
  }
  return a;
}

template <typename T>
Dense<T> Identity(int64_t rows, int64_t columns) {
  return Tabulate<T>(rows, columns, [](int64_t i, int64_t j) { return i == j ? 1.0 : 0.0; });
}

template <typename T>
Dense<T> Adjoint(const Dense<T>& a) {
  return Tabulate<T>(a.columns, a.rows, [&](int64_t i, int64_t j) { return Conj(a(j, i)); });
}

template <typename T>
Dense<T> PickColumns(const Dense<T>& a, const Dims& columns) {
  return Tabulate<T>(a.rows, std::ssize(columns),
                     [&](int64_t i, int64_t j) { return a(i, columns[j]); });
}

template <typename T>
Dense<T> HermitianFromLower(const Dense<T>& a) {
  return Tabulate<T>(a.rows, a.rows, [&](int64_t i, int64_t j) {
    return i == j ? T(std::real(a(i, i))) : i > j ? a(i, j) : Conj(a(j, i));
  });
}

template <typename T>
bool IsFinite(const Dense<T>& a) {
  return std::ranges::all_of(a.elements, [](T x) { return std::isfinite(std::abs(x)); });
}

// The length of column `j`, from row `begin` up to row `end`.
template <typename T>
double ColumnLength(const Dense<T>& a, int64_t j, int64_t begin, int64_t end) {
  double length = 0;
  for (int64_t i = begin; i < end; ++i) length = std::hypot(length, std::abs(a(i, j)));
  return length;
}

// ---- Elimination ----

template <typename T>
int64_t Cholesky(const Dense<T>& a, Dense<T>& l) {
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j <= i; ++j) {
      T rest = a(i, j);
      for (int64_t k = 0; k < j; ++k) rest -= l(i, k) * Conj(l(j, k));
      if (i == j && !(std::real(rest) > 0)) return i + 1;
      l(i, j) = i == j ? T(std::sqrt(std::real(rest))) : rest / l(j, j);
    }
  }
  return 0;
}

template <typename T>
Dense<T> Substitute(const ReferenceProblem<T>& problem, Dense<T> x) {
  const Dense<T>& a = problem.inputs[0];
  Dims order = Sequence(0, a.rows);
  if (problem.Has("upper")) std::ranges::reverse(order);
  bool unit_diagonal = problem.Has("unit");
  for (int64_t j = 0; j < x.columns; ++j) {
    for (int64_t done = 0; done < a.rows; ++done) {
      int64_t i = order[done];
      for (int64_t k : std::span(order).first(done)) x(i, j) -= a(i, k) * x(k, j);
      if (!unit_diagonal) x(i, j) /= a(i, i);
    }
  }
  return x;
}

// Eliminates below the diagonal of the first `pivots.rows` columns. Pivots smaller than `least` are
// enlarged to it. Rows more than `band` below the diagonal hold zeros. Gives LAPACK's `info`.
template <typename T>
int64_t Eliminate(Dense<T>& a, Dense<T>& pivots, int64_t band, double least = 0) {
  int64_t info = 0;
  for (int64_t k = 0; k < pivots.rows; ++k) {
    int64_t end = std::min(a.rows, k + band + 1);
    int64_t pivot = k;
    for (int64_t i = k; i < end; ++i) {
      if (PivotSize(a(i, k)) > PivotSize(a(pivot, k))) pivot = i;
    }
    pivots(k) = static_cast<double>(pivot + 1);
    for (int64_t j = 0; j < a.columns; ++j) std::swap(a(k, j), a(pivot, j));
    if (PivotSize(a(k, k)) < least) a(k, k) = std::copysign(least, std::real(a(k, k)));
    if (a(k, k) == 0.0 && info == 0) info = k + 1;
    for (int64_t i = k + 1; i < end; ++i) {
      if (a(k, k) != 0.0) a(i, k) /= a(k, k);
      for (int64_t j = k + 1; j < a.columns; ++j) a(i, j) -= a(i, k) * a(k, j);
    }
  }
  return info;
}

// Eliminates in the full matrix, with the right-hand sides beside it.
template <typename T>
void SolveTridiagonal(ReferenceProblem<T>& problem) {
  const std::vector<Dense<T>>& in = problem.inputs;
  std::vector<Dense<T>>& out = problem.outputs;
  int64_t n = in[0].rows;
  double peak = 0;
  Dense<T> a = Tabulate<T>(n, n + in[0].columns, [&](int64_t i, int64_t j) {
    if (j >= n) return in[0](i, j - n);
    T element = std::abs(i - j) <= 1 ? in[2 + j - i](i) : T(0);
    peak = std::max(peak, PivotSize(element));
    return element;
  });
  Dense<T> pivots(n, 1);
  double least = std::max(peak * problem.epsilon, std::numeric_limits<double>::min());
  out[4](0) = static_cast<double>(Eliminate(a, pivots, 1, problem.Has("perturb") ? least : 0));
  out[1] = in[1];
  out[3] = in[3];
  for (int64_t i = n - 1; i >= 0; --i) {
    for (int64_t j = 0; j < in[0].columns; ++j) {
      T rest = a(i, n + j);
      for (int64_t k = i + 1; k < std::min(n, i + 3); ++k) rest -= a(i, k) * out[0](k, j);
      out[0](i, j) = rest / a(i, i);
    }
    out[2](i) = a(i, i);
    if (i + 1 < n) out[3](i) = a(i, i + 1);
    if (i + 2 < n) out[1](i + 1) = a(i, i + 2);
  }
}

// ---- Reflectors ----

// H = I - tau v v^H.
template <typename T>
struct Reflector {
  Dense<T> v;
  T tau;

  // The one stored in `column` of `a`, below row `first`.
  static Reflector Stored(const Dense<T>& a, int64_t first, int64_t column, T tau) {
    auto element = [&](int64_t i, int64_t) { return i > first ? a(i, column) : T(i == first); };
    return {Tabulate<T>(a.rows, 1, element), tau};
  }

  // The one whose adjoint clears `column` between rows `first` and `end`, with LAPACK's signs.
  static Reflector Clearing(const Dense<T>& a, int64_t first, int64_t end, int64_t column) {
    T alpha = a(first, column);
    Reflector h = {Dense<T>(a.rows, 1), 0};
    h.v(first) = 1;
    if (ColumnLength(a, column, first + 1, end) == 0 && std::imag(alpha) == 0) return h;
    double beta = -std::copysign(ColumnLength(a, column, first, end), std::real(alpha));
    for (int64_t i = first + 1; i < end; ++i) h.v(i) = a(i, column) / (alpha - beta);
    h.tau = (beta - alpha) / beta;
    return h;
  }

  // Multiplies the columns of `c` from `first_column` on by H, or by its adjoint.
  void Apply(Dense<T>& c, bool adjoint, int64_t first_column = 0) const {
    if (tau == 0.0) return;
    for (int64_t j = first_column; j < c.columns; ++j) {
      T overlap = 0;
      for (int64_t i = 0; i < c.rows; ++i) overlap += Conj(v(i)) * c(i, j);
      overlap *= adjoint ? Conj(tau) : tau;
      for (int64_t i = 0; i < c.rows; ++i) c(i, j) -= overlap * v(i);
    }
  }

  void Store(Dense<T>& a, int64_t first, int64_t end, int64_t column) const {
    for (int64_t i = first + 1; i < end; ++i) a(i, column) = v(i);
  }
};

template <typename T>
void ClearColumn(Dense<T>& a, Dense<T>& tau, int64_t k) {
  auto h = Reflector<T>::Clearing(a, k, a.rows, k);
  h.Apply(a, /*adjoint=*/true, k);
  h.Store(a, k, a.rows, k);
  tau(k) = h.tau;
}

template <typename T>
Dense<T> MultiplyByQ(const Dense<T>& reflectors, const Dense<T>& tau, Dense<T> c, bool adjoint) {
  int64_t count = std::min({reflectors.rows, reflectors.columns, tau.rows});
  for (int64_t step = 0; step < count; ++step) {
    int64_t k = adjoint ? step : count - 1 - step;
    Reflector<T>::Stored(reflectors, k, k, tau(k)).Apply(c, adjoint);
  }
  return c;
}

// The columns that `pivots` marks come first. Of the others, each step takes the longest.
template <typename T>
void PivotedQr(Dense<T>& a, Dense<T>& pivots, Dense<T>& tau) {
  Dims order = Sequence(0, a.columns);
  auto swap_columns = [&](int64_t first, int64_t second) {
    std::swap(order[first], order[second]);
    for (int64_t i = 0; i < a.rows; ++i) std::swap(a(i, first), a(i, second));
  };
  int64_t marked = 0;
  for (int64_t j = 0; j < a.columns; ++j) {
    if (pivots(j) != 0.0) swap_columns(marked++, j);
  }
  for (int64_t k = 0; k < tau.rows; ++k) {
    auto length = [&](int64_t j) { return ColumnLength(a, j, k, a.rows); };
    if (k >= marked) swap_columns(k, std::ranges::max(Sequence(k, a.columns), {}, length));
    ClearColumn(a, tau, k);
  }
  for (int64_t j = 0; j < a.columns; ++j) pivots(j) = static_cast<double>(order[j] + 1);
}

// Clears below the subdiagonal, in the rows and columns from `begin` up to `end`.
template <typename T>
void ReduceToHessenberg(Dense<T>& a, Dense<T>& tau, int64_t begin, int64_t end) {
  for (int64_t k = begin; k + 1 < end; ++k) {
    auto h = Reflector<T>::Clearing(a, k + 1, end, k);
    a = Adjoint(a);
    h.Apply(a, /*adjoint=*/true);
    a = Adjoint(a);
    h.Apply(a, /*adjoint=*/true, k);
    h.Store(a, k + 1, end, k);
    tau(k) = h.tau;
  }
}

template <typename T>
int64_t Hessenberg(ReferenceProblem<T>& problem) {
  Dense<T>& a = problem.outputs[0] = problem.inputs[0];
  auto low = static_cast<int64_t>(std::real(problem.inputs[1](0)));
  auto high = static_cast<int64_t>(std::real(problem.inputs[2](0)));
  if (low < 1 || low > a.rows) return -2;
  if (high < low || high > a.rows) return -3;
  ReduceToHessenberg(a, problem.outputs[1], low - 1, high);
  return 0;
}

// From the upper triangle it works from the last column, which is the same on a reversed matrix.
template <typename T>
void Tridiagonalize(ReferenceProblem<T>& problem) {
  std::vector<Dense<T>>& out = problem.outputs;
  bool lower = problem.Has("lower");
  out[0] = problem.inputs[0];
  if (!lower) std::ranges::reverse(out[0].elements);
  Dense<T> a = HermitianFromLower(out[0]);
  ReduceToHessenberg(a, out[3], 0, a.rows);
  for (int64_t j = 0; j < a.rows; ++j) {
    out[1](j) = a(j, j) = std::real(a(j, j));
    if (j + 1 < a.rows) out[2](j) = a(j + 1, j) = std::real(a(j + 1, j));
    for (int64_t i = j; i < a.rows; ++i) out[0](i, j) = a(i, j);
  }
  for (int i = 0; i < 4 && !lower; ++i) std::ranges::reverse(out[i].elements);
}

// ---- Jacobi's method ----

// Mixes two columns so as to diagonalize the Hermitian matrix [[a, b], [conj(b), d]].
template <typename T>
struct JacobiRotation {
  JacobiRotation(double a, T b, double d) {
    double gap = (d - a) / (2 * std::abs(b));
    double tangent = std::copysign(1.0, gap) / (std::abs(gap) + std::hypot(1.0, gap));
    c = 1 / std::hypot(1.0, tangent);
    s = c * tangent * (b / std::abs(b));
  }

  void MixColumns(Dense<T>& m, int64_t p, int64_t q) const {
    for (int64_t i = 0; i < m.rows; ++i) {
      T old = m(i, p);
      m(i, p) = c * old - Conj(s) * m(i, q);
      m(i, q) = s * old + c * m(i, q);
    }
  }

  double c;
  T s;
};

// Visits each pair of indices until `rotate` finds nothing to do. Gives whether it got there.
bool SweepPairs(int64_t n, absl::FunctionRef<bool(int64_t, int64_t)> rotate) {
  for (int sweep = 0; sweep < kMaxJacobiSweeps; ++sweep) {
    bool rotated = false;
    for (int64_t q = 0; q < n; ++q) {
      for (int64_t p = 0; p < q; ++p) rotated |= rotate(p, q);
    }
    if (!rotated) return true;
  }
  return false;
}

template <typename T>
bool HermitianEigenvalues(Dense<T> a, Dense<T>& vectors, Dense<T>& values) {
  if (!IsFinite(a)) return false;
  vectors = Identity<T>(a.rows, a.rows);
  bool converged = SweepPairs(a.rows, [&](int64_t p, int64_t q) {
    if (std::abs(a(p, q)) <= kEpsilon * std::sqrt(std::abs(a(p, p))) * std::sqrt(std::abs(a(q, q))))
      return false;
    JacobiRotation<T> rotation(std::real(a(p, p)), a(p, q), std::real(a(q, q)));
    rotation.MixColumns(vectors, p, q);
    rotation.MixColumns(a, p, q);
    a = Adjoint(a);
    rotation.MixColumns(a, p, q);
    a(p, q) = a(q, p) = 0;
    return true;
  });
  std::vector<double> diagonal;
  for (int64_t i = 0; i < a.rows; ++i) diagonal.push_back(std::real(a(i, i)));
  Dims order = Ascending(diagonal);
  for (int64_t i = 0; i < a.rows; ++i) values(i) = diagonal[order[i]];
  vectors = PickColumns(vectors, order);
  return converged;
}

// Rotates the columns of a until they are orthogonal. Then a v = u s, and a QR factorization finds
// u also where s has zeros.
template <typename T>
bool SingularValues(Dense<T> a, std::vector<Dense<T>>& out) {
  int64_t n = a.columns;
  if (!IsFinite(a) || a.rows < n) return false;
  auto length = [&](int64_t j) { return ColumnLength(a, j, 0, a.rows); };
  double scale = std::numeric_limits<double>::min();
  for (T element : a.elements) scale = std::max(scale, std::abs(element));
  for (T& element : a.elements) element /= scale;
  Dense<T> v = Identity<T>(n, n);
  bool converged = SweepPairs(n, [&](int64_t p, int64_t q) {
    T overlap = 0;
    for (int64_t i = 0; i < a.rows; ++i) overlap += Conj(a(i, p)) * a(i, q);
    double first = length(p), second = length(q);
    if (std::min(first, second) < kEpsilon * kEpsilon) return false;
    if (std::abs(overlap) <= std::sqrt(a.rows) * 2 * kEpsilon * first * second) return false;
    JacobiRotation<T> rotation(first * first, overlap, second * second);
    rotation.MixColumns(a, p, q);
    rotation.MixColumns(v, p, q);
    return true;
  });
  std::vector<double> keys;
  for (int64_t j = 0; j < n; ++j) keys.push_back(-length(j));
  Dims order = Ascending(keys);
  for (int64_t j = 0; j < n; ++j) out[0](j) = -keys[order[j]] * scale;
  if (out.size() <= 8) return converged;

  a = PickColumns(a, order);
  Dense<T> tau(n, 1);
  for (int64_t k = 0; k < n; ++k) ClearColumn(a, tau, k);
  Dense<T> signs = Identity<T>(a.rows, out[8].columns);
  for (int64_t k = 0; k < n; ++k) signs(k, k) = std::copysign(1.0, std::real(a(k, k)));
  out[8] = MultiplyByQ(a, tau, signs, /*adjoint=*/false);
  out[9] = PickColumns(v, order);
  return converged;
}

}  // namespace

template <typename T>
absl::Status SolveByReference(Routine routine, ReferenceProblem<T>& problem) {
  const std::vector<Dense<T>>& in = problem.inputs;
  std::vector<Dense<T>>& out = problem.outputs;
  const Dense<T>& a = in[0];
  switch (routine) {
    case Routine::kPotrf:
      out[1](0) = static_cast<double>(Cholesky(a, out[0]));
      break;
    case Routine::kTrsmLeft:
      out[0] = Substitute(problem, in[1]);
      break;
    case Routine::kTrsmRight:
      out[0] = Adjoint(Substitute(problem, Adjoint(in[1])));
      break;
    case Routine::kGetrf:
      out[2](0) = static_cast<double>(Eliminate(out[0] = a, out[1], a.rows));
      break;
    case Routine::kGtsv:
      SolveTridiagonal(problem);
      break;
    case Routine::kGeqrf:
      out[0] = a;
      for (int64_t k = 0; k < out[1].rows; ++k) ClearColumn(out[0], out[1], k);
      break;
    case Routine::kOrgqr:
      out[0] = MultiplyByQ(a, in[1], Identity<T>(a.rows, a.columns), /*adjoint=*/false);
      break;
    case Routine::kOrmqr:
      out[0] = MultiplyByQ(a, in[1], in[2], problem.Has("adjoint"));
      break;
    case Routine::kSyevd:
      out[2](0) = HermitianEigenvalues(HermitianFromLower(a), out[0], out[1]) ? 0 : 1;
      break;
    case Routine::kGesvdValues:
    case Routine::kGesvdThin:
    case Routine::kGesvdFull:
      out[1](0) = SingularValues(a, out) ? 0 : 1;
      break;
    case Routine::kGehrd:
      out[2](0) = static_cast<double>(Hessenberg(problem));
      break;
    case Routine::kGeqp3:
      PivotedQr(out[0] = a, out[1] = in[1], out[2]);
      break;
    case Routine::kSytrd:
      Tridiagonalize(problem);
      break;
    case Routine::kGeev:
    case Routine::kGees:
      return SolveByLapack(routine, problem);
  }
  return absl::OkStatus();
}

template absl::Status SolveByReference(Routine, ReferenceProblem<double>&);
template absl::Status SolveByReference(Routine, ReferenceProblem<std::complex<double>>&);

}  // namespace xjitc
