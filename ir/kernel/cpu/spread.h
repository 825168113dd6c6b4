// How a CPU kernel shares work among threads. The split never depends on their number, so neither
// do the results.

#pragma once

#include <cstdint>

namespace xjitc {

// One step of independent items, of which each task takes a run.
struct Spread {
  int64_t items = 1;
  int64_t tasks = 1;
};

}  // namespace xjitc
