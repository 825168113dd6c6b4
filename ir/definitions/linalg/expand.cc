#include "ir/definitions/linalg/expand.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "ir/calls/call_options.h"
#include "ir/calls/matrix_ops.h"
#include "ir/calls/old_targets.h"
#include "ir/definitions/linalg/updates.h"
#include "ir/rewrite/ops.h"

namespace xjitc {
namespace {

using enum Routine;

// Stands for a result whose contents do not matter.
constexpr Tensor kAnything;

// The op that is being expanded.
struct Use {
  Tensor op;
  RoutineBuilder build_routine;
  CallOptions options{op.instruction()};
  Tensors operands = op.operands();

  // The first operand has the batch, and then as many dimensions as the signature gives it.
  bool Takes(absl::string_view signature) const {
    int64_t own_rank = std::min(signature.find(' '), signature.size()) - 1;
    return !operands.empty() &&
           FitsSignature(signature, ShapesOf(operands), operands[0].rank() - own_rank);
  }

  // The first of `arrays` is a batch of matrices, with any number of batch dimensions.
  Tensors Run(Routine routine, Tensors arrays, std::string routine_options = "") const {
    Dims batch = Pick(arrays[0].dims(), Sequence(0, arrays[0].rank() - 2));
    bool is_empty = false;
    for (Tensor& array : arrays) {
      is_empty |= array.shape().element_count() == 0;
      Dims own = Pick(array.dims(), Sequence(batch.size(), array.rank()));
      array = Reshape(array, Join({Product(batch)}, own));
    }
    RoutineCall call = {routine, arrays, std::move(routine_options)};
    Tensors results;
    if (is_empty) {
      for (const Shape& shape : call.ResultShapes()) results.push_back(Zeros(shape));
    } else {
      results = build_routine(call);
    }
    for (Tensor& result : results) {
      result = Reshape(result, Join(batch, Pick(result.dims(), Sequence(1, result.rank()))));
    }
    return results;
  }

  Tensor Zeros(const Shape& shape) const { return Full(op.builder(), shape.type, shape.dims, 0); }
  bool IsLower() { return options.Choice("lower", "uplo", "LU"); }
};

Tensor Leading(Tensor vector, int64_t count) {
  return SliceInDim(vector, vector.rank() - 1, 0, std::max<int64_t>(count, 0));
}

// ---- Cholesky and triangular solves ----

// An upper factor is the transpose of the lower factor of the transpose.
Tensors Cholesky(const Use& use, Tensor a, bool lower) {
  Tensors results = use.Run(kPotrf, {lower ? a : Transposed(a)});
  return {lower ? results[0] : Transposed(results[0]), results[1]};
}

Tensor Solve(const Use& use, Tensor a, Tensor b, TriangularSolveAttrs attrs) {
  if (attrs.transpose_a == MatrixTranspose::kAdjoint) a = Conjugated(a);
  // x a = b is a^T x^T = b^T.
  if ((attrs.transpose_a == MatrixTranspose::kNoTranspose) != attrs.left_side) {
    a = Transposed(a);
    attrs.lower = !attrs.lower;
  }
  if (!attrs.left_side) b = Transposed(b);
  std::string options =
      absl::StrCat(attrs.lower ? "" : "upper ", attrs.unit_diagonal ? "unit" : "");
  Tensor x = use.Run(kTrsmLeft, {a, b}, options)[0];
  return attrs.left_side ? x : Transposed(x);
}

Tensor ExpandOpcode(const Use& use) {
  Tensor op = use.op;
  ElementType type = IsNarrow(op.type()) ? kF32 : op.type();
  Tensor a = Convert(op.operand(0), type);
  if (op.opcode() == kTriangularSolve) {
    Tensor b = Convert(op.operand(1), type);
    return Convert(Solve(use, a, b, op.attrs<TriangularSolveAttrs>()), op.type());
  }
  Tensors results = Cholesky(use, a, op.attrs<CholeskyAttrs>().lower);
  Tensor failed = Repeat(Ne(results[1], 0), a);
  return Convert(Select(failed, std::numeric_limits<double>::quiet_NaN(), results[0]), op.type());
}

// Each function below gives the results of a custom call, or none if its operands do not fit.

// LAPACK leaves the other triangle as it was.
Tensors Potrf(Use& use) {
  if (!use.Takes("Tnn")) return {};
  Tensor a = use.operands[0];
  bool lower = use.IsLower();
  Tensors results = Cholesky(use, a, lower);
  Tensor rows = Positions(a, -2);
  Tensor columns = Positions(a, -1);
  results[0] = Select(lower ? rows < columns : columns < rows, a, results[0]);
  return results;
}

Tensors Trsm(Use& use) {
  char form = use.options.Letter("trans_x", "NTC");
  TriangularSolveAttrs attrs = {.left_side = use.options.Letter("side", "LR") == 'L',
                                .lower = use.IsLower(),
                                .unit_diagonal = use.options.Letter("diag", "NU") == 'U',
                                .transpose_a = form == 'T'   ? MatrixTranspose::kTranspose
                                               : form == 'C' ? MatrixTranspose::kAdjoint
                                                             : MatrixTranspose::kNoTranspose};
  // Old files add a factor for the right-hand side.
  Tensor alpha;
  if (use.operands.size() == 3 && use.operands[2].shape() == Shape::Array(use.operands[0].type())) {
    alpha = use.operands.back();
    use.operands.pop_back();
  }
  if (!use.Takes(attrs.left_side ? "Tnn Tnm" : "Tnn Tmn")) return {};
  Tensor b = use.operands[1];
  return {Solve(use, use.operands[0], alpha.valid() ? b * alpha : b, attrs)};
}

// ---- Elimination ----

Tensors Getrf(Use& use) { return use.Takes("Tmn") ? use.Run(kGetrf, use.operands) : Tensors{}; }

Tensors LuDecomposition(Use& use) {
  Tensors results = Getrf(use);
  if (results.empty()) return {};
  Tensor pivots = results[1] - 1;
  return {results[0], pivots, PivotsToPermutation(pivots, results[0].dim(-2))};
}

Tensors LuPivotsToPermutation(Use& use) {
  if (use.operands.size() != 1 || use.op.rank() == 0) return {};
  Tensor pivots = use.operands[0];
  if (pivots.type() != kS32 || pivots.rank() == 0 || pivots.dim(-1) > use.op.dim(-1) ||
      use.op.dim(-1) > std::numeric_limits<int32_t>::max()) {
    return {};
  }
  return {PivotsToPermutation(pivots, use.op.dim(-1))};
}

Tensors SolveTridiagonal(Use& use, std::string options) {
  if (!use.Takes("Tn Tn Tn Tnm")) return {};
  const Tensors& in = use.operands;
  Tensors out = use.Run(kGtsv, {in[3], in[0], in[1], in[2]}, std::move(options));
  if (use.op.shape().elements.size() <= 1) return {out[0]};
  return {out[1], out[2], out[3], out[0], out[4]};
}

Tensors Gtsv(Use& use) { return SolveTridiagonal(use, ""); }
Tensors PerturbedGtsv(Use& use) { return SolveTridiagonal(use, "perturb"); }

// ---- Reflectors ----

Tensors Geqrf(Use& use) { return use.Takes("Tmn") ? use.Run(kGeqrf, use.operands) : Tensors{}; }

Tensors Geqp3(Use& use) {
  if (!use.Takes("Tmn In")) return {};
  Tensors results = use.Run(kGeqp3, use.operands);
  return {results[0], results[1], results[2]};
}

Tensors Orgqr(Use& use) {
  if (!use.Takes("Tmn Tk")) return {};
  Tensor a = use.operands[0];
  if (use.operands[1].dim(-1) > 0) return use.Run(kOrgqr, use.operands);
  Tensor rows = Positions(a, -2);
  return {Convert(Eq(rows, Positions(a, -1)), a.type())};
}

Tensors Ormqr(Use& use) {
  bool left = use.options.Flag("left");
  bool adjoint = use.options.Flag("transpose");
  if (!use.Takes(left ? "Tmn Tk Tmp" : "Tmn Tk Tpm")) return {};
  Tensor a = use.operands[0], tau = use.operands[1], c = use.operands[2];
  if (a.dim(-1) == 0 || tau.dim(-1) == 0) return {c};
  // c q is the adjoint of q^H c^H.
  Tensor product =
      use.Run(kOrmqr, {a, tau, left ? c : Adjoint(c)}, adjoint == left ? "adjoint" : "")[0];
  return {left ? product : Adjoint(product)};
}

Tensors Gehrd(Use& use) {
  if (!use.Takes("Tnn")) return {};
  Tensor a = use.operands[0];
  auto bound = [&](const char* name) {
    return Full(a.builder(), kS32, Pick(a.dims(), Sequence(0, a.rank() - 2)),
                use.options.Number(name));
  };
  Tensors results = use.Run(kGehrd, {a, bound("low"), bound("high")});
  return {results[0], Leading(results[1], a.dim(-1) - 1), results[2]};
}

Tensors Sytrd(Use& use) {
  if (!use.Takes("Tnn")) return {};
  Tensors results = use.Run(kSytrd, use.operands, use.IsLower() ? "lower" : "");
  int64_t links = use.operands[0].dim(-1) - 1;
  return {results[0], results[1], Leading(results[2], links), Leading(results[3], links),
          results[4]};
}

// ---- Eigenvalues ----

Tensors HermitianEigenvalues(Use& use, bool lower, bool wants_vectors) {
  if (!use.Takes("Tnn")) return {};
  Tensor a = lower ? use.operands[0] : Adjoint(use.operands[0]);
  Tensors results = use.Run(kSyevd, {a}, wants_vectors ? "vectors" : "");
  return {results[0], results[1], results[2]};
}

Tensors Syevd(Use& use) {
  bool wants_vectors = !use.options.Has("mode") || use.options.Letter("mode", "VN") == 'V';
  return HermitianEigenvalues(use, use.IsLower(), wants_vectors);
}

// Its `backend_config` is a list of numbers, of which the first says whether to read below.
Tensors Eigh(Use& use) {
  Tensors results = HermitianEigenvalues(use, use.options.first_number() != 0, true);
  if (!results.empty()) results.pop_back();
  return results;
}

// Gives a', the parts of w, vl, vr and info, as LAPACK does.
Tensors PackedGeev(Use& use) {
  if (!use.Takes("Tnn")) return {};
  bool left = use.options.Choice("left", "compute_left", "VN");
  bool right = use.options.Choice("right", "compute_right", "VN");
  return use.Run(kGeev, use.operands, absl::StrCat(left ? "left " : "", right ? "right" : ""));
}

// Of two conjugate eigenvectors, real LAPACK stores the real and imaginary parts of the first.
Tensor UnpackPairs(Tensor vectors, Tensor imaginary_values) {
  Tensor kind = RepeatRow(imaginary_values, vectors);
  if (vectors.shape().element_count() == 0) return Convert(vectors, ComplexType(vectors.type()));
  Tensor previous = PadInDim(vectors, 0, vectors.rank() - 1, {1, -1});
  Tensor next = PadInDim(vectors, 0, vectors.rank() - 1, {-1, 1});
  Tensor is_second = kind < 0;
  Tensor re = Select(is_second, previous, vectors);
  Tensor first_im = Select(kind > 0, next, 0);
  return Binary(kMakeComplex, re, Select(is_second, -vectors, first_im));
}

Tensors Geev(Use& use) {
  Tensors out = PackedGeev(use);
  if (out.empty()) return {};
  if (IsComplex(out[0].type())) return {out[1], out[3], out[4], out[5]};
  return {out[1], out[2], UnpackPairs(out[3], out[2]), UnpackPairs(out[4], out[2]), out[5]};
}

Tensors CusolverGeev(Use& use) {
  Tensors out = PackedGeev(use);
  if (out.empty()) return {};
  Tensor values = IsComplex(out[0].type()) ? out[1] : Binary(kMakeComplex, out[1], out[2]);
  return {out[0], values, out[3], out[4], out[5]};
}

Tensors Gees(Use& use) {
  if (!use.Takes("Tnn")) return {};
  use.options.Letter("sort", "N");
  Tensors out =
      use.Run(kGees, use.operands, use.options.Letter("mode", "VN") == 'V' ? "vectors" : "");
  Tensor selected = FullLike(out[4], 0);
  if (IsComplex(out[0].type())) return {out[0], out[3], out[1], selected, out[4]};
  return {out[0], out[3], out[1], out[2], selected, out[4]};
}

// ---- Singular values ----

Routine SvdRoutine(CallOptions& options) {
  if (!options.Has("compute_uv")) {
    char mode = options.Letter("mode", "ASN");
    return mode == 'A' ? kGesvdFull : mode == 'S' ? kGesvdThin : kGesvdValues;
  }
  if (!options.Flag("compute_uv")) return kGesvdValues;
  return options.Flag("full_matrices") ? kGesvdFull : kGesvdThin;
}

// Gives a', s, u, v and info. The adjoint of a wide matrix has its u and v swapped.
Tensors Gesvdj(Use& use) {
  if (!use.Takes("Tmn")) return {};
  Tensor a = use.operands[0];
  bool is_wide = a.dim(-1) > a.dim(-2);
  Routine routine = SvdRoutine(use.options);
  Tensors out = use.Run(routine, {is_wide ? Adjoint(a) : a});
  if (routine == kGesvdValues) return {a, out[0], kAnything, kAnything, out[1]};
  if (is_wide) std::swap(out[kLeftVectors], out[kRightVectors]);
  return {a, out[0], out[kLeftVectors], out[kRightVectors], out[1]};
}

Tensors Gesvd(Use& use) {
  Tensors results = Gesvdj(use);
  if (results.empty() || !results[3].valid()) return results;
  results[3] = Adjoint(results[3]);
  if (use.options.Has("transposed") && use.options.Flag("transposed")) {
    std::swap(results[2], results[3]);
  }
  return results;
}

// ---- Updates ----

Tensors Syrk(Use& use) {
  bool transpose = use.options.Flag("transpose");
  if (use.operands.size() != 4) return {};
  Tensor alpha = use.operands[2], beta = use.operands[3];
  use.operands.resize(2);
  Tensor a = use.operands[0], c = use.operands[1];
  Shape scalar = Shape::Array(a.type());
  if (!use.Takes(transpose ? "Tmn Tnn" : "Tnm Tnn") || alpha.shape() != scalar ||
      beta.shape() != scalar) {
    return {};
  }
  if (transpose) a = Transposed(a);
  Tensor product = alpha * MatrixProduct(a, Transposed(a));
  return {product + beta * c};
}

Tensors CholeskyUpdate(Use& use) {
  if (!use.Takes("Tnn Tn") || IsComplex(use.operands[0].type())) return {};
  return {UpdateCholesky(use.operands[0], use.operands[1]), kAnything};
}

struct Target {
  absl::string_view lapack_names;  // Each stands for `lapack_?NAME_ffi`, in four types.
  absl::string_view other_names;
  Tensors (*expand)(Use& use);
};

constexpr Target kTargets[] = {
    {"potrf", "cusolver_potrf_ffi", Potrf},
    {"trsm", "", Trsm},
    {"getrf", "cusolver_getrf_ffi", Getrf},
    {"", "LuDecomposition", LuDecomposition},
    {"", "cu_lu_pivots_to_permutation", LuPivotsToPermutation},
    {"gtsv", "cusparse_gtsv2_ffi", Gtsv},
    {"", "tridiagonal_solve_perturbed_ffi cu_tridiagonal_solve_perturbed", PerturbedGtsv},
    {"geqrf", "cusolver_geqrf_ffi Qr", Geqrf},
    {"geqp3", "cuhybrid_geqp3", Geqp3},
    {"orgqr ungqr", "cusolver_orgqr_ffi ProductOfElementaryHouseholderReflectors", Orgqr},
    {"ormqr unmqr", "cusolver_ormqr_ffi", Ormqr},
    {"gehrd", "", Gehrd},
    {"sytrd hetrd", "cusolver_sytrd_ffi", Sytrd},
    {"syevd heevd", "cusolver_syevd_ffi", Syevd},
    {"", "Eigh", Eigh},
    {"geev", "cuhybrid_eig_real cuhybrid_eig_comp", Geev},
    {"", "cusolver_geev_ffi", CusolverGeev},
    {"gees", "", Gees},
    {"gesdd gesvd", "cusolver_gesvd_ffi", Gesvd},
    {"", "cusolver_gesvdj_ffi cusolver_gesvdp_ffi", Gesvdj},
    {"", "cusolver_syrk_ffi", Syrk},
    {"", "cu_cholesky_update_ffi", CholeskyUpdate},
};

const Target* FindTarget(absl::string_view name) {
  bool is_lapack = absl::ConsumePrefix(&name, "lapack_");
  if (is_lapack) {
    if (name.find_first_of("sdcz") != 0 || !absl::ConsumeSuffix(&name, "_ffi")) return nullptr;
    name.remove_prefix(1);
  }
  for (const Target& target : kTargets) {
    for (absl::string_view known : absl::StrSplit(
             is_lapack ? target.lapack_names : target.other_names, ' ', absl::SkipEmpty())) {
      if (known == name) return &target;
    }
  }
  return nullptr;
}

Tensors ExpandOldTarget(Use& use) {
  std::optional<UpgradedCall> call = UpgradeLapackCall(use.op);
  if (!call) return {};
  use.operands = call->operands;
  for (const auto& [name, value] : call->options) use.options.Set(name, value);
  Tensors current = FindTarget(call->target)->expand(use);
  Tensors results(std::max(call->results.size(), use.op.shape().elements.size()), kAnything);
  for (size_t i = 0; i < call->results.size(); ++i) {
    if (call->results[i] == '-') continue;
    if (call->results[i] - '0' >= std::ssize(current)) return {};
    results[i] = current[call->results[i] - '0'];
  }
  return results;
}

}  // namespace

bool IsLinearAlgebra(const Instruction& instruction) {
  if (instruction.opcode != kCustomCall) {
    return instruction.opcode == kCholesky || instruction.opcode == kTriangularSolve;
  }
  const std::string& target = instruction.as<CustomCallAttrs>().target;
  return FindTarget(target) != nullptr || IsOldLapackTarget(target);
}

absl::StatusOr<Tensor> ExpandLinearAlgebra(Tensor op, RoutineBuilder build_routine) {
  Use use = {op, build_routine};
  if (op.opcode() != kCustomCall) return ExpandOpcode(use);
  const std::string& target = op.attrs<CustomCallAttrs>().target;
  Tensors results =
      IsOldLapackTarget(target) ? ExpandOldTarget(use) : FindTarget(target)->expand(use);
  RETURN_IF_ERROR(use.options.status());
  if (results.empty()) {
    return ErrorAt(op.instruction(), "calls `%s` with the operands %s, which do not fit it", target,
                   Shape::Tuple(ShapesOf(op.operands())).ToString());
  }
  std::vector<Shape> declared =
      op.shape().is_tuple() ? op.shape().elements : std::vector{op.shape()};
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].valid()) continue;
    results[i] =
        use.Zeros(i < declared.size() && declared[i].is_array() ? declared[i] : Shape::Array(kF32));
  }
  bool is_single = results.size() == 1 && !op.shape().is_tuple();
  Tensor result = is_single ? results[0] : MakeTuple(op.builder(), results);
  if (result.shape() == op.shape()) return result;
  return ErrorAt(op.instruction(), "is declared as %s, but `%s` gives %s", op.shape().ToString(),
                 target, result.shape().ToString());
}

}  // namespace xjitc
