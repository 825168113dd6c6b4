#include "passes/lowering/check_input.h"

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "ir/support/limits.h"
#include "tests/support/hlo.h"

namespace xjitc {
namespace {

absl::Status CheckSortOf(int64_t count) {
  std::string parameters, operands = "x";
  for (int64_t i = 0; i < 2 * count; ++i) {
    absl::StrAppend(&parameters, "p", i, " = f32[] parameter(", i, ")\n");
  }
  for (int64_t i = 1; i < count; ++i) operands += ", x";
  Module module =
      ParseModule(absl::StrCat("less { ", parameters, " r = compare(p0, p1), direction=LT }",
                               "ENTRY main { x = f32[9] parameter(0)  y = sort(", operands,
                               "), dimensions={0}, to_apply=less }"));
  return CheckInput(module, {});
}

TEST(CheckInputTest, NamesTheLimitOnTheOperandsOfASort) {
  EXPECT_TRUE(CheckSortOf(kMaxSortOperands).ok());
  EXPECT_THAT(std::string(CheckSortOf(kMaxSortOperands + 1).message()),
              ::testing::HasSubstr("above the limit of 512"));
}

}  // namespace
}  // namespace xjitc
