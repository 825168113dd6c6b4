#include "ir/analysis/ranged_sizes.h"

#include "absl/strings/str_cat.h"

namespace xjitc {
namespace {

// Formulas share their parts, so the text of one could grow exponentially.
constexpr int kMaxDepth = 8;

std::string TextOf(const RangedSizes& sizes, int64_t formula, int outer_level, int depth) {
  auto [op, a, b, c] = sizes.formulas[formula];
  if (op == xjitc_formula::kSize) return sizes.ranges[formula].name;
  if (op == xjitc_formula::kConstant) return absl::StrCat(a);
  if (depth == kMaxDepth) return "...";
  // By op: how tightly it binds, and its sign.
  constexpr std::pair<int, const char*> kSigns[] = {{},          {},        {2, " + "}, {2, " - "},
                                                    {3, "*"},    {3, "/"},  {3, "%"},   {1, " < "},
                                                    {1, " == "}, {0, " ? "}};
  auto [level, sign] = kSigns[op];
  std::string text = absl::StrCat(TextOf(sizes, a, std::max(level, 1), depth + 1), sign,
                                  TextOf(sizes, b, level + 1, depth + 1));
  if (op == xjitc_formula::kSelect) absl::StrAppend(&text, " : ", TextOf(sizes, c, 1, depth + 1));
  return level < outer_level ? "(" + text + ")" : text;
}

}  // namespace

std::string RangedSizes::Text(int64_t formula) const { return TextOf(*this, formula, 0, 0); }

}  // namespace xjitc
