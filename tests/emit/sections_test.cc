// Programs that are too long for one function, against the interpreter.

#include "absl/strings/substitute.h"
#include "gtest/gtest.h"
#include "ir/reference/interpreter.h"
#include "tests/support/compiled.h"
#include "tests/support/hlo.h"

namespace xjitc {
namespace {

// Each loop keeps a number on the stack and swaps two arrays, and hands both to the next.
std::string LoopsInARow(int count, bool inside_a_loop) {
  std::string text = R"(
    goes_on {
      state = (s32[], s32[], s32[5000]) parameter(0)
      i = get-tuple-element(state), index=0
      ROOT more = compare(i, s32[] constant(3)), direction=LT
    }
    turn {
      state = (s32[], s32[], s32[5000]) parameter(0)
      i = get-tuple-element(state), index=0
      n = get-tuple-element(state), index=1
      x = get-tuple-element(state), index=2
      mirrored = reverse(x), dimensions={0}
      all = s32[5000] broadcast(n), dimensions={}
      ROOT next = tuple(add(i, s32[] constant(1)), add(multiply(n, n), i), subtract(mirrored, all))
    }
    row {
      s0 = (s32[], s32[], s32[5000]) parameter(0)
      i = get-tuple-element(s0), index=0
  )";
  for (int k = 0; k <= count; ++k) {
    absl::SubstituteAndAppend(&text, R"(
      n$0 = get-tuple-element(s$0), index=1
      x$0 = get-tuple-element(s$0), index=2
      s$1 = while(tuple(i, n$0, x$0)), condition=goes_on, body=turn
    )",
                              k, k + 1);
  }
  return text + absl::Substitute(R"(
      ROOT next = tuple(add(i, s32[] constant(1)), n$0, x$0)
    }
    ENTRY main {
      x = s32[5000] iota(), iota_dimension=0
      start = tuple(s32[] parameter(0), s32[] parameter(1), x)
      ROOT end = $1
    })",
                                 count,
                                 inside_a_loop ? "while(start), condition=goes_on, body=row"
                                               : "call(start), to_apply=row");
}

TEST(Sections, HandOnWhatLoopsKeepOnTheStack) {
  Shape scalar = Shape::Array(kS32);
  std::vector<Literal> arguments = {Literal::FromVector(scalar, std::vector{0}),
                                    Literal::FromVector(scalar, std::vector{7})};
  for (bool inside_a_loop : {false, true}) {
    std::string text = LoopsInARow(100, inside_a_loop);
    EXPECT_TRUE(RunCompiled(text, arguments, NextFlavor()) ==
                Interpret(ParseModule(text), arguments).value());
  }
}

}  // namespace
}  // namespace xjitc
