#include "cli/timeline.h"

#include <algorithm>

#include "cli/console.h"

namespace xjitc {

Timeline::~Timeline() {
  ShowProgress("");
  if (!report_) return;
  Seconds whole = last_ - start_;
  totals_.emplace_back("total", whole);
  for (const auto& [step, total] : totals_) {
    Report(
        absl::StrFormat("%10.2f ms %5.1f%%  %s", total.count() * 1e3, total / whole * 100, step));
  }
}

void Timeline::Finished(absl::string_view step) {
  constexpr Seconds kQuietTime(0.5);
  Clock::time_point now = Clock::now();
  auto known = std::ranges::find_if(totals_, [&](const auto& row) { return row.first == step; });
  if (known == totals_.end()) known = totals_.emplace(known, step, 0);
  known->second += now - last_;
  last_ = now;
  if (Seconds elapsed = now - start_; elapsed > kQuietTime) {
    ShowProgress(absl::StrFormat("compiling: %.1f s, past %s", elapsed.count(), step));
  }
}

}  // namespace xjitc
