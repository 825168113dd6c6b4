#include "ir/analysis/sort_keys.h"

#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "tests/support/hlo.h"

namespace xjitc {
namespace {

// The keys of a comparator of an f32 (x) and an s32 (i), as "+ascending -descending".
std::string KeysOf(absl::string_view body) {
  Module module = ParseModule(absl::StrCat(R"(ENTRY less {
    x0 = f32[] parameter(0)
    x1 = f32[] parameter(1)
    i0 = s32[] parameter(2)
    i1 = s32[] parameter(3)
  )",
                                           body, "}"));
  std::optional<std::vector<SortKey>> keys = MatchSortKeys(module.entry());
  if (!keys) return "none";
  std::string text;
  for (const SortKey& key : *keys) {
    absl::StrAppend(&text, key.descending ? "-" : "+", module.entry()[key.value].name);
  }
  return text;
}

TEST(SortKeysTest, FindsTheDirection) {
  EXPECT_EQ(KeysOf("r = compare(i0, i1), direction=LT"), "+i0");
  EXPECT_EQ(KeysOf("r = compare(i1, i0), direction=LT"), "-i0");
  EXPECT_EQ(KeysOf("r = compare(x0, x1), direction=GT, type=TOTALORDER"), "-x0");
}

TEST(SortKeysTest, FindsComputedAndLexicographicKeys) {
  constexpr absl::string_view kParts = R"(
    a0 = abs(x0)
    a1 = abs(x1)
    less = compare(a0, a1), direction=LT, type=TOTALORDER
    equal = compare(a0, a1), direction=EQ, type=TOTALORDER
    later = compare(i0, i1), direction=GT
  )";
  EXPECT_EQ(KeysOf(absl::StrCat(kParts, "r = or(less, and(equal, later))")), "+a0-i0");
  EXPECT_EQ(KeysOf(absl::StrCat(kParts, "r = select(equal, later, less)")), "+a0-i0");
  EXPECT_EQ(KeysOf(absl::StrCat(kParts, "r = or(less, later)")), "none");
}

TEST(SortKeysTest, RefusesWhatIsNoTotalOrderOfOneKey) {
  EXPECT_EQ(KeysOf("r = compare(x0, x1), direction=LT"), "none");  // -0 ties with +0.
  EXPECT_EQ(KeysOf("r = compare(i0, i1), direction=LE"), "none");
  EXPECT_EQ(KeysOf("r = compare(negate(i0), i1), direction=LT"), "none");
  EXPECT_EQ(KeysOf("r = compare(add(i0, i1), add(i1, i0)), direction=LT"), "none");
}

}  // namespace
}  // namespace xjitc
