#include "ir/analysis/trip_count.h"

#include <gtest/gtest.h>

#include "ir/reference/interpreter.h"
#include "ir/rewrite/ops.h"
#include "tests/support/hlo.h"

namespace xjitc {
namespace {

std::optional<Induction> MatchLoop(const Module& module) {
  const Computation& entry = module.entry();
  return MatchInduction(module, entry,
                        *std::ranges::find(entry.instructions, kWhile, &Instruction::opcode));
}

// Gives the number of trips of `for (s8 i = start; i DIRECTION limit; i += step)`.
Module CountingLoop(int start, Direction direction, int limit, int step) {
  Module module;
  Builder builder(module, "main");
  Tensors last = While(
      {Scalar(builder, kS8, start), Scalar(builder, kS32, 0)},
      [&](const Tensors& s) { return Compare(direction, s[0], limit); },
      [&](const Tensors& s) { return Tensors{s[0] + step, s[1] + 1}; });
  module.entry_id = builder.Finish(last[1]);
  return module;
}

TEST(TripCountTest, AgreesWithTheInterpreter) {
  int matched = 0;
  for (int direction = 0; direction < 6; ++direction) {
    for (int start : {-128, -7, 0, 6, 120}) {
      for (int limit : {-128, -7, 0, 1, 6, 127}) {
        for (int step : {-7, -1, 1, 2, 100}) {
          Module module = CountingLoop(start, static_cast<Direction>(direction), limit, step);
          std::optional<Induction> counter = MatchLoop(module);
          if (!counter) continue;
          ++matched;
          EXPECT_EQ(counter->trip_count, (*Interpret(module, {}))[0].GetInteger(0))
              << direction << " " << start << " " << limit << " " << step;
        }
      }
    }
  }
  EXPECT_GT(matched, 500);
}

TEST(TripCountTest, RefusesCountersThatWrapAround) {
  EXPECT_FALSE(MatchLoop(CountingLoop(0, Direction::kLe, 127, 1)));
  EXPECT_FALSE(MatchLoop(CountingLoop(0, Direction::kLt, 120, 100)));
  EXPECT_FALSE(MatchLoop(CountingLoop(0, Direction::kNe, 5, 2)));
  EXPECT_FALSE(MatchLoop(CountingLoop(0, Direction::kLt, 5, -1)));
}

TEST(TripCountTest, SeesIntoKernels) {
  std::optional<Induction> counter = MatchLoop(ParseModule(R"(
    less {
      i = s32[] parameter(0)
      ROOT result = compare(s32[] constant(10), i), direction=GT
    }
    advance {
      i = s32[] parameter(0)
      ROOT results = tuple(negate(i), add(s32[] constant(3), i))
    }
    test {
      state = (s32[]) parameter(0)
      i = get-tuple-element(state), index=0
      ROOT continues = pred[] fusion(i), kind=kLoop, calls=less
    }
    step {
      state = (s32[]) parameter(0)
      i = get-tuple-element(state), index=0
      both = (s32[], s32[]) fusion(i), kind=kLoop, calls=advance
      next = get-tuple-element(both), index=1
      ROOT results = tuple(next)
    }
    ENTRY main {
      ROOT loop = while(tuple(copy(s32[] constant(2)))), condition=test, body=step
    })"));
  ASSERT_TRUE(counter);
  EXPECT_EQ(counter->start, 2);
  EXPECT_EQ(counter->step, 3);
  EXPECT_EQ(counter->trip_count, 3);
}

}  // namespace
}  // namespace xjitc
