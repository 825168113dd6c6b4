#include "tests/random_programs/jitter.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "ir/hlo/float_format.h"
#include "ir/reference/dynamic_sizes.h"
#include "ir/reference/element.h"
#include "ir/reference/interpreter.h"
#include "tests/random_programs/random.h"

namespace xjitc::random_programs {
namespace {

using Doubles = std::vector<double>;

constexpr double kMathUlp = 4;
// A running sum of 64 like terms can lose this much, and longer ones must go by blocks.
constexpr double kSumUlp = 16;

template <typename T>
bool IsAnyOf(T value, std::initializer_list<T> values) {
  return std::ranges::count(values, value) > 0;
}
bool IsBasic(Opcode opcode) {
  return IsAnyOf(opcode, {kAdd, kSubtract, kMultiply, kDivide, kSqrt});
}
bool IsMath(Opcode opcode) {
  return opcode == kPower || opcode == kAtan2 || (opcode >= kAcos && opcode <= kTanh);
}
bool IsProductSum(Opcode opcode) { return IsAnyOf(opcode, {kDot, kRaggedDot, kConvolution}); }
bool IsCombining(Opcode opcode) {
  return IsProductSum(opcode) ||
         IsAnyOf(opcode, {kReduce, kReduceWindow, kScatter, kSelectAndScatter});
}
bool HasFloats(const Shape& shape) { return IsFloat(RealType(shape.type)); }

double Epsilon(ElementType type) { return std::ldexp(1.0, -MantissaBits(type)); }
double SmallestNormal(ElementType type) { return std::ldexp(1.0, FormatOf(type).min_exponent()); }

Doubles ValuesOf(const Literal& array) { return interpreter::ReadValues<double>(AsParts(array)); }

// The largest power of two of which all finite elements are multiples.
double Grid(const Literal& array) {
  double grid = 1;
  for (double x : ValuesOf(array)) {
    while (std::isfinite(x) && grid > 0 && std::fmod(x, grid) != 0) grid /= 2;
  }
  return grid;
}

// The sizes of the finite elements, as real numbers of the array's own type.
Literal Magnitudes(const Literal& array) {
  std::vector<interpreter::Complex> values = interpreter::ReadValues<interpreter::Complex>(array);
  for (auto& z : values)
    z = std::isfinite(std::abs(z)) ? std::fabs(z.real()) + std::fabs(z.imag()) : 0;
  return interpreter::RoundValues(array.shape(), values);
}

// Winograd's method multiplies each pixel of a window with other weights than its own too, and
// halves the weights twice.
bool SuitsWinograd(const Instruction& op, const std::vector<Literal>& operands) {
  if (op.opcode != kConvolution || op.shape.type == kF64 || !IsFloat(operands[1].shape().type))
    return false;
  const auto& attrs = op.as<ConvolutionAttrs>();
  auto is_plain = [](const WindowDimension& d) { return d.size == 3 && d.stride == 1; };
  return std::ranges::count_if(attrs.window, is_plain) >= 2 &&
         operands[1].shape().dims[attrs.labels.kernel_input_feature] >= 8;
}

// An array whose elements are all twice the largest of `sizes`.
Literal Levelled(const Literal& sizes) {
  Doubles values = ValuesOf(sizes);
  if (!values.empty()) std::ranges::fill(values, 2 * std::ranges::max(values));
  return interpreter::RoundValues(sizes.shape(), values);
}

// Stands in for the float ops of a module, which become custom calls named by their number.
class Jitter : public Environment {
 public:
  Jitter(Module module, uint64_t seed) : module_(std::move(module)), random_(seed) {
    round_percent_ = seed % 8 == 2 ? 100 : seed % 8 == 6 ? 70 : 0;
    zero_percent_ = random_.OneOf<int>({3, 50, 97, 100, static_cast<int>(random_.Below(100)),
                                        static_cast<int>(random_.Below(100))});
    spoils_all_ = seed % 16 == 8;
    has_one_nan_ = seed % 4 == 3;
    keeps_infinities_ = seed % 16 == 11;
    passes_nans_on_ = seed % 8 == 1;
    keeps_halves_wide_ = seed % 8 == 5;
    keeps_ties_ = seed % 8 == 4;
    fuses_ = seed % 7 == 6;
    error_share_ = seed % 5 == 4 ? std::exp2(-random_.Between(1, 12)) : 1;
    lean_ = seed % 16 == 7 ? 1 : seed % 16 == 15 ? -1 : 0;
    shrinks_ = seed % 16 == 9;
    Replace(module_.entry_id);
  }

  std::vector<Literal> Run(const std::vector<Literal>& arguments) {
    return Interpret(module_, arguments, this).value();
  }

  absl::StatusOr<Literal> Perform(const Module&, const Instruction& call,
                                  const std::vector<Literal>& given) override {
    auto [op, bounds, fusing] = ops_[std::stoi(call.as<CustomCallAttrs>().target)];
    std::vector<Literal> operands = given;
    if (!std::ranges::equal(operands, bounds, [](const Literal& x, const Shape& bound) {
          return x.shape().dims == bound.dims;
        })) {
      ASSIGN_OR_RETURN(op.shape, interpreter::LiveShape(module_, op, bounds, operands));
    }
    bool swaps = passes_nans_on_ && IsAnyOf(op.opcode, {kAdd, kMultiply, kMaximum, kMinimum}) &&
                 random_.Percent(50);
    ASSIGN_OR_RETURN(
        Literal value,
        Evaluate(module_, op, swaps ? std::vector{operands[1], operands[0]} : operands));
    if (fuses_ && IsAnyOf(op.shape.type, {kF32, kF64})) {
      if (op.opcode == kMultiply) RememberFactors(operands, value);
      if (IsAnyOf(op.opcode, {kAdd, kSubtract})) Fuse(op.opcode, operands, fusing, value);
      if (IsAnyOf(op.opcode, {kMultiply, kAdd, kSubtract})) return value;
    }
    std::vector<Literal> arrays = op.shape.is_tuple() ? value.elements() : std::vector{value};
    std::vector<Doubles> errors = IsCombining(op.opcode)
                                      ? SumErrors(op, operands, arrays)
                                      : std::vector<Doubles>{Errors(op, operands, value)};
    for (size_t i = 0; i < arrays.size(); ++i) {
      if (HasFloats(arrays[i].shape())) arrays[i] = Disturb(op, arrays[i], errors[i]);
    }
    return op.shape.is_tuple() ? Literal::Tuple(arrays) : arrays[0];
  }

 private:
  // Which term a sum leaves unrounded if both are products.
  enum class Fusing { kLeftFirst, kRightFirst, kNever };

  struct ReplacedOp {
    Instruction op;
    std::vector<Shape> bounds;  // Of its operands.
    Fusing fusing;
  };

  void Replace(ComputationId id) {
    for (Instruction& op : module_[id].instructions) {
      if (IsAnyOf(op.opcode, {kWhile, kConditional, kCall, kFusion})) {
        for (ComputationId callee : op.Callees()) Replace(callee);
      }
      bool computes = IsElementwise(op.opcode) && !IsAnyOf(op.opcode, {kSelect, kBitcastConvert});
      computes |= IsCombining(op.opcode) || op.opcode == kFft;
      if (computes && std::ranges::any_of(op.shape.Leaves(), HasFloats)) {
        using enum Fusing;
        Fusing fusing =
            fuses_ ? random_.OneOf({kLeftFirst, kLeftFirst, kRightFirst, kRightFirst, kNever})
                   : kNever;
        ops_.push_back({op, module_[id].TupleOf(op.operands).elements, fusing});
        op.opcode = kCustomCall;
        op.attrs = CustomCallAttrs{.target = std::to_string(ops_.size() - 1)};
      }
    }
  }

  void RememberFactors(const std::vector<Literal>& operands, const Literal& products) {
    Doubles a = ValuesOf(operands[0]), b = ValuesOf(operands[1]), values = ValuesOf(products);
    for (size_t i = 0; i < values.size(); ++i) {
      if (std::isnormal(values[i]) && Residual(kMultiply, a[i], b[i], values[i]) != 0)
        factors_[std::fabs(values[i])] = {std::fabs(a[i]), std::fabs(b[i])};
    }
  }

  // Rounds once where a term is an earlier product. That is known by its size alone, so it may have
  // been moved or negated on its way.
  void Fuse(Opcode opcode, const std::vector<Literal>& operands, Fusing fusing, Literal& sums) {
    if (fusing == Fusing::kNever) return;
    Doubles left = ValuesOf(operands[0]), right = ValuesOf(operands[1]);
    for (size_t i = 0; i < left.size(); ++i) {
      double product = left[i], addend = opcode == kAdd ? right[i] : -right[i];
      if (fusing == Fusing::kRightFirst) std::swap(product, addend);
      if (!factors_.contains(std::fabs(product))) std::swap(product, addend);
      auto found = factors_.find(std::fabs(product));
      if (found == factors_.end() || !std::isfinite(addend)) continue;
      double a = std::copysign(found->second.first, product), b = found->second.second;
      sums.SetDouble(i, sums.shape().type == kF64
                            ? std::fma(a, b, addend)
                            : std::fmaf(static_cast<float>(a), static_cast<float>(b),
                                        static_cast<float>(addend)));
    }
  }

  // How far each element of an op that is no sum may be off.
  Doubles Errors(const Instruction& op, const std::vector<Literal>& operands,
                 const Literal& value) {
    ElementType type = RealType(op.shape.type);
    Doubles results = ValuesOf(value), errors(results.size());
    auto ulp = [&](double x) {
      return std::max(std::fabs(x), SmallestNormal(type)) * Epsilon(type);
    };
    if (op.opcode == kFft) {  // Rounding spreads evenly over a transform.
      double peak = 0;
      for (double x : results) peak = std::max(peak, std::fabs(x));
      // Where infinities meet, the order of the sums decides which results are NaN.
      for (size_t i = 0; i < errors.size(); ++i)
        errors[i] = std::isnan(results[i]) ? INFINITY : 2 * kMathUlp * ulp(peak);
      return errors;
    }
    if (IsComplex(operands[0].shape().type)) {
      if (!IsMath(op.opcode) && !IsAnyOf(op.opcode, {kMultiply, kDivide, kAbs})) return errors;
      size_t other = IsComplex(op.shape.type) ? 1 : 0;
      for (size_t i = 0; i < errors.size(); ++i) {
        errors[i] = 2 * kMathUlp * ulp(std::hypot(results[i], results[i ^ other]));
      }
      return errors;
    }
    if (IsBasic(op.opcode)) {
      Doubles a = ValuesOf(operands[0]), b = ValuesOf(operands.back());
      // Only a product can skip its rounding, or else a result of 16 bits.
      bool may_not_round = BitWidth(type) == 16 || op.opcode == kMultiply;
      for (size_t i = 0; i < errors.size(); ++i) {
        if (may_not_round && std::isfinite(a[i]) && std::isfinite(b[i]) &&
            Residual(op.opcode, a[i], b[i], results[i]) != 0) {
          errors[i] = ulp(results[i]);
        }
        // What an operand lost by rounding may live on, and show in a sum that cancels.
        for (double x : {a[i], b[i]}) {
          if (BitWidth(type) == 16 && IsAnyOf(op.opcode, {kAdd, kSubtract}) &&
              std::fabs(x) > std::fabs(results[i]) && rounded_halves_.contains(x)) {
            errors[i] = std::max(errors[i], ulp(x) / 2);
          }
        }
      }
    } else if (IsMath(op.opcode)) {
      Doubles a = ValuesOf(operands[0]);
      for (size_t i = 0; i < errors.size(); ++i) {
        if (results[i] != 0 || a[i] != 0)
          errors[i] = (BitWidth(type) < 32 ? 1 : kMathUlp) * ulp(results[i]);
        if (BitWidth(type) != 16 || !rounded_halves_.contains(a[i])) continue;
        if (op.opcode == kTan && HasPoleNear(a[i], ulp(a[i]) / 2)) errors[i] = INFINITY;
        // A wave can have any height between two such values that lie far apart.
        if (IsAnyOf(op.opcode, {kSin, kCos}) && ulp(a[i]) > 1) errors[i] = 2;
      }
    }
    for (size_t i = 0; i < errors.size() && BitWidth(type) == 16; ++i) {
      if (errors[i] > 0) rounded_halves_.insert(results[i]);
    }
    return errors;
  }

  // A value that stayed in f32 lies between those of 16 bits, where a tangent can be anything.
  static bool HasPoleNear(double angle, double distance) {
    return std::fabs(std::remainder(angle - std::numbers::pi / 2, std::numbers::pi)) <= distance;
  }

  // Zero where `result` is exact.
  static double Residual(Opcode opcode, double a, double b, double result) {
    if (opcode == kMultiply) return std::fma(a, b, -result);
    if (opcode == kDivide) return b == 0 ? 0 : std::fma(result, b, -a);
    if (opcode == kSqrt) return a < 0 ? 0 : std::fma(result, result, -a);
    return (opcode == kAdd ? a + b : a - b) - result;
  }

  bool Adds(const Instruction& op) const {
    return IsProductSum(op.opcode) || std::ranges::count(module_[op.Callees().back()].instructions,
                                                         kAdd, &Instruction::opcode) > 0;
  }

  // The error of a sum grows with the sizes of its terms, unless no order can make it round.
  std::vector<Doubles> SumErrors(const Instruction& op, std::vector<Literal> operands,
                                 const std::vector<Literal>& results) {
    std::vector<Doubles> errors;
    for (const Literal& result : results)
      errors.emplace_back(AsParts(result).shape().element_count());
    if (!Adds(op)) return errors;
    // Whether padding meets an infinite weight is left open.
    bool has_wild_weights =
        op.opcode == kConvolution &&
        !std::ranges::all_of(ValuesOf(operands[1]), [](double x) { return std::isfinite(x); });
    double grid = 1;
    for (size_t i = op.opcode == kSelectAndScatter ? 1 : 0; i < operands.size(); ++i) {
      if (!HasFloats(operands[i].shape())) continue;
      grid = IsProductSum(op.opcode) ? grid * Grid(operands[i]) : std::min(grid, Grid(operands[i]));
      operands[i] = Magnitudes(operands[i]);
    }
    if (SuitsWinograd(op, operands)) {
      operands[1] = Levelled(operands[1]);
      grid /= 4;
    }
    Literal totals = Evaluate(module_, op, operands).value();
    for (size_t r = 0; r < results.size(); ++r) {
      const Shape& shape = results[r].shape();
      if (!HasFloats(shape)) continue;
      ElementType type = RealType(shape.type);
      // These round each partial sum to their own type, at least in the interpreter.
      bool is_stepwise = op.shape.is_tuple() || IsAnyOf(op.opcode, {kScatter, kSelectAndScatter});
      double epsilon = Epsilon(BitWidth(type) < 32 && !is_stepwise ? kF32 : type);
      Doubles sizes = ValuesOf(op.shape.is_tuple() ? totals.elements()[r] : totals);
      Doubles values = ValuesOf(results[r]);
      // So many terms of a sum are taken to be subnormal, and flushed, if any can be.
      double tiny_terms = IsProductSum(op.opcode) && grid < SmallestNormal(type) ? 4 : 0;
      for (size_t i = 0; i < sizes.size(); ++i) {
        double size = sizes[IsComplex(shape.type) ? i & ~size_t{1} : i];
        if (size * epsilon >= grid)
          errors[r][i] = kSumUlp * epsilon * size + std::fabs(values[i]) * Epsilon(type);
        if (size > 0 && type != kF16) errors[r][i] += tiny_terms * SmallestNormal(type);
        if (BitWidth(type) == 16 && size * Epsilon(type) >= grid) {
          errors[r][i] += std::fabs(values[i]) * Epsilon(type);
        }
        if (has_wild_weights) errors[r][i] = INFINITY;
      }
    }
    return errors;
  }

  Literal Disturb(const Instruction& op, const Literal& array, const Doubles& errors) {
    Literal parts = AsParts(array);
    ElementType type = parts.shape().type;
    double flushed_below = type == kBF16 || BitWidth(type) >= 32 ? SmallestNormal(type) : 0;
    // Formulas for complex numbers differ in what they make of infinities and signed zeros.
    bool is_complex =
        IsComplex(array.shape().type) && !IsAnyOf(op.opcode, {kMakeComplex, kConvert});
    // In a type without NaN, one becomes a zero of either sign.
    bool hides_nans = FloatFromBits(type, FloatToBits(type, NAN)) == 0 &&
                      (IsMath(op.opcode) || IsAnyOf(op.opcode, {kDivide, kRemainder, kConvert}));
    Doubles values = ValuesOf(parts);
    absl::flat_hash_map<std::pair<double, double>, double> by_value_and_error;
    for (size_t i = 0; i < values.size(); ++i) {
      double x = values[i];
      if (keeps_halves_wide_ && type == kF16 && std::isinf(errors[i])) {
        parts.SetDouble(i, std::clamp(x, -6e4, 6e4));
      } else if (keeps_infinities_ && std::isinf(x)) {
        continue;
      } else if (!std::isfinite(errors[i]) || (is_complex && !std::isfinite(x + values[i ^ 1]))) {
        double largest = type == kF16 ? 6e4 : 1e38;
        x = random_.OneOf<double>({x, NAN, largest, -largest, random_.Signed()});
        if (spoils_all_) x = NAN;
        parts.SetBits(i, has_one_nan_ || std::isnan(x) ? AnyNan(type) : FloatToBits(type, x));
      } else if (std::isnan(x)) {
        if (!passes_nans_on_) parts.SetBits(i, AnyNan(type));
      } else if (errors[i] > 0 || (x != 0 && std::fabs(x) < flushed_below)) {
        double moved = Disturbed(x, error_share_ * errors[i]);
        x = keeps_ties_ ? by_value_and_error.try_emplace({x, errors[i]}, moved).first->second
                        : moved;
        parts.SetDouble(i,
                        std::fabs(x) < flushed_below && random_.Percent(zero_percent_) ? x * 0 : x);
      } else if (x == 0 && (is_complex || hides_nans || IsCombining(op.opcode)) &&
                 random_.Percent(zero_percent_)) {
        parts.SetDouble(i, -x);
      }
    }
    return parts.Reinterpret(array.shape());
  }

  double Disturbed(double x, double error) {
    if (error > 0 && random_.Percent(round_percent_))
      return x - std::remainder(x, std::exp2(std::logb(error) + 1));
    if (shrinks_) return x - std::copysign(error * std::fabs(random_.Signed()), x);
    if (lean_ != 0) return x + lean_ * error * std::fabs(random_.Signed());
    // Errors of all sizes, since later ops round each in another way.
    return x + error * (random_.Percent(50) ? static_cast<double>(random_.Between(-1, 1))
                                            : std::pow(random_.Signed(), 3));
  }

  uint64_t AnyNan(ElementType type) {
    uint64_t largest = ~uint64_t{0} >> (65 - BitWidth(type));
    if (has_one_nan_ && std::isnan(FloatFromBits(type, largest))) return largest;
    uint64_t nan = FloatToBits(type, random_.Percent(zero_percent_) ? -NAN : NAN);
    uint64_t with_payload = nan | random_.Below(BitWidth(type) < 16 ? 4 : 64);
    return std::isnan(FloatFromBits(type, with_payload)) ? with_payload : nan;
  }

  Module module_;
  Random random_;
  absl::flat_hash_set<double> rounded_halves_;  // The results of 16 bits that were not exact.
  // How often a result moves to a round number: another order of operations may be exact.
  int round_percent_;
  int zero_percent_;       // How often a subnormal is flushed, or a zero or a NaN changes its sign.
  bool has_one_nan_;       // As a GPU's arithmetic has, so that all NaNs tie in a sort.
  bool keeps_infinities_;  // Beside that one NaN, where they might else become it too.
  bool passes_nans_on_;    // As a CPU does, from whichever operand the compiler put first.
  bool spoils_all_;  // Each result that could be anything is NaN, as many overflows of one sum are.
  bool keeps_halves_wide_;  // So that none of the f16 results that overflow becomes infinite.
  int lean_;  // The sign of all errors, or 0. Real code errs the same way each time that it runs.
  bool shrinks_;        // All errors go towards zero, as where a value just under 1 stays in f32.
  bool keeps_ties_;     // As a real function does, so that the largest of many equals can go down.
  double error_share_;  // Of their bounds. All may be far smaller at once, and then be divided by.
  bool fuses_;          // Products and sums are exact, but for fused multiply-adds.
  absl::flat_hash_map<double, std::pair<double, double>> factors_;  // Of inexact products, by size.
  std::vector<ReplacedOp> ops_;
};

}  // namespace

std::vector<Literal> InterpretWithJitter(const Module& module,
                                         const std::vector<Literal>& arguments, uint64_t seed) {
  return Jitter(module, seed).Run(arguments);
}

Literal AsParts(const Literal& array) {
  const Shape& shape = array.shape();
  int64_t count = shape.element_count() * (IsComplex(shape.type) ? 2 : 1);
  return array.Reinterpret(Shape::Array(RealType(shape.type), {count}));
}

}  // namespace xjitc::random_programs
