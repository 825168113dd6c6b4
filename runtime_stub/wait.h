// How the runtime's threads wait for each other: spin for as long as waking up would take, and then
// sleep on a futex, so that a short wait costs no system call and a long one no CPU.

#pragma once

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

#include "runtime_stub/abi.h"

namespace xjitc_v2 {

inline constexpr int64_t kCacheLineBytes = 64;

// How long a thread looks before it sleeps.
struct Patience {
  int64_t spin_nanoseconds;
  // Then it goes on looking, but offers its core to others. On a busy machine that can cost a whole
  // time slice, so it suits a thread that nobody is waiting for.
  int64_t yield_nanoseconds;
};

inline void RelaxCpu() {
#if defined(__x86_64__)
  asm volatile("pause");
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

// Whether `ready` came true before patience ran out.
template <typename Ready>
bool SpinUntil(Ready ready, Patience patience) {
  constexpr int kLooksPerClockRead = 32;
  int64_t start = 0;
  while (true) {
    for (int i = 0; i < kLooksPerClockRead; ++i) {
      if (ready()) return true;
      RelaxCpu();
    }
    int64_t now = xjitc_v2_now();
    if (start == 0) start = now;
    if (now - start >= patience.spin_nanoseconds + patience.yield_nanoseconds) return false;
    if (now - start >= patience.spin_nanoseconds) sched_yield();
  }
}

// Where one thread waits for a condition that others make true. All zeros is its initial state.
class Waiter {
 public:
  // A thread that is woken spins again, since work that came once tends to come again.
  template <typename Ready>
  void WaitUntil(Ready ready, Patience patience) {
    while (!SpinUntil(ready, patience)) {
      asleep_.store(1);
      if (!ready()) Futex(FUTEX_WAIT_PRIVATE);
      asleep_.store(0, std::memory_order_relaxed);
    }
  }

  bool is_asleep() const { return asleep_.load(std::memory_order_relaxed) != 0; }

  // Never missed, if a sequentially consistent write made the condition true.
  void Wake() {
    if (asleep_.load() != 0 && asleep_.exchange(0) != 0) Futex(FUTEX_WAKE_PRIVATE);
  }

 private:
  void Futex(int operation) { syscall(SYS_futex, &asleep_, operation, 1, nullptr); }

  std::atomic<uint32_t> asleep_ = 0;
};

// While it lasts, an instance that waits for a peer leaves its share of the threads to the others.
class ScopedIdle {
 public:
  explicit ScopedIdle(xjitc_group& group) : busy_(group.busy_instances) { --busy_; }
  ~ScopedIdle() { ++busy_; }
  ScopedIdle(const ScopedIdle&) = delete;
  ScopedIdle& operator=(const ScopedIdle&) = delete;

 private:
  std::atomic_ref<int32_t> busy_;
};

}  // namespace xjitc_v2
