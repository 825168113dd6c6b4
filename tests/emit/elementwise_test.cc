// Emitted element-wise ops against the interpreter, bit for bit, on the edges of every type.

#include "codegen/emit/elementwise.h"

#include <cmath>
#include <random>

#include "codegen/emit/convert.h"
#include "codegen/emit/float_bits.h"
#include "codegen/llvm/compile.h"
#include "codegen/llvm/describe_cpu.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "ir/reference/interpreter.h"
#include "tests/support/lanewise.h"

namespace xjitc {
namespace {

using testing::ContainsRegex;
using testing::Not;

constexpr ElementType kIntegerTypes[] = {kS8, kU8, kS16, kU16, kS32, kU32, kS64, kU64};

std::vector<ElementType> RealTypes() {
  std::vector<ElementType> types;
  for (int i = 0; i <= static_cast<int>(kF64); ++i) types.push_back(static_cast<ElementType>(i));
  return types;
}

// Compiled code may read and write these as zero.
bool IsFlushed(const Literal& array, int64_t i) {
  ElementType type = array.shape().type;
  double magnitude = std::abs(array.GetDouble(i));
  return IsFloat(type) && magnitude > 0 && magnitude < (type == kF64 ? 0x1p-1022 : 0x1p-126);
}

// Every value of a byte. Of wider types, the neighbours of numbers with few bits set, which are the
// limits of other types and the ties between their values.
Literal EdgeValues(ElementType type) {
  Literal values(Shape::Array(type, {ByteWidth(type) == 1 ? 256 : 6000}));
  std::mt19937_64 random(1);
  int width = BitWidth(type);
  for (int64_t i = 0; i < values.shape().dims[0]; ++i) {
    if (width <= 8) {
      values.SetBits(i, i);
      continue;
    }
    if (IsFloat(type)) {
      const double specials[] = {0, kInfinity, kNan, 448, 464, 480, 248, 57344, 61440, 65520};
      int exponent = static_cast<int>(random() % (i % 4 ? 40 : 300)) - (i % 4 ? 20 : 150);
      double few_bits = 1 + static_cast<double>(random() % 8) / 8;
      few_bits += std::ldexp(random() % 2, -static_cast<int>(random() % 13));
      values.SetDouble(i, i < 200 ? specials[i % 10] : std::ldexp(few_bits, exponent));
      values.SetBits(i, values.GetBits(i) ^ random() % 2 << (width - 1));
    } else {
      uint64_t bits = (random() % 4) << (random() % width);
      bits |= uint64_t{1} << (random() % width);
      values.SetBits(i, random() % 2 ? bits : -bits);
    }
    values.SetBits(i, values.GetBits(i) + random() % 3 - 1);
  }
  return values;
}

// All pairs of the most special values, and then edge values in two different orders.
std::vector<Literal> EdgePairs(ElementType type) {
  Literal edges = EdgeValues(type);
  uint64_t top = uint64_t{1} << (BitWidth(type) - 1);
  Literal special(Shape::Array(type, {8}));
  const double floats[] = {0.0, -0.0, 1, -1, kInfinity, -kInfinity, kNan, -kNan};
  const uint64_t integers[] = {0, 1, 2, ~uint64_t{0}, top, top - 1, 7, 1ULL * BitWidth(type)};
  for (int i = 0; i < 8; ++i) {
    IsFloat(type) ? special.SetDouble(i, floats[i]) : special.SetBits(i, integers[i]);
  }
  int64_t count = edges.shape().dims[0];
  std::vector<Literal> pair(2, Literal(Shape::Array(type, {256})));
  for (int64_t i = 0; i < 256; ++i) {
    pair[0].SetBits(i, i < 64 ? special.GetBits(i / 8) : edges.GetBits(i * 23 % count));
    pair[1].SetBits(i, i < 64 ? special.GetBits(i % 8) : edges.GetBits(i * 101 % count));
  }
  return pair;
}

Instruction MakeOp(Opcode opcode, ElementType type, const Literal& like, Attrs attrs = {}) {
  return {
      .opcode = opcode, .shape = Shape::Array(type, like.shape().dims), .attrs = std::move(attrs)};
}

void ExpectSame(const Literal& got, const Literal& want, const std::vector<Literal>& operands) {
  for (int64_t i = 0; i < want.shape().dims[0]; ++i) {
    if (got.GetBits(i) == want.GetBits(i) || IsFlushed(want, i)) continue;
    if (std::isnan(got.GetDouble(i)) && std::isnan(want.GetDouble(i))) continue;
    if (IsFlushed(operands.front(), i) || IsFlushed(operands.back(), i)) continue;
    FAIL() << absl::StrFormat("at %.17g, %.17g: got %#x, want %#x", operands.front().GetDouble(i),
                              operands.back().GetDouble(i), got.GetBits(i), want.GetBits(i));
  }
}

void ExpectAsInterpreted(const Instruction& op, const std::vector<Literal>& operands,
                         const std::vector<Flavor>& flavors = VectorFlavors()) {
  Literal want = *Evaluate(Module(), op, operands);
  for (const Flavor& flavor : flavors) {
    SCOPED_TRACE(testing::Message()
                 << Spelling(op.opcode) << " of " << Spelling(operands[0].shape().type) << " to "
                 << Spelling(op.shape.type) << " on " << flavor);
    auto emit = [&](const Values& in) { return EmitElementwise(op, in); };
    ExpectSame(ApplyLanewise(flavor, operands, op.shape.type, emit), want, operands);
  }
}

TEST(Elementwise, ConvertsBetweenAllKindsOfType) {
  std::vector<Flavor> flavors = VectorFlavors();
  size_t turn = 0;
  for (ElementType wide : {kF32, kF64, kS32, kU64}) {
    for (ElementType other : RealTypes()) {
      Flavor flavor = flavors[turn++ % flavors.size()];
      for (auto [from, to] : {std::pair(wide, other), std::pair(other, wide)}) {
        Literal x = EdgeValues(from);
        ExpectAsInterpreted(MakeOp(kConvert, to, x), {x}, {flavor});
      }
    }
  }
}

TEST(Elementwise, ConvertsHalvesWithAndWithoutInstructionsForThem) {
  for (ElementType half : {kF16, kBF16}) {
    for (auto [from, to] : {std::pair(kF32, half), {half, kF32}, {kS64, half}, {kU32, half}}) {
      Literal x = EdgeValues(from);
      ExpectAsInterpreted(MakeOp(kConvert, to, x), {x});
    }
  }
}

TEST(Elementwise, IntegerOpsAreDefinedEverywhere) {
  for (ElementType type : kIntegerTypes) {
    std::vector<Literal> pair = EdgePairs(type);
    for (Opcode opcode : {kDivide, kRemainder, kPower, kMulhi, kShiftLeft, kShiftRightLogical,
                          kShiftRightArithmetic, kMaximum}) {
      ExpectAsInterpreted(MakeOp(opcode, type, pair[0]), pair, {VectorFlavors()[0]});
    }
    for (Opcode opcode : {kAbs, kSign, kClz, kPopcnt}) {
      ExpectAsInterpreted(MakeOp(opcode, type, pair[0]), {pair[0]}, {Flavor()});
    }
  }
}

TEST(Elementwise, ExtremesKeepNanAndOrderZeros) {
  std::vector<Literal> pair = EdgePairs(kF32);
  for (Opcode opcode : {kMaximum, kMinimum}) {
    Instruction op = MakeOp(opcode, kF32, pair[0]);
    ExpectAsInterpreted(op, pair);
    ExpectAsInterpreted(op, pair, {Flavor()});
    for (double constant : {0.0, -0.0, 1.0, -kInfinity, kNan}) {
      std::vector<Literal> operands = pair;
      for (int64_t i = 0; i < op.shape.dims[0]; ++i) operands[1].SetDouble(i, constant);
      Literal got = ApplyLanewise(VectorFlavors()[0], pair, kF32, [&](const Values& in) {
        return EmitElementwise(opcode, {in[0], in[0].emitter().Constant(kF32, constant)});
      });
      ExpectSame(got, *Evaluate(Module(), op, operands), operands);
    }
  }
}

TEST(Elementwise, ReducesPrecision) {
  for (ElementType type : {kF32, kF64}) {
    Literal x = EdgeValues(type);
    for (ReducePrecisionAttrs format :
         {ReducePrecisionAttrs{5, 10}, {8, 7}, {4, 0}, {1, 3}, {11, 60}}) {
      ExpectAsInterpreted(MakeOp(kReducePrecision, type, x, format), {x}, {VectorFlavors()[0]});
    }
  }
}

TEST(Elementwise, TotalOrderKeysOrderAndInvert) {
  for (ElementType type : RealTypes()) {
    std::vector<Literal> pair = EdgePairs(type);
    CompareAttrs less = {Direction::kLt,
                         IsFloat(type) ? CompareType::kTotalOrder : CompareType::kDefault};
    Literal got = ApplyLanewise(VectorFlavors()[0], pair, kPred, [&](const Values& in) {
      return TotalOrderKey(FromTotalOrderKey(TotalOrderKey(in[0]), type)) < TotalOrderKey(in[1]);
    });
    SCOPED_TRACE(Spelling(type));
    ExpectSame(got, *Evaluate(Module(), MakeOp(kCompare, kPred, pair[0], less), pair), pair);
  }
}

// Compiled programs link with libc and libm alone, and PTX with nothing.
TEST(Elementwise, NeedsNoSupportLibraryOnAnyTarget) {
  auto everything = [](const Values& in) {
    Value x = in[0];
    for (ElementType type : RealTypes()) {
      x = Convert(Convert(Convert(x, type), kF64) + Convert(in[0], kF64), type);
      x = Convert(x, kF32) * in[0];
    }
    for (Opcode opcode : {kRoundNearestAfz, kFloor, kExp, kTanh, kLog, kSin, kRsqrt}) {
      x = EmitElementwise(opcode, {x});
    }
    Value integer = Convert(EmitElementwise(kPower, {x, in[0]}), kS64);
    for (Opcode opcode : {kMulhi, kDivide, kPower}) {
      integer = EmitElementwise(opcode, {integer, Convert(in[0], kS64)});
    }
    return EmitElementwise(kPopcnt, {integer});
  };
  for (const Target& target : {Target{.cpu = *DescribeCpu("x86_64-linux-gnu", "x86-64")},
                               Target{.cpu = *DescribeCpu("aarch64-linux-gnu", "generic")},
                               Target{.device = DeviceKind::kGpu}}) {
    LlvmUnit unit = EmitLanewise(target, target.is_gpu() ? 1 : 4, {kF32}, everything);
    std::string assembly = CompileUnit(unit, CodeFormat::kAssembly);
    EXPECT_THAT(assembly, Not(ContainsRegex("@PLT|\tbl\t[^s]|\\.extern"))) << target.cpu.triple;
  }
}

}  // namespace
}  // namespace xjitc
