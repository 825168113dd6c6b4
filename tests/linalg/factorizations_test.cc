// JAX's linear algebra calls, by the identities that define them. The sizes reach each of the
// unrolled, small, lane-wise and blocked forms.

#include <gtest/gtest.h>

#include "absl/strings/str_format.h"
#include "tests/linalg/trial.h"

namespace xjitc {
namespace {

struct Case {
  const char* name;
  ElementType type;
  int64_t batch;
  int64_t n;
};

class Matrices : public testing::TestWithParam<Case> {
 protected:
  Shape Array(ElementType of, const Dims& dims = {}) const {
    return Shape::Array(of, Join({batch}, dims));
  }
  Tensor Random(int64_t rows, int64_t columns) {
    return trial.Random(type, {batch, rows, columns});
  }
  std::string Lapack(absl::string_view routine) const {
    char letter = type == kF32 ? 's' : type == kF64 ? 'd' : type == kC64 ? 'c' : 'z';
    return absl::StrFormat("lapack_%c%s_ffi", letter, routine);
  }

  static Tensor Identity(Tensor like) {
    return Convert(Eq(Positions(like, -2), Positions(like, -1)), like.type());
  }
  // The diagonal, and what is below or above it. The rest becomes `other`.
  static Tensor Triangle(Tensor a, bool lower, double other = 0) {
    Tensor rows = Positions(a, -2), columns = Positions(a, -1);
    return Select(lower ? rows >= columns : rows <= columns, a, other);
  }
  static Tensor Spoiled(Tensor a, bool lower) { return Triangle(a, lower, std::nan("")); }
  static Tensor Leading(Tensor a, int64_t dimension, int64_t count) {
    return SliceInDim(a, dimension, 0, count);
  }
  static Tensor ScaleColumns(Tensor a, Tensor factors) {
    return a * RepeatRow(Convert(factors, a.type()), a);
  }

  Tensor PositiveDefinite() {
    Tensor a = Random(n, n);
    return MatrixProduct(a, Adjoint(a)) + Identity(a) * n;
  }
  void ExpectZero(Tensor info) { trial.ExpectEqual(info, FullLike(info, 0)); }
  void ExpectOrthonormal(Tensor q) {
    Tensor gram = MatrixProduct(Adjoint(q), q);
    trial.ExpectEqual(gram, Identity(gram));
  }

  void StateCholesky(const std::string& target, bool lower, const std::string& options) {
    Tensor a = PositiveDefinite();
    Tensors out = trial.Call(target, {Spoiled(a, lower)}, {a.shape(), Array(kS32)}, options);
    Tensor l = lower ? Triangle(out[0], true) : Adjoint(Triangle(out[0], false));
    trial.ExpectEqual(MatrixProduct(l, Adjoint(l)), a);
    ExpectZero(out[1]);
    Tensor broken = Select(Positions(a, 1) >= n / 2, -a, a);
    Tensor info = trial.Call(target, {broken}, {a.shape(), Array(kS32)}, options)[1];
    trial.ExpectEqual(info, FullLike(info, n / 2 + 1));
  }

  void StateLu(const std::string& target, int64_t rows, int64_t columns) {
    int64_t k = std::min(rows, columns);
    Tensor a = Random(rows, columns);
    std::vector<Shape> shapes = {a.shape(), Array(kS32, {k}), Array(kS32)};
    Tensors out = trial.Call(target, {a}, shapes);
    Tensor order =
        trial.Call("cu_lu_pivots_to_permutation", {out[1] - 1}, {Array(kS32, {rows})})[0];
    Tensor places = Iota(trial.builder(), kS32, {batch, rows, rows}, 2);
    Tensor permutation = Convert(Eq(Repeat(order, places), places), type);
    Tensor l = Leading(Triangle(out[0], true), 2, k);
    l = l - l * Identity(l) + Identity(l);
    trial.ExpectEqual(MatrixProduct(l, Leading(Triangle(out[0], false), 1, k)),
                      MatrixProduct(permutation, a));
    trial.ExpectAsInterpreted(out[1]);
    Tensor info = trial.Call(target, {Select(Eq(Positions(a, 2), k / 2), 0, a)}, shapes)[2];
    trial.ExpectEqual(info, FullLike(info, k / 2 + 1));
  }

  void StateSolves(int64_t least_count = 0) {
    using enum MatrixTranspose;
    const TriangularSolveAttrs forms[] = {{true, true, false, kNoTranspose},
                                          {true, false, true, kNoTranspose},
                                          {false, true, false, kAdjoint},
                                          {false, false, false, kTranspose},
                                          {true, true, true, kTranspose}};
    Tensor full = Random(n, n) * (1.0 / static_cast<double>(n));
    full = full + Identity(full) * 2;
    int64_t count = 1;
    for (const TriangularSolveAttrs& form : forms) {
      Tensor b = form.left_side ? Random(n, least_count + count) : Random(least_count + count, n);
      count = count * 3 % 20;
      Tensor x = trial.builder().Op(kTriangularSolve, {Spoiled(full, form.lower), b}, form);
      Tensor a = Triangle(full, form.lower);
      if (form.unit_diagonal) a = a - a * Identity(a) + Identity(a);
      if (form.transpose_a != kNoTranspose)
        a = form.transpose_a == kAdjoint ? Adjoint(a) : Transposed(a);
      trial.ExpectEqual(form.left_side ? MatrixProduct(a, x) : MatrixProduct(x, a), b);
    }
  }

  Trial trial;
  ElementType type = GetParam().type;
  int64_t batch = GetParam().batch;
  int64_t n = GetParam().n;
};

using Elimination = Matrices;
class Large : public Matrices {};
class OnDevice : public Matrices {};
class Orthogonal : public Matrices {};

TEST_P(Elimination, Factors) {
  StateCholesky(Lapack("potrf"), n % 2 == 0,
                n % 2 == 0 ? "{uplo = 76 : ui8}" : "{uplo = 85 : ui8}");
  StateLu(Lapack("getrf"), n + n % 2, n + 1 - n % 2);
  trial.Check(200);
}

TEST_P(Elimination, Solves) {
  StateSolves();
  trial.Check(200);
}

// Products take several blocks each way, and threads share them and the solves.
TEST_P(Large, FactorsAndSolves) {
  StateCholesky(Lapack("potrf"), true, "{uplo = 76 : ui8}");
  StateLu(Lapack("getrf"), n + 3, n);
  StateSolves(n / 2);
  trial.CheckCompiled(2.0 * static_cast<double>(n));  // The error of an LU grows with its size.
}

TEST_P(OnDevice, FactorsAndSolves) {
  StateCholesky("cusolver_potrf_ffi", true, "{lower = true}");
  StateLu("cusolver_getrf_ffi", n + 1, n);
  StateSolves();
  trial.CheckGpuLowering(200);
}

TEST_P(Orthogonal, Qr) {
  Tensor a = Random(n + 3, n);
  Tensors qr = trial.Call(Lapack("geqrf"), {a}, {a.shape(), Array(type, {n})});
  Tensor q = trial.Call("cusolver_orgqr_ffi", qr, {a.shape()})[0];
  Tensor r = Triangle(qr[0], false);
  ExpectOrthonormal(q);
  trial.ExpectEqual(MatrixProduct(q, Leading(r, 1, n)), a);
  trial.ExpectAsInterpreted(qr[1]);
  auto multiply = [&](Tensor c, const char* options) {
    return trial.Call("cusolver_ormqr_ffi", {qr[0], qr[1], c}, {c.shape()}, options)[0];
  };
  trial.ExpectEqual(multiply(a, "{left = true, transpose = true}"), r);
  trial.ExpectEqual(multiply(Adjoint(r), "{left = false, transpose = true}"), Adjoint(a));
  trial.Check(200);
}

TEST_P(Orthogonal, Eigh) {
  Tensor a = Random(n, n);
  a = a + Adjoint(a);
  std::vector<Shape> shapes = {a.shape(), Array(RealType(type), {n}), Array(kS32)};
  Tensors out = trial.Call("cusolver_syevd_ffi", {Spoiled(a, false)}, shapes, "{lower = false}");
  ExpectOrthonormal(out[0]);
  trial.ExpectEqual(MatrixProduct(ScaleColumns(out[0], out[1]), Adjoint(out[0])), a);
  trial.ExpectAsInterpreted(out[1]);
  ExpectZero(out[2]);
  Tensor info =
      trial.Call("cusolver_syevd_ffi", {FullLike(a, std::nan(""))}, shapes, "{lower = true}")[2];
  trial.ExpectEqual(info, FullLike(info, 1));
  trial.Check(400);
}

TEST_P(Orthogonal, Svd) {
  Tensor wide = Random(n, n + 2);
  Tensor rank_one = MatrixProduct(Random(n + 2, 1), Random(1, n));
  for (Tensor a : {wide, rank_one}) {
    int64_t rows = a.dim(1), columns = a.dim(2);
    Tensors out = trial.Call(Lapack("gesdd"), {a},
                             {a.shape(), Array(RealType(type), {n}), Array(type, {rows, rows}),
                              Array(type, {columns, columns}), Array(kS32)},
                             "{mode = 65 : ui8}");
    ExpectOrthonormal(out[2]);
    ExpectOrthonormal(out[3]);
    trial.ExpectEqual(
        MatrixProduct(ScaleColumns(Leading(out[2], 2, n), out[1]), Leading(out[3], 1, n)), a);
    trial.ExpectAsInterpreted(out[1]);
    ExpectZero(out[4]);
  }
  trial.Check(400);
}

class Tall : public Matrices {};

// The rows do not divide into blocks, and whole blocks of the second matrix are zero.
TEST_P(Tall, Svd) {
  Tensor full = Random(20011, n);
  Tensor deficient = Select((Positions(full, 1) < 3000) & (Positions(full, 2) > 1), full, 0);
  Shape values = Array(RealType(type), {n});
  for (Tensor a : {full, deficient}) {
    std::vector<Shape> shapes = {a.shape(), values, a.shape(), Array(type, {n, n}), Array(kS32)};
    Tensors out = trial.Call(Lapack("gesdd"), {a}, shapes, "{mode = 83 : ui8}");
    ExpectOrthonormal(out[2]);
    ExpectOrthonormal(out[3]);
    trial.ExpectEqual(MatrixProduct(ScaleColumns(out[2], out[1]), out[3]), a);
    trial.ExpectEqual(trial.Call(Lapack("gesdd"), {a}, shapes, "{mode = 78 : ui8}")[1], out[1]);
    ExpectZero(out[4]);
  }
  trial.CheckCompiled(400);
}

class Spectra : public Matrices {
 protected:
  // Equal, close and zero values, and links that all but vanish.
  Tensors Awkward() {
    Tensor noise = Random(n, n);
    noise = noise + Adjoint(noise);
    Tensor distance = Abs(Positions(noise, 1) - Positions(noise, 2));
    Tensor place = Convert(Positions(noise, 1), type);
    Tensor links = Convert(Eq(distance, 1), type);
    Tensor wilkinson = Identity(noise) * Convert(Abs(Positions(noise, 1) % 21 - 10), type) + links;
    Tensor low = Random(n, 3);
    // Its square underflows before the last row.
    Tensor fading =
        Exp(place * ((RealType(type) == kF32 ? -50.0 : -400.0) / static_cast<double>(n)));
    return {noise,
            FullLike(noise, 0),
            FullLike(noise, 1),
            Identity(noise) + noise * 1e-6,
            links,
            wilkinson,
            MatrixProduct(low, Adjoint(low)),
            fading * noise * Transposed(fading),
            noise * 1e-25};
  }
};

TEST_P(Spectra, Eigh) {
  for (Tensor a : Awkward()) {
    Tensors out =
        trial.Call("cusolver_syevd_ffi", {a}, {a.shape(), Array(RealType(type), {n}), Array(kS32)},
                   "{lower = true}");
    ExpectOrthonormal(out[0]);
    trial.ExpectEqual(MatrixProduct(ScaleColumns(out[0], out[1]), Adjoint(out[0])), a);
  }
  trial.Check(400);
}

TEST_P(Spectra, Svd) {
  for (Tensor a : Awkward()) {
    Tensors out =
        trial.Call(Lapack("gesdd"), {a},
                   {a.shape(), Array(RealType(type), {n}), a.shape(), a.shape(), Array(kS32)},
                   "{mode = 83 : ui8}");
    ExpectOrthonormal(out[2]);
    ExpectOrthonormal(out[3]);
    trial.ExpectEqual(MatrixProduct(ScaleColumns(out[2], out[1]), out[3]), a);
  }
  trial.Check(400);
}

class Neighbours : public Matrices {};

// Lanes give up on the spoiled member, and on the SVD of the one whose first column is zero.
TEST_P(Neighbours, AreNotHarmedByFailures) {
  Tensor clean = Random(n, n);
  clean = clean + Adjoint(clean);
  Tensor member = Positions(clean, 0);
  clean = Select(Eq(member, 2) & Eq(Positions(clean, 2), 0), 0, clean);
  Tensor spoiled = Select(Eq(member, 1), kInfinity, clean);
  Shape square = clean.shape(), values = Array(type, {n});
  auto svd = [&](Tensor a) {
    return trial.Call(Lapack("gesdd"), {a}, {square, values, square, square, Array(kS32)},
                      "{mode = 83 : ui8}");
  };
  auto eigh = [&](Tensor a) {
    return trial.Call("cusolver_syevd_ffi", {a}, {square, values, Array(kS32)}, "{lower = true}");
  };
  auto others = [](Tensor x) { return Select(Eq(Positions(x, 0), 1), 0, x); };
  Tensors out = svd(spoiled);
  trial.ExpectEqual(others(MatrixProduct(ScaleColumns(out[2], out[1]), out[3])), others(clean));
  trial.ExpectEqual(out[4], Convert(Eq(Positions(out[4], 0), 1), kS32));
  trial.ExpectEqual(eigh(spoiled)[2], out[4]);
  trial.ExpectEqual(others(eigh(spoiled)[0]), others(eigh(clean)[0]));
  trial.CheckCompiled(400);
}

class Rare : public Matrices {};

TEST_P(Rare, TridiagonalSolve) {
  Tensors bands;
  for (int i = 0; i < 3; ++i) bands.push_back(trial.Random(type, {batch, n}));
  Tensor b = Random(n, 2);
  Tensor x = trial.Call("cusparse_gtsv2_ffi", {bands[0], bands[1], bands[2], b}, {b.shape()})[0];
  Tensor product = Repeat(bands[0], x) * PadInDim(x, 0, 1, {1, -1}) + Repeat(bands[1], x) * x +
                   Repeat(bands[2], x) * PadInDim(x, 0, 1, {-1, 1});
  trial.ExpectEqual(product, b);
  trial.Check(400);
}

// The rows and the columns of all the systems each fill a few vectors, and part of another.
TEST(Tridiagonal, GivesLapacksFactorsAndInfoInLanes) {
  Trial trial;
  Tensors bands;
  for (int i = 0; i < 3; ++i) bands.push_back(trial.Random(kF64, {7, 19}));
  Tensor b = trial.Random(kF64, {7, 19, 3});
  Shape band = bands[0].shape();
  auto solve = [&](Tensors in) {
    return trial.Call("lapack_dgtsv_ffi", {in[0], in[1], in[2], b},
                      {band, band, band, b.shape(), Shape::Array(kS32, {7})});
  };
  for (Tensor out : solve(bands)) trial.ExpectAsInterpreted(out);
  Tensor member = Positions(bands[0], 0), row = Positions(bands[0], 1);
  for (int i = 0; i < 3; ++i) bands[i] = Select(Eq(row + (i - 1), 3 * member), 0, bands[i]);
  Tensor info = solve(bands)[4];
  trial.ExpectEqual(info, 3 * Positions(info, 0) + 1);
  trial.Check(4000);
}

TEST_P(Rare, ReductionsAgreeWithLapack) {
  Tensor a = Random(n, n);
  Shape square = a.shape(), links = Array(type, {n - 1}), info = Array(kS32);
  Tensor unmarked = Full(trial.builder(), kS32, {batch, n}, 0);
  for (const Tensors& results :
       {trial.Call(Lapack("gehrd"), {a}, {square, links, info},
                   absl::StrFormat("{high = %d : i32, low = 1 : i32}", n)),
        trial.Call(Lapack("geqp3"), {a, unmarked}, {square, unmarked.shape(), Array(type, {n})}),
        trial.Call(
            "cusolver_sytrd_ffi", {PositiveDefinite()},
            {square, Array(RealType(type), {n}), Array(RealType(type), {n - 1}), links, info},
            "{lower = false}")}) {
    for (Tensor result : results) trial.ExpectAsInterpreted(result);
  }
  trial.Check(2000);
}

TEST_P(Rare, Eigenvectors) {
  Tensor a = Random(n, n);
  ElementType complex = ComplexType(RealType(type));
  std::vector<Shape> shapes(IsComplex(type) ? 1 : 2, Array(type, {n}));
  shapes.insert(shapes.end(), {Array(complex, {n, n}), Array(complex, {n, n}), Array(kS32)});
  Tensors out = trial.Call(Lapack("geev"), {a}, shapes,
                           "{compute_left = 78 : ui8, compute_right = 86 : ui8}");
  Tensor values = IsComplex(type) ? out[0] : Binary(kMakeComplex, out[0], out[1]);
  Tensor vectors = out.end()[-2];
  // The vectors are not unique, so each way of running the program checks its own.
  Tensor residual = MatrixProduct(Convert(a, complex), vectors) - ScaleColumns(vectors, values);
  trial.ExpectEqual(residual + 1, FullLike(residual, 1));
  Tensor lengths = Reduce(kAdd, vectors * Conjugated(vectors), {1});
  trial.ExpectEqual(lengths, FullLike(lengths, 1));
  trial.Check(200);
}

TEST(Updates, GiveTheUpdatedProduct) {
  Trial trial;
  Tensor random = trial.Random(kF64, {6, 6});
  Tensor r = Select(Positions(random, 0) <= Positions(random, 1), random, 0);
  Tensor w = trial.Random(kF64, {6});
  Tensor updated = trial.Call("cu_cholesky_update_ffi", {r, w}, {r.shape(), w.shape()})[0];
  Tensor one = Scalar(trial.builder(), kF64, 1);
  Tensors terms = {Reshape(w, {6, 1}), MatrixProduct(Transposed(r), r), one, one};
  trial.ExpectEqual(MatrixProduct(Transposed(updated), updated),
                    trial.Call("cusolver_syrk_ffi", terms, {r.shape()}, "{transpose = false}")[0]);
  trial.Check(50);
}

TEST(Cholesky, GivesNanWhereItFails) {
  Trial trial;
  Literal two = Tabulate(Shape::Array(kF32, {2, 1, 1}), [](int64_t i) { return i == 0 ? 4 : -4; });
  Literal want = Tabulate(two.shape(), [](int64_t i) { return i == 0 ? 2 : std::nan(""); });
  trial.ExpectEqual(trial.builder().Op(kCholesky, {trial.Input(two)}), trial.Input(want));
  trial.Check(0);
}

const auto kName = [](const testing::TestParamInfo<Case>& info) { return info.param.name; };

INSTANTIATE_TEST_SUITE_P(Linalg, Elimination,
                         testing::Values(Case{"Unrolled", kF32, 2, 3},
                                         Case{"UnrolledComplex", kC128, 1, 1},
                                         Case{"Small", kF64, 1, 13}, Case{"InLanes", kF32, 19, 10},
                                         Case{"InWideLanes", kF64, 7, 9},
                                         Case{"BlockedComplex", kC64, 2, 21},
                                         Case{"Blocked", kF64, 1, 100}),
                         kName);
INSTANTIATE_TEST_SUITE_P(Linalg, Large,
                         testing::Values(Case{"Single", kF32, 1, 613}, Case{"Double", kF64, 1, 555},
                                         Case{"Complex", kC64, 1, 301},
                                         Case{"DoubleComplex", kC128, 2, 290}),
                         kName);
INSTANTIATE_TEST_SUITE_P(Linalg, OnDevice,
                         testing::Values(Case{"OneBlock", kC64, 2, 6}, Case{"Blocks", kF64, 1, 35}),
                         kName);
INSTANTIATE_TEST_SUITE_P(Linalg, Orthogonal,
                         testing::Values(Case{"Single", kF64, 1, 1}, Case{"Tiny", kF32, 1, 3},
                                         Case{"Complex", kC128, 1, 10},
                                         Case{"InLanes", kF32, 19, 5},
                                         Case{"InWideLanes", kF64, 9, 16},
                                         Case{"SingleInLanes", kF32, 7, 1},
                                         Case{"Blocked", kF32, 1, 36}),
                         kName);
INSTANTIATE_TEST_SUITE_P(Linalg, Tall,
                         testing::Values(Case{"Real", kF32, 2, 19}, Case{"Complex", kC128, 1, 7}),
                         kName);
INSTANTIATE_TEST_SUITE_P(Linalg, Spectra,
                         testing::Values(Case{"Real", kF32, 1, 35}, Case{"Complex", kC64, 1, 26},
                                         Case{"InLanes", kF32, 9, 7}),
                         kName);
INSTANTIATE_TEST_SUITE_P(Linalg, Neighbours, testing::Values(Case{"InLanes", kF32, 11, 4}), kName);
INSTANTIATE_TEST_SUITE_P(Linalg, Rare,
                         testing::Values(Case{"Real", kF64, 2, 6}, Case{"Complex", kC64, 1, 5}),
                         kName);

}  // namespace
}  // namespace xjitc
