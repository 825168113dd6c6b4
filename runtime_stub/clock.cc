// The clock of profiles and of spinning threads.

#include <ctime>

#include "runtime_stub/abi.h"

int64_t xjitc_v2_now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}
