#include "ir/kernel/cpu/loops.h"

namespace xjitc {

int64_t Cells::count() const {
  int64_t count = 1;
  for (const Cut& cut : cuts) count *= cut.count;
  return count;
}

int64_t Cells::Length(int axis, int64_t extent) const {
  auto cut = std::ranges::find(cuts, axis, &Cut::axis);
  if (cut == cuts.end()) return extent;
  return CeilDiv(cut->step_count(), cut->count) * cut->step + extent % cut->step;
}

}  // namespace xjitc
