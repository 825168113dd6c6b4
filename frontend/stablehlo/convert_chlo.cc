// The operations of CHLO that are no opcode of HLO.

#include "frontend/stablehlo/converters.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "ir/definitions/special_functions.h"
#include "ir/rewrite/ops.h"

namespace xjitc::stablehlo {
namespace {

// All operands have one shape, of floats or, if that is allowed, complex numbers.
absl::Status ExpectFloats(const Op& op, size_t count, bool takes_complex = false) {
  RETURN_IF_ERROR(op.Expect(count, 1));
  const Shape& shape = op.operands[0].shape();
  if ((IsFloat(shape.type) || (takes_complex && IsComplex(shape.type))) &&
      op.operands.back().shape() == shape)
    return absl::OkStatus();
  return op.Error("cannot take %s", op.operands.back().shape().ToString());
}

template <Tensor (*kFunction)(Tensor), bool kTakesComplex = false>
Results OfOne(Op& op) {
  RETURN_IF_ERROR(ExpectFloats(op, 1, kTakesComplex));
  return Tensors{kFunction(op.operands[0])};
}

template <Tensor (*kFunction)(Tensor, Tensor)>
Results OfTwo(Op& op) {
  RETURN_IF_ERROR(ExpectFloats(op, 2));
  return Tensors{kFunction(op.operands[0], op.operands[1])};
}

Tensor Conjugate(Tensor x) {
  if (!IsComplex(x.type())) return x;
  Tensor real = Unary(kReal, x);
  return Binary(kMakeComplex, real, -Unary(kImag, x));
}

// atan(z) = -i atanh(i z)
Tensor Arctangent(Tensor x) {
  if (!IsComplex(x.type())) return Binary(kAtan2, x, 1);
  Tensor real = Unary(kReal, x);
  Tensor turned = Unary(kAtanh, Binary(kMakeComplex, -Unary(kImag, x), real));
  Tensor imaginary = -Unary(kReal, turned);
  return Binary(kMakeComplex, Unary(kImag, turned), imaginary);
}

// Unlike the library call that newer JAX makes, it is NaN at zero.
Tensor ChloDigamma(Tensor x) {
  Tensor value = Digamma(x);
  return Select(Eq(x, 0), kNan, value);
}

Tensor IsInfinite(Tensor x) { return Eq(Abs(x), kInfinity); }
Tensor IsPositiveInfinity(Tensor x) { return Eq(x, kInfinity); }
Tensor IsNegativeInfinity(Tensor x) { return Eq(x, -kInfinity); }

// The real part of a complex square is factored, so that it does not cancel.
Results ConvertSquare(Op& op) {
  RETURN_IF_ERROR(op.Expect(1, 1));
  Tensor x = op.operands[0];
  if (!IsComplex(x.type())) return op.Split(op.Emit(kMultiply, {x, x}));
  Tensor a = Unary(kReal, x);
  Tensor b = Unary(kImag, x);
  Tensor difference = a - b;
  Tensor real = difference * (a + b);
  Tensor size = Abs(a);
  Tensor is_finite = Unary(kIsFinite, a);
  real = Select(is_finite & Eq(size, Abs(b)), 0, real);
  return Tensors{Binary(kMakeComplex, real, a * b * 2)};
}

Results ConvertConstantLike(Op& op) {
  const mlir::Attribute* number = op.Take("value");
  RETURN_IF_ERROR(op.Expect(1, 1));
  if (number == nullptr || !number->Is(mlir::Attribute::Kind::kNumber))
    return op.Error("needs a real number for its `value`");
  return op.Split(
      BroadcastInDim(op, Constant(op.frame(), number->value), op.operands[0].dims(), {}));
}

Results ConvertTopK(Op& op) {
  op.Take("is_stable");  // It always is.
  return ConvertTo(kTopK, op);
}

// Operands line up at their last dimensions, unless `broadcast_dimensions` places those of the one
// with the lower rank.
Results ConvertBroadcasting(Op& op) {
  Dims stated = op.Integers("broadcast_dimensions");
  RETURN_IF_ERROR(op.Expect(op.operands.size(), 1));
  int64_t rank = op.results[0].rank();
  auto places = [&](Tensor x) {
    return x.rank() < rank && !stated.empty() ? stated : Sequence(rank - x.rank(), rank);
  };
  Dims sizes(rank, 1);
  for (Tensor x : op.operands) {
    Dims dimensions = places(x);
    for (int64_t i = 0; i < std::min(x.rank(), std::ssize(dimensions)); ++i) {
      if (dimensions[i] >= 0 && dimensions[i] < rank && x.dim(i) != 1)
        sizes[dimensions[i]] = x.dim(i);
    }
  }
  for (Tensor& x : op.operands) {
    ASSIGN_OR_RETURN(x, BroadcastInDim(op, x, sizes, places(x)));
  }
  op.name = absl::StrCat("chlo.", absl::StripPrefix(op.name, "chlo.broadcast_"));
  return Convert(op);
}

constexpr Converter kConverters[] = {
    {"chlo.atan", OfOne<Arctangent, true>},
    {"chlo.bessel_i1e", OfOne<BesselI1e>},
    {"chlo.broadcast_add", ConvertBroadcasting},
    {"chlo.broadcast_and", ConvertBroadcasting},
    {"chlo.broadcast_atan2", ConvertBroadcasting},
    {"chlo.broadcast_compare", ConvertBroadcasting},
    {"chlo.broadcast_complex", ConvertBroadcasting},
    {"chlo.broadcast_divide", ConvertBroadcasting},
    {"chlo.broadcast_maximum", ConvertBroadcasting},
    {"chlo.broadcast_minimum", ConvertBroadcasting},
    {"chlo.broadcast_multiply", ConvertBroadcasting},
    {"chlo.broadcast_next_after", ConvertBroadcasting},
    {"chlo.broadcast_or", ConvertBroadcasting},
    {"chlo.broadcast_polygamma", ConvertBroadcasting},
    {"chlo.broadcast_power", ConvertBroadcasting},
    {"chlo.broadcast_remainder", ConvertBroadcasting},
    {"chlo.broadcast_select", ConvertBroadcasting},
    {"chlo.broadcast_shift_left", ConvertBroadcasting},
    {"chlo.broadcast_shift_right_arithmetic", ConvertBroadcasting},
    {"chlo.broadcast_shift_right_logical", ConvertBroadcasting},
    {"chlo.broadcast_subtract", ConvertBroadcasting},
    {"chlo.broadcast_xor", ConvertBroadcasting},
    {"chlo.broadcast_zeta", ConvertBroadcasting},
    {"chlo.conj", OfOne<Conjugate, true>},
    {"chlo.constant_like", ConvertConstantLike},
    {"chlo.digamma", OfOne<ChloDigamma>},
    {"chlo.erf_inv", OfOne<ErfInverse>},
    {"chlo.erfc", OfOne<Erfc>},
    {"chlo.is_inf", OfOne<IsInfinite>},
    {"chlo.is_neg_inf", OfOne<IsNegativeInfinity>},
    {"chlo.is_pos_inf", OfOne<IsPositiveInfinity>},
    {"chlo.lgamma", OfOne<LogGamma>},
    {"chlo.next_after", OfTwo<NextAfter>},
    {"chlo.polygamma", OfTwo<Polygamma>},
    {"chlo.square", ConvertSquare},
    {"chlo.top_k", ConvertTopK},
    {"chlo.zeta", OfTwo<Zeta>},
    {"mhlo.topk", ConvertTopK},
};

}  // namespace

std::optional<std::string> NativeOperation(absl::string_view name) {
  constexpr absl::string_view kOpcodes[] = {"acos", "acosh", "asin", "asinh", "atanh", "cosh",
                                            "erf",  "mulhi", "sinh", "tan",   "top_k"};
  if (name == "mhlo.topk") return "chlo.top_k";
  if (!absl::ConsumePrefix(&name, "chlo.") && !absl::ConsumePrefix(&name, "mhlo."))
    return std::nullopt;
  if (std::ranges::count(kOpcodes, name) == 0) return std::nullopt;
  return absl::StrCat("chlo.", name);
}

std::span<const Converter> ChloConverters() { return kConverters; }

}  // namespace xjitc::stablehlo
