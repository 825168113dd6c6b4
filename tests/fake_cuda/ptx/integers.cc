// Integer, logic and shift instructions.

#include <algorithm>
#include <limits>

#include "tests/fake_cuda/ptx/lift.h"

namespace fake_cuda {
namespace {

template <typename T>
constexpr uint32_t kBits = sizeof(T) * 8;

// Holds a product of two `T`s.
template <typename T>
using Wide =
    std::conditional_t<std::is_signed_v<T>, std::conditional_t<sizeof(T) == 8, __int128, int64_t>,
                       std::conditional_t<sizeof(T) == 8, unsigned __int128, uint64_t>>;

constexpr uint64_t LowBits(uint32_t count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

template <typename T>
T ExtractField(T x, uint8_t position, uint8_t length) {
  if (length == 0) return 0;
  uint32_t kept = position >= kBits<T> ? 0 : std::min<uint32_t>(length, kBits<T> - position);
  uint64_t field = kept == 0 ? 0 : static_cast<uint64_t>(x) >> position & LowBits(kept);
  uint32_t top = std::min<uint32_t>(position + length, kBits<T>) - 1;
  bool negative = std::is_signed_v<T> && (x >> top & 1) != 0;
  return static_cast<T>(negative ? field | ~LowBits(kept) : field);
}

// The highest bit that differs from the sign, or -1.
template <typename T>
int32_t FindTopBit(T x) {
  if constexpr (std::is_signed_v<T>) x = x < 0 ? ~x : x;
  return static_cast<int32_t>(std::bit_width(static_cast<uint64_t>(x))) - 1;
}

// Instructions whose result's low bits follow from the low bits of their operands.
Handler AnyWidthOp(Statement& statement) {
  using U = uint64_t;
  std::string_view name = statement.name();
  if (name == "add") return Lift([](U a, U b) { return a + b; });
  if (name == "sub") return Lift([](U a, U b) { return a - b; });
  if (name == "neg") return Lift([](U a) { return -a; });
  if (name == "and") return Lift([](U a, U b) { return a & b; });
  if (name == "or") return Lift([](U a, U b) { return a | b; });
  if (name == "xor") return Lift([](U a, U b) { return a ^ b; });
  if (name == "not") return Lift([](U a) { return ~a; });
  if (name == "shl") return Lift([](U a, uint32_t n) { return n >= 64 ? 0 : a << n; });
  if (name == "mul" && statement.Take("lo")) return Lift([](U a, U b) { return a * b; });
  if (name == "mad" && statement.Take("lo")) return Lift([](U a, U b, U c) { return a * b + c; });
  if (name == "bfi") {
    return Lift([](U field, U base, uint8_t position, uint8_t length) {
      if (position >= 64) return base;
      U mask = LowBits(length) << position;
      return (base & ~mask) | (field << position & mask);
    });
  }
  return nullptr;
}

Handler FunnelShift(Statement& statement) {
  using U = uint32_t;
  bool left = statement.TakeOne({"l", "r"}) == 0;
  Handler limit = statement.TakeOne({"wrap", "clamp"}) == 0
                      ? Lift([](U n) { return n % 32; })
                      : Lift([](U n) { return std::min(n, 32U); });
  statement.operands.back().registers = {statement.Compute(limit, {statement[3]})};
  if (left) return Lift([](U low, U high, U n) { return (uint64_t{high} << 32 | low) << n >> 32; });
  return Lift([](U low, U high, U n) { return (uint64_t{high} << 32 | low) >> n; });
}

template <typename T>
Handler Comparison(Statement& statement) {
  constexpr int kOrdered = 4;  // The last four spellings repeat the first four.
  switch (statement.TakeOne({"lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"}) % kOrdered) {
    case 0:
      return Lift([](T a, T b) { return a < b; });
    case 1:
      return Lift([](T a, T b) { return a <= b; });
    case 2:
      return Lift([](T a, T b) { return a > b; });
    case 3:
      return Lift([](T a, T b) { return a >= b; });
    default:
      break;
  }
  if (statement.Take("eq")) return Lift([](T a, T b) { return a == b; });
  return statement.Take("ne") ? Lift([](T a, T b) { return a != b; }) : nullptr;
}

template <typename T>
Handler BitOp(Statement& statement) {
  using U = std::make_unsigned_t<T>;
  std::string_view name = statement.name();
  if (name == "shr") {
    return Lift(
        [](T a, uint32_t n) { return static_cast<T>(Wide<T>{a} >> std::min(n, kBits<T>)); });
  }
  if (name == "bfe") return Lift([](T a, uint8_t at, uint8_t n) { return ExtractField(a, at, n); });
  if (name == "clz") return Lift([](U a) { return std::countl_zero(a); });
  if (name == "popc") return Lift([](U a) { return std::popcount(a); });
  if (name == "brev") {
    return Lift([](U a) {
      uint64_t reversed = 0;
      for (uint32_t i = 0; i < kBits<T>; ++i) reversed = reversed << 1 | (a >> i & 1);
      return reversed;
    });
  }
  if (name != "bfind") return nullptr;
  if (!statement.Take("shiftamt")) return Lift([](T a) { return FindTopBit(a); });
  return Lift([](T a) { return FindTopBit(a) < 0 ? ~0U : kBits<T> - 1 - FindTopBit(a); });
}

template <typename T>
Handler TypedOp(Statement& statement) {
  using W = Wide<T>;
  std::string_view name = statement.name();
  if (name == "setp") return Comparison<T>(statement);
  if (name == "min" && statement.Take("relu"))
    return Lift([](T a, T b) { return std::max<T>(std::min(a, b), 0); });
  if (name == "max" && statement.Take("relu"))
    return Lift([](T a, T b) { return std::max<T>(std::max(a, b), 0); });
  if (name == "min") return Lift([](T a, T b) { return std::min(a, b); });
  if (name == "max") return Lift([](T a, T b) { return std::max(a, b); });
  // `ptxas` counts on a result that is not negative.
  if (name == "abs") {
    return Lift([](T a) { return std::max(static_cast<T>(a > 0 ? W{a} : -W{a}), T{0}); });
  }
  // What a division by zero gives is up to the machine.
  if (name == "div") {
    return Lift([](T a, T b) { return static_cast<T>(b == 0 ? 0xBAD : W{a} / b); });
  }
  if (name == "rem") {
    return Lift([](T a, T b) { return static_cast<T>(b == 0 ? 0xBAD : W{a} % b); });
  }
  if (name != "mul" && name != "mad") return BitOp<T>(statement);
  if (name == "mul") statement.operands.push_back({{statement.Constant(0)}});
  if (statement.Take("wide")) {
    return Lift([](T a, T b, uint64_t c) { return static_cast<uint64_t>(W{a} * b) + c; });
  }
  if (!statement.Take("hi")) return nullptr;
  return Lift([](T a, T b, uint64_t c) { return static_cast<uint64_t>(W{a} * b >> kBits<T>) + c; });
}

Handler IntegerOp(Statement& statement) {
  if (Handler handler = AnyWidthOp(statement)) return handler;
  if (statement.name() == "shf") return FunnelShift(statement);
  Type type = statement.type();
  switch (type.bits) {
    case 16:
      return type.is_signed() ? TypedOp<int16_t>(statement) : TypedOp<uint16_t>(statement);
    case 32:
      return type.is_signed() ? TypedOp<int32_t>(statement) : TypedOp<uint32_t>(statement);
    case 64:
      return type.is_signed() ? TypedOp<int64_t>(statement) : TypedOp<uint64_t>(statement);
    default:
      return nullptr;
  }
}

// `add.cc`, `addc`, `sub.cc`, `subc`, `mad.cc` and `madc`, which pass a carry along.
template <typename U>
void DecodeWithCarry(Statement& statement, bool writes_carry) {
  using W = Wide<U>;
  std::string_view name = statement.name();
  Register carry = name.ends_with('c') ? kCarry : statement.Constant(0);
  std::vector<Register> inputs = {statement[1], statement[2], carry};
  if (name.starts_with("mad")) {
    Require(!statement.type().is_signed(), CUDA_ERROR_INVALID_PTX, "a signed `mad` with a carry");
    Handler product = statement.TakeOne({"lo", "hi"}) == 0
                          ? Lift([](U a, U b) { return a * b; })
                          : Lift([](U a, U b) { return static_cast<U>(W{a} * b >> kBits<U>); });
    inputs = {statement.Compute(product, {statement[1], statement[2]}), statement[3], carry};
  }
  bool subtracts = name.starts_with("sub");
  Register result = statement.Compute(subtracts ? Lift([](U a, U b, bool c) { return a - b - c; })
                                                : Lift([](U a, U b, bool c) { return a + b + c; }),
                                      inputs);
  if (writes_carry) {
    inputs.insert(inputs.begin(), kCarry);
    statement.Emit(subtracts ? Lift([](U a, U b, bool c) { return W{a} < W{b} + c; })
                             : Lift([](U a, U b, bool c) { return W{a} + b + c > U(-1); }),
                   inputs);
  }
  EmitMove(statement, statement[0], result);
}

}  // namespace

bool DecodeInteger(Statement& statement) {
  std::string_view name = statement.name();
  bool writes_carry = statement.Take("cc");
  if (writes_carry || name == "addc" || name == "subc" || name == "madc") {
    auto decode =
        statement.type().bits == 32 ? DecodeWithCarry<uint32_t> : DecodeWithCarry<uint64_t>;
    decode(statement, writes_carry);
    return true;
  }
  Handler handler = IntegerOp(statement);
  if (handler == nullptr) return false;
  if (name == "setp") {
    EmitComparisonResult(statement, statement.Compute(handler, {statement[1], statement[2]}));
  } else if (statement.type().count == 2) {
    std::vector<Register> a = EmitUnpack(statement, statement[1], 16, 2);
    std::vector<Register> b = EmitUnpack(statement, statement[2], 16, 2);
    Register low = statement.Compute(handler, {a[0], b[0]});
    EmitPack(statement, statement[0], {low, statement.Compute(handler, {a[1], b[1]})}, 16);
  } else {
    statement.Emit(handler, statement.Registers());
  }
  return true;
}

}  // namespace fake_cuda
