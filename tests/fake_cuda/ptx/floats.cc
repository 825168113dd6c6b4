// Floating-point arithmetic, comparisons and conversions.
//
// 16-bit types compute in f64 and round once. An `.approx` instruction gives the exact result,
// rounded, which is within every bound that the specification sets.

#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/fake_cuda/ptx/halves.h"
#include "tests/fake_cuda/ptx/lift.h"

namespace fake_cuda {
namespace {

constexpr Type kF64 = {Type::Kind::kFloat, 64};

int8_t TakeRounding(Statement& statement) {
  return static_cast<int8_t>(std::max(statement.TakeOne({"rn", "rz", "rm", "rp"}), 0));
}

Register Rounded(Statement& statement, Handler handler, std::vector<Register> inputs,
                 int8_t rounding) {
  inputs.insert(inputs.begin(), statement.Temporary());
  statement.Emit(handler, inputs).rounding = rounding;
  return inputs[0];
}

// Replaces a subnormal by a zero of its sign.
Register Flush(Statement& statement, Register x, Type type) {
  uint64_t sign = uint64_t{1} << (type.bits - 1);
  int mantissa_bits = type.bits == 64 ? 52 : type.bits == 32 ? 23 : type.kind == kF64.kind ? 10 : 7;
  uint64_t exponent = sign - (uint64_t{1} << mantissa_bits);
  return statement.Compute(Lift([](uint64_t bits, uint64_t sign_bit, uint64_t exponent_bits) {
                             return (bits & exponent_bits) == 0 ? bits & sign_bit : bits;
                           }),
                           {x, statement.Constant(sign), statement.Constant(exponent)});
}

Register ToF64(Statement& statement, Register x, Type type) {
  if (type.bits == 64) return x;
  if (type.bits == 32) return statement.Compute(Lift([](float a) { return double{a}; }), {x});
  return statement.Compute(type.kind == kF64.kind
                               ? Lift([](uint16_t a) { return Half::Widen(a); })
                               : Lift([](uint16_t a) { return BrainFloat::Widen(a); }),
                           {x});
}

Register FromF64(Statement& statement, Register x, Type type, int8_t rounding) {
  if (type.bits == 64) return x;
  Handler narrow = type.bits == 32          ? Lift([](double a) { return static_cast<float>(a); })
                   : type.kind == kF64.kind ? Lift([](double a) { return Half::Narrow(a); })
                                            : Lift([](double a) { return BrainFloat::Narrow(a); });
  return Rounded(statement, narrow, {x}, rounding);
}

Register Saturate(Statement& statement, Register x, Type type) {
  Handler clamp = Lift([](double a) { return a > 0 ? std::min(a, 1.0) : 0.0; });
  return FromF64(statement, statement.Compute(clamp, {ToF64(statement, x, type)}), type, 0);
}

// Takes -0 as less than +0, and ignores one NaN.
template <typename T>
T Lesser(T a, T b) {
  return std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b;
}

template <typename T>
Handler MinOrMax(Statement& statement) {
  bool is_min = statement.name() == "min";
  if (!statement.Take("NaN")) {
    return is_min ? Lift([](T a, T b) { return Lesser(a, b); })
                  : Lift([](T a, T b) { return -Lesser(-a, -b); });
  }
  return is_min ? Lift([](T a, T b) { return std::isunordered(a, b) ? a + b : Lesser(a, b); })
                : Lift([](T a, T b) { return std::isunordered(a, b) ? a + b : -Lesser(-a, -b); });
}

template <typename T>
Handler Comparison(Statement& statement) {
  // The outcomes that make each comparison true: less 1, equal 2, greater 4, unordered 8.
  int outcomes = 1 + statement.TakeOne({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu",
                                        "equ", "leu", "gtu", "neu", "geu"});
  statement.operands.insert(statement.operands.begin() + 3, {{statement.Constant(outcomes)}});
  return Lift([](T a, T b, uint32_t accepted) {
    return (accepted & (a < b ? 1 : a == b ? 2 : a > b ? 4 : 8)) != 0;
  });
}

template <typename T>
Handler Arithmetic(Statement& statement) {
  std::string_view name = statement.name();
  if (name == "add") return Lift([](T a, T b) { return a + b; });
  if (name == "sub") return Lift([](T a, T b) { return a - b; });
  if (name == "mul") return Lift([](T a, T b) { return a * b; });
  if (name == "fma" || name == "mad") return Lift([](T a, T b, T c) { return std::fma(a, b, c); });
  if (name == "min" || name == "max") return MinOrMax<T>(statement);
  if (name == "setp") return Comparison<T>(statement);
  statement.TakeOne({"approx", "full"});
  if (name == "div") return Lift([](T a, T b) { return a / b; });
  if (name == "rcp") return Lift([](T a) { return 1 / a; });
  if (name == "sqrt") return Lift([](T a) { return std::sqrt(a); });
  if (name == "rsqrt") return Lift([](T a) { return static_cast<T>(1 / std::sqrt(double{a})); });
  if (name == "ex2") return Lift([](T a) { return std::exp2(a); });
  if (name == "lg2") return Lift([](T a) { return std::log2(a); });
  if (name == "sin") return Lift([](T a) { return std::sin(a); });
  if (name == "cos") return Lift([](T a) { return std::cos(a); });
  if (name == "tanh") return Lift([](T a) { return std::tanh(a); });
  return nullptr;
}

// `abs`, `neg` and `copysign`, which change sign bits alone.
bool DecodeSignChange(Statement& statement) {
  using U = uint64_t;
  std::string_view name = statement.name();
  if (name != "abs" && name != "neg" && name != "copysign") return false;
  Type type = statement.type();
  U signs = U{1} << (type.bits - 1);
  if (type.count == 2) signs |= signs << type.bits;
  std::vector<Register> registers = statement.Registers();
  if (statement.Take("ftz")) registers[1] = Flush(statement, registers[1], type);
  registers.push_back(statement.Constant(signs));
  statement.Emit(name == "abs"   ? Lift([](U a, U sign) { return a & ~sign; })
                 : name == "neg" ? Lift([](U a, U sign) { return a ^ sign; })
                                 : Lift([](U a, U b, U sign) { return (a & sign) | (b & ~sign); }),
                 registers);
  return true;
}

Handler ClassTest(Statement& statement) {
  switch (statement.TakeOne({"finite", "infinite", "number", "notanumber"})) {
    case 0:
      return Lift([](double a) { return std::isfinite(a); });
    case 1:
      return Lift([](double a) { return std::isinf(a); });
    case 2:
      return Lift([](double a) { return !std::isnan(a); });
    default:
      return Lift([](double a) { return std::isnan(a); });
  }
}

Register Extend(Statement& statement, Register x, Type type) {
  Handler extend = type.is_signed()
                       ? Lift([](uint64_t a, uint64_t n) { return FromBits<int64_t>(a << n) >> n; })
                       : Lift([](uint64_t a, uint64_t n) { return a << n >> n; });
  return statement.Compute(extend, {x, statement.Constant(64 - type.bits)});
}

// An f64 with an integer value. It saturates. NaN gives 0, or only the top bit where either type
// has 64 bits.
Register ToInteger(Statement& statement, Register x, Type from, Type to) {
  uint64_t top = uint64_t{1} << (to.bits - 1);
  uint64_t lowest = to.is_signed() ? -top : 0;
  uint64_t highest = to.is_signed() ? top - 1 : top - 1 + top;
  uint64_t for_nan = from.bits == 64 || to.bits == 64 ? top : 0;
  Handler clamp = Lift([](double a, int64_t low, uint64_t high, uint64_t nan) -> uint64_t {
    if (std::isnan(a)) return nan;
    if (a <= static_cast<double>(low)) return low;
    if (a >= static_cast<double>(high)) return high;
    return a < 0 ? static_cast<int64_t>(a) : static_cast<uint64_t>(a);
  });
  return statement.Compute(clamp, {x, statement.Constant(lowest), statement.Constant(highest),
                                   statement.Constant(for_nan)});
}

Register FromInteger(Statement& statement, Register x, Type from, Type to, int8_t rounding) {
  x = Extend(statement, x, from);
  if (!to.is_float()) return Extend(statement, x, to);
  if (to.bits == 32) {
    return Rounded(statement,
                   from.is_signed() ? Lift([](int64_t a) { return static_cast<float>(a); })
                                    : Lift([](uint64_t a) { return static_cast<float>(a); }),
                   {x}, rounding);
  }
  x = Rounded(statement,
              from.is_signed() ? Lift([](int64_t a) { return static_cast<double>(a); })
                               : Lift([](uint64_t a) { return static_cast<double>(a); }),
              {x}, rounding);
  return FromF64(statement, x, to, rounding);
}

}  // namespace

bool DecodeConvert(Statement& statement) {
  if (statement.name() != "cvt") return false;
  if (statement.Take("tf32")) {
    statement.Emit(Lift([](uint32_t x) -> uint32_t {
                     return std::isnan(FromBits<float>(x)) ? 0x7FFFE000
                                                           : (x + 0xFFF + (x >> 13 & 1)) & ~0x1FFF;
                   }),
                   statement.Registers());
    return statement.Take("rn");
  }
  Type to = statement.type(0);
  Type from = statement.type(1);
  int8_t rounding = TakeRounding(statement);
  auto to_integral = static_cast<int8_t>(statement.TakeOne({"rni", "rzi", "rmi", "rpi"}));
  bool flushes = statement.Take("ftz");
  bool saturates = (from.is_float() || to.is_float()) && statement.Take("sat") && to.is_float();
  auto convert = [&](Register x) {
    if (!from.is_float()) return FromInteger(statement, x, from, to, rounding);
    if (flushes && from.bits == 32) x = Flush(statement, x, from);
    x = ToF64(statement, x, from);
    if (to_integral >= 0) {
      x = Rounded(statement, Lift([](double a) { return std::nearbyint(a); }), {x}, to_integral);
    }
    if (!to.is_float()) return ToInteger(statement, x, from, to);
    x = FromF64(statement, x, to, rounding);
    return flushes && to.bits == 32 ? Flush(statement, x, to) : x;
  };
  std::vector<Register> elements;
  for (int i = to.count; i > 0; --i) {
    Register element = convert(statement[i]);
    elements.push_back(saturates ? Saturate(statement, element, to) : element);
  }
  EmitPack(statement, statement[0], elements, to.bits);
  return true;
}

bool DecodeFloat(Statement& statement) {
  if (DecodeSignChange(statement)) return true;
  Type type = statement.type();
  if (statement.name() == "testp") {
    statement.Emit(ClassTest(statement), {statement[0], ToF64(statement, statement[1], type)});
    return true;
  }
  Handler handler = type.bits == 32 ? Arithmetic<float>(statement) : Arithmetic<double>(statement);
  if (handler == nullptr) return false;
  bool compares = statement.name() == "setp";
  int8_t rounding = TakeRounding(statement);
  bool flushes = statement.Take("ftz");
  bool saturates = statement.Take("sat");
  size_t input_count = compares ? 2 : statement.operands.size() - 1;

  std::vector<Register> results;
  for (int element = 0; element < type.count; ++element) {
    std::vector<Register> inputs;
    for (size_t i = 1; i <= input_count; ++i) {
      Register x = statement[i];
      if (element > 0) x = EmitUnpack(statement, x, type.bits, 2)[1];
      if (flushes) x = Flush(statement, x, type);
      inputs.push_back(type.bits == 16 ? ToF64(statement, x, type) : x);
    }
    if (compares) {
      inputs.push_back(statement[3]);
      results.push_back(statement.Compute(handler, inputs));
      continue;
    }
    if (type.count == 1 && type.bits > 16 && !flushes && !saturates) {
      statement.Emit(handler, statement.Registers()).rounding = rounding;
      return true;
    }
    Register x = Rounded(statement, handler, inputs, rounding);
    if (type.bits == 16) x = FromF64(statement, x, type, rounding);
    if (flushes) x = Flush(statement, x, type);
    results.push_back(saturates ? Saturate(statement, x, type) : x);
  }

  if (!compares) {
    EmitPack(statement, statement[0], results, type.bits);
  } else if (type.count == 2) {
    for (int i = 0; i < 2; ++i) EmitMove(statement, statement.operand(0).registers[i], results[i]);
  } else {
    statement.operands.erase(statement.operands.begin() + 3);
    EmitComparisonResult(statement, results[0]);
  }
  return true;
}

}  // namespace fake_cuda
