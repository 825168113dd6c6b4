#include "passes/program/sections.h"

namespace xjitc {
namespace {

// A shorter loop body stays whole, with its small values in registers throughout.
constexpr int64_t kMaxFunctionSteps = 400;
constexpr int64_t kSectionSteps = 150;

// A step with many arrays counts as several.
int64_t CountSteps(Steps steps) {
  int64_t count = 0;
  ForEachStep(steps, [&](const Step& step, int) { count += 1 + std::ssize(step.operands) / 16; });
  return count;
}

}  // namespace

bool IsLong(Steps steps) { return CountSteps(steps) > kMaxFunctionSteps; }

std::vector<Steps> CutIntoSections(Steps steps) {
  std::vector<Steps> sections;
  int64_t count = kSectionSteps;
  for (const Step& step : steps) {
    int64_t added = CountSteps({&step, 1});
    if (count + added > kSectionSteps) {
      sections.emplace_back(&step, 0);
      count = 0;
    }
    sections.back() = {sections.back().data(), &step + 1};
    count += added;
  }
  return sections;
}

}  // namespace xjitc
