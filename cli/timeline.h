// Follows a compile from step to step, to show its progress and, when asked, where the time went.

#pragma once

#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"

namespace xjitc {

class Timeline {
 public:
  // With `report`, the destructor prints each step's total.
  explicit Timeline(bool report) : report_(report) {}
  ~Timeline();
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;

  // Charges the time since the last call to `step`.
  void Finished(absl::string_view step);

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  bool report_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_ = start_;
  std::vector<std::pair<std::string, Seconds>> totals_;  // In the order of first appearance.
};

}  // namespace xjitc
