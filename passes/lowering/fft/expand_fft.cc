// Every step views its array as [outer, length, inner], and transforms the middle dimension.

#include "passes/lowering/fft/expand_fft.h"

#include <algorithm>
#include <numbers>

#include "absl/container/flat_hash_set.h"
#include "ir/calls/matrix_ops.h"
#include "ir/kernel/butterfly.h"
#include "ir/rewrite/ops.h"
#include "passes/common/traversal.h"
#include "passes/lowering/complex/complex_math.h"
#include "passes/lowering/fft/fft_kernel.h"
#include "passes/lowering/fft/lengthen_convolutions.h"

namespace xjitc {
namespace {

using Form = FftBody::Form;

// A kernel's lanes are different lines. With few lines, one of this many points is better split.
constexpr int64_t kMinSplitPoints = 128;
// More twiddles than this are made from two small tables.
constexpr int64_t kMaxTwiddleTable = 1 << 14;
// The program computes longer tables than these for itself. That costs next to nothing for the two
// small ones, and a third transform for Bluestein's filter.
constexpr int64_t kMaxSmallTable = 1 << 16;
constexpr int64_t kMaxTable = 1 << 20;

Complex Reshape(Complex z, const Dims& dims) {
  return Each(z, [&](Tensor part) { return Reshape(part, dims); });
}

Complex Range(Complex z, int64_t begin, int64_t end) {
  return Each(z, [&](Tensor part) { return SliceInDim(part, 1, begin, end); });
}

Complex Reverse(Complex z, int64_t dimension) {
  return Each(z, [&](Tensor part) { return Reverse(part, {dimension}); });
}

Complex Append(Complex a, Complex b, int64_t dimension) {
  return {Concatenate({a.re, b.re}, dimension), Concatenate({a.im, b.im}, dimension)};
}

Complex Spread(Complex z, Tensor like, const Dims& dimensions) {
  return Each(z, [&](Tensor part) { return Broadcast(part, like.dims(), dimensions); });
}

// A constant as large as `like`, that varies along `dimensions`. Its entries are numbered
// row-major.
Complex Table(Tensor like, const Dims& dimensions,
              absl::FunctionRef<Parts<double>(int64_t)> entry) {
  Shape shape = Shape::Array(like.type(), Pick(like.dims(), dimensions));
  Literal re(shape), im(shape);
  for (int64_t i = 0, count = shape.element_count(); i < count; ++i) {
    Parts<double> value = entry(i);
    re.SetDouble(i, value.re);
    im.SetDouble(i, value.im);
  }
  return Spread({Constant(like.builder(), re), Constant(like.builder(), im)}, like, dimensions);
}

// RootOfUnity(k, n) for each element of the s64 array `k`, computed by the program.
Complex ComputeRoots(Tensor k, int64_t n, ElementType type) {
  Tensor angle = Convert(k % n, kF64) * (-2 * std::numbers::pi / static_cast<double>(n));
  return {Convert(Unary(kCos, angle), type), Convert(Unary(kSin, angle), type)};
}

// UnpackingTwiddle(k, half) along the middle dimension of `like`.
Complex UnpackingTwiddles(Tensor like, int64_t half) {
  if (half <= kMaxTable)
    return Table(like, {1}, [&](int64_t k) { return UnpackingTwiddle(k, half); });
  Tensor k = Iota(like.builder(), kS64, {like.dim(1)}, 0);
  return Spread(ComputeRoots(2 * k + half, 4 * half, like.type()), like, {1});
}

// The largest divisor of `n` that is at most its square root.
int64_t MiddleDivisor(int64_t n) {
  int64_t best = 1;
  for (int64_t d = 2; d * d <= n; ++d) best = n % d == 0 ? d : best;
  return best;
}

// The least number from `n` on that is a power of two, or 3 or 5 times one.
int64_t SmoothLength(int64_t n) {
  auto at_least = [&](int64_t odd) { return odd * CeilPowerOfTwo(CeilDiv(n, odd)); };
  return std::min({at_least(1), at_least(3), at_least(5)});
}

// RootOfUnity(a b step, n), where a and b are the positions along two `dimensions` of `like`.
Complex ProductRoots(Tensor like, const Dims& dimensions, int64_t step, int64_t n) {
  Dims dims = Pick(like.dims(), dimensions);
  if (Product(dims) <= kMaxSmallTable) {
    return Table(like, dimensions,
                 [&](int64_t i) { return RootOfUnity(i / dims[1] * (i % dims[1]) * step, n); });
  }
  Tensor a = Iota(like.builder(), kS64, dims, 0);
  Tensor b = Iota(like.builder(), kS64, dims, 1);
  return Spread(ComputeRoots(a * b * step, n, like.type()), like, dimensions);
}

// Multiplies element (j, q) of `z`, which is [outer, rest, radix, inner], by RootOfUnity(q j, n).
Complex Twiddle(Complex z) {
  Dims dims = z.re.dims();
  int64_t n = dims[1] * dims[2];
  int64_t coarse = n > kMaxTwiddleTable ? MiddleDivisor(dims[2]) : 1;
  int64_t fine = dims[2] / coarse;
  z = Reshape(z, {dims[0], dims[1], coarse, fine, dims[3]});
  Complex factors = ProductRoots(z.re, {1, 3}, 1, n);
  if (coarse > 1) factors = factors * ProductRoots(z.re, {1, 2}, fine, n);
  return Reshape(z * factors, dims);
}

// Extends the first half of the spectrum of a real signal to all `length` entries. `others` are the
// other dimensions that were transformed, along which the frequency is negated too.
Complex Mirror(Complex half, int64_t dimension, int64_t length, const Dims& others = {}) {
  if (length <= 2) return half;
  Complex image = Each(Conjugate(half), [&](Tensor part) {
    part = Reverse(SliceInDim(part, dimension, 1, (length + 1) / 2), {dimension});
    for (int64_t d : others) {
      if (part.dim(d) <= 2) continue;
      Tensor first = SliceInDim(part, d, 0, 1);
      part = Concatenate({first, Reverse(SliceInDim(part, d, 1, part.dim(d)), {d})}, d);
    }
    return part;
  });
  return Append(half, image, dimension);
}

class Expander {
 public:
  explicit Expander(const Target& target) : target_(target) {}

  // The forms say how `op` finds its operand and how its users want the result. They are hints.
  Tensor Expand(Tensor op, Form input, Form output) const {
    auto [type, lengths] = op.attrs<FftAttrs>();
    Tensor x = op.operand(0);
    bool is_promoted =
        type == FftType::kFft && x.opcode() == kConvert && !IsComplex(x.operand(0).type());
    if (is_promoted) x = Convert(x.operand(0), RealType(x.type()));
    if (is_promoted) type = FftType::kRfft;

    // A real transform is the first of its kind, or the last of an inverse.
    int64_t last = op.rank() - 1;
    Dims order = Sequence(op.rank() - std::ssize(lengths), op.rank());
    if (type != FftType::kIrfft) std::ranges::reverse(order);
    Complex z = IsComplex(x.type()) ? Split(x) : Complex{x};
    for (int64_t d : order) {
      Dims dims = z.re.dims();
      FftBody step = {.type = type,
                      .part_type = z.re.type(),
                      .outer = Product(Pick(dims, Sequence(0, d))),
                      .length = lengths[d - op.rank() + std::ssize(lengths)],
                      .inner = Product(Pick(dims, Sequence(d + 1, op.rank()))),
                      .input = d == order.front() ? input : Form::kSplit,
                      .output = d == order.back() && !is_promoted ? output : Form::kSplit};
      if (d != last) step.type = step.is_inverse() ? FftType::kIfft : FftType::kFft;
      if (step.type == FftType::kRfft) step.input = Form::kReal;
      if (step.type == FftType::kIrfft) step.output = Form::kReal;
      z = Transform(step, ReshapeAny(z, {step.outer, dims[d], step.inner}));
      dims[d] = z.re.dim(1);
      z = ReshapeAny(z, dims);
    }
    if (is_promoted) z = Mirror(z, last, lengths.back(), Dims(order.begin() + 1, order.end()));
    return z.im.valid() ? Unite(z) : z.re;
  }

 private:
  // A real signal has no `im`.
  static Complex ReshapeAny(Complex z, const Dims& dims) {
    return z.im.valid() ? Reshape(z, dims) : Complex{Reshape(z.re, dims)};
  }

  bool SuitsKernel(const FftBody& step) const {
    if (target_.is_gpu()) return step.FitsGpu();
    if (!step.IsSupported()) return false;
    int64_t lanes = target_.cpu.vector_bytes / ByteWidth(step.part_type);
    int64_t lines = step.inner > 1 ? step.inner : step.outer;
    return 2 * lines >= lanes || step.points() < kMinSplitPoints;
  }

  Complex Transform(const FftBody& step, Complex z) const {
    if (SuitsKernel(step)) return CallKernel(step, z);
    double scale = 1 / static_cast<double>(step.length);
    if (step.type == FftType::kRfft) return FromReal(z.re);
    if (step.type == FftType::kIrfft) return {ToReal(z, step.length) * scale};
    return step.is_inverse() ? Backward(z) * scale : Forward(z);
  }

  static Complex CallKernel(const FftBody& step, Complex z) {
    Tensors operands = {step.input == Form::kInterleaved ? Interleave(z) : z.re};
    if (step.input == Form::kSplit) operands.push_back(z.im);
    Tensors results = CallFftKernel(step, operands);
    if (step.output == Form::kInterleaved) return Deinterleave(results[0]);
    return {results[0], step.output == Form::kSplit ? results[1] : Tensor()};
  }

  // Without the factor 1 / n.
  Complex Backward(Complex z) const { return Swapped(Forward(Swapped(z))); }

  Complex Forward(Complex z) const {
    int64_t n = z.re.dim(1);
    if (n == 1) return z;
    FftBody whole = {FftType::kFft, z.re.type(), z.re.dim(0), n, z.re.dim(2)};
    if (SuitsKernel(whole)) return CallKernel(whole, z);
    if (PrimeFactors(n).back() > kMaxPrimeRadix) return Bluestein(z);
    return InTwoSteps(z, MiddleDivisor(n));
  }

  // Stockham's step: the transposition between the two transforms leaves the result in order.
  Complex InTwoSteps(Complex z, int64_t radix) const {
    Dims dims = z.re.dims();
    int64_t outer = dims[0], rest = dims[1] / radix, inner = dims[2];
    z = Forward(Reshape(z, {outer, radix, rest * inner}));
    z = Reshape(z, {outer, radix, rest, inner});
    z = Twiddle(Each(z, [](Tensor part) { return Transpose(part, {0, 2, 1, 3}); }));
    return Reshape(Forward(Reshape(z, {outer, rest, radix * inner})), dims);
  }

  // Since j k = (j^2 + k^2 - (k - j)^2) / 2, a transform is a convolution with a chirp, which
  // transforms of any larger size can compute.
  Complex Bluestein(Complex z) const {
    int64_t n = z.re.dim(1);
    Dims padded = {z.re.dim(0), SmoothLength(2 * n - 1), z.re.dim(2)};
    Tensor like_padded = Full(z.re.builder(), z.re.type(), padded, 0);
    auto [chirps, filter] =
        padded[1] <= kMaxTable ? ChirpTables(z.re, like_padded) : ComputeChirps(z.re, like_padded);
    z = Forward(
        Each(z * chirps, [&](Tensor part) { return PadInDim(part, 0, 1, {0, padded[1] - n}); }));
    return Range(Backward(z * filter), 0, n) * chirps;
  }

  // The chirp along the middle of `like`, and the spectrum of its conjugate along that of `padded`.
  static std::pair<Complex, Complex> ChirpTables(Tensor like, Tensor padded) {
    int64_t n = like.dim(1), length = padded.dim(1);
    auto chirp = [&](int64_t j) { return RootOfUnity(j * j, 2 * n); };
    std::vector<Parts<double>> filter(length, {0, 0});
    for (int64_t j = 0; j < n; ++j) {
      filter[j] = filter[(length - j) % length] =
          Conjugate(chirp(j)) * (1 / static_cast<double>(length));
    }
    filter = Dft(filter);
    return {Table(like, {1}, chirp), Table(padded, {1}, [&](int64_t k) { return filter[k]; })};
  }

  // The same two, computed by the program.
  std::pair<Complex, Complex> ComputeChirps(Tensor like, Tensor padded) const {
    int64_t n = like.dim(1), length = padded.dim(1);
    Tensor position = Iota(like.builder(), kS64, {1, length, 1}, 1);
    Tensor j = Min(position, length - position);
    Complex chirp = ComputeRoots(j * j, 2 * n, like.type());
    Complex filter = Each(Conjugate(chirp), [&](Tensor part) { return Select(j < n, part, 0); });
    filter = Forward(filter) * (1 / static_cast<double>(length));
    return {Spread(Reshape(Range(chirp, 0, n), {n}), like, {1}),
            Spread(Reshape(filter, {length}), padded, {1})};
  }

  // See `Untangle`.
  Complex FromReal(Tensor x) const {
    int64_t n = x.dim(1), half = n / 2;
    if (n % 2 != 0) return Range(Forward({x, FullLike(x, 0)}), 0, half + 1);
    Complex z = Forward({SliceInDim(x, 1, 0, n, 2), SliceInDim(x, 1, 1, n, 2)});
    z = Append(z, Range(z, 0, 1), 1);
    Complex twiddles = UnpackingTwiddles(z.re, half);
    return Untangle(z, Reverse(z, 1), twiddles).first * 0.5;
  }

  // Without the factor 1 / n. The imaginary parts that symmetry makes zero are ignored.
  Tensor ToReal(Complex z, int64_t n) const {
    Tensor frequency = Iota(z.re.builder(), kS64, z.re.dims(), 1);
    z.im = Select(Eq(frequency, 0) | Eq(frequency + frequency, n), 0, z.im);
    if (n % 2 != 0) return Backward(Mirror(z, 1, n)).re;
    int64_t half = n / 2;
    Complex low = Range(z, 0, half);
    Complex twiddles = Conjugate(UnpackingTwiddles(low.re, half));
    Complex pairs = Backward(Untangle(low, Reverse(Range(z, 1, half + 1), 1), twiddles).first);
    return Reshape(Stack({pairs.re, pairs.im}, 2), {z.re.dim(0), n, z.re.dim(2)});
  }

  const Target& target_;
};

bool IsFft(const Instruction& instruction) { return instruction.opcode == kFft; }

// For each `fft` of the entry, in order: whether it is one of the results, which are interleaved.
std::vector<bool> FindResults(const Computation& entry) {
  absl::flat_hash_set<InstId> results;
  for (InstId id : entry[entry.root].operands) {
    while (entry[id].opcode == kReshape) id = entry[id].operands[0];
    results.insert(id);
  }
  std::vector<bool> is_result;
  for (InstId id : entry.ids()) {
    if (IsFft(entry[id])) is_result.push_back(results.contains(id));
  }
  return is_result;
}

}  // namespace

absl::Status ExpandFft(Module& module, const PassOptions& options) {
  RewriteWhere(module, IsFft, LengthenConvolution);
  Expander expander(options.target);
  std::vector<bool> is_result = FindResults(module.entry());
  size_t next = 0;  // The entry is visited first.
  RewriteWhere(module, IsFft, [&](Tensor op) {
    Tensor source = op.operand(0);
    while (source.opcode() == kReshape) source = source.operand(0);
    bool gives_result = next < is_result.size() && is_result[next++];
    return expander.Expand(op, source.opcode() == kParameter ? Form::kInterleaved : Form::kSplit,
                           gives_result ? Form::kInterleaved : Form::kSplit);
  });
  return absl::OkStatus();
}

}  // namespace xjitc
