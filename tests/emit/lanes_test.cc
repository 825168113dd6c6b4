// Moves between lanes, masked memory accesses and dot products within a lane, on each level of
// vector instructions.

#include "codegen/emit/dot_words.h"
#include "gtest/gtest.h"
#include "tests/support/lanewise.h"

namespace xjitc {
namespace {

Literal Counting(ElementType type, int64_t count) {
  Literal numbers(Shape::Array(type, {count}));
  for (int64_t i = 0; i < count; ++i) numbers.SetInteger(i, i);
  return numbers;
}

TEST(Lanes, TransposesAnyShape) {
  for (auto [height, width] : {std::pair(8, 8), {16, 16}, {4, 16}, {16, 2}}) {
    Literal got = ApplyLanewise({.lanes = height * width}, {Counting(kS32, height * width)}, kS32,
                                [height = height, width = width](const Values& in) {
                                  Values rows;
                                  for (int row = 0; row < height; ++row)
                                    rows.push_back(ExtractLanes(in[0], row * width, width));
                                  return ConcatenateLanes(TransposeLanes(rows));
                                });
    for (int i = 0; i < height * width; ++i) {
      ASSERT_EQ(got.GetInteger(i), i % height * width + i / height) << height << "x" << width;
    }
  }
}

TEST(Lanes, MaskedAccessesLeaveOtherLanesAlone) {
  for (const Flavor& flavor : VectorFlavors()) {
    for (ElementType type : {kS8, kS16, kS32, kS64}) {
      Literal got = ApplyLanewise(flavor, {Counting(type, 64)}, type, [&](const Values& in) {
        Emitter& emitter = in[0].emitter();
        Value lanes = emitter.LaneNumbers(kS32, flavor.lanes);
        Pointer array = emitter.StackArray(type, flavor.lanes);
        array.Store(emitter.Constant(type, -1, flavor.lanes));
        array.Store(in[0], Eq(in[0] % 3, 0));
        array.Scatter(lanes, emitter.Constant(type, -2), Eq(in[0] % 3, 1));
        Value gathered = array.Gather(lanes, Eq(in[0] % 4, 0));
        return gathered + array.Load(flavor.lanes, Eq(in[0] % 2, 1));
      });
      for (int i = 0; i < 64; ++i) {
        int stored = i % 3 == 0 ? i : i % 3 == 1 ? -2 : -1;
        ASSERT_EQ(got.GetInteger(i), i % 4 == 2 ? 0 : stored) << Spelling(type) << " on " << flavor;
      }
    }
  }
}

TEST(Lanes, AddsProductsOfBytes) {
  Literal left = Counting(kU8, 256);
  Literal right(Shape::Array(kS8, {256}));
  for (int i = 0; i < 256; ++i) right.SetInteger(i, i < 248 ? i * 37 : -128);
  Shape words = Shape::Array(kU32, {64});
  for (const Flavor& flavor : VectorFlavors()) {
    CpuTarget target = TargetOf(flavor).cpu;
    if (!target.has_int8_dot) continue;
    bool is_x86 = target.architecture == Architecture::kX86;
    Literal as_read = left.Reinterpret(Shape::Array(is_x86 ? kU8 : kS8, {256}));
    Literal got = ApplyLanewise(
        flavor, {Counting(kS32, 64), left.Reinterpret(words), right.Reinterpret(words)}, kS32,
        [](const Values& in) { return AddWordProducts(in[0], in[1], in[2]); });
    for (int word = 0; word < 64; ++word) {
      int64_t want = word;
      for (int i = 4 * word; i < 4 * word + 4; ++i)
        want += as_read.GetInteger(i) * right.GetInteger(i);
      ASSERT_EQ(got.GetInteger(word), want) << flavor;
    }
  }
}

}  // namespace
}  // namespace xjitc
