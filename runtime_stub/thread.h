// A thread of the runtime's own.

#pragma once

#include <pthread.h>
#include <sched.h>

#include <csignal>
#include <cstring>
#include <initializer_list>

#include "runtime_stub/abi.h"
#include "runtime_stub/wait.h"

namespace xjitc_v2 {

inline constexpr int32_t kUnknownCpu = -1;

// The core that a team's other threads should keep off: the calling thread's. A large team would
// lose more by the system calls than by one thread.
inline int32_t CpuToKeepFree(const xjitc_group& group, int32_t team_size) {
  constexpr int32_t kLargestTeam = 8;
  return group.is_crowded || team_size > kLargestTeam ? kUnknownCpu : sched_getcpu();
}

// All zeros is a thread that has not started.
class Thread {
 public:
  // Records a failure in `group`. The thread leaves asynchronous signals to the caller's threads.
  bool Start(xjitc_group& group, void* (*function)(void*), void* argument) {
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    for (int kept : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF}) sigdelset(&blocked, kept);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    int error = pthread_create(&handle_, nullptr, function, argument);
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    is_started_ = error == 0;
    if (error != 0) {
      xjitc_v2_fail(&group, XJITC_OUT_OF_RESOURCES, "cannot start a thread: %s",
                    std::strerror(error));
    }
    return is_started_;
  }

  // Wakes the thread from `waiter` on a core other than `cpu`, if it may use one. Linux leaves a
  // thread on its waker's core unless it finds an idle one, and in a virtual machine a core that
  // has halted for a while does not count as idle. The two would then take turns for milliseconds.
  void WakeAwayFrom(int cpu, Waiter& waiter) const {
    cpu_set_t allowed;
    if (pthread_getaffinity_np(handle_, sizeof(allowed), &allowed) != 0) return waiter.Wake();
    cpu_set_t others = allowed;
    CPU_CLR(cpu, &others);
    bool is_narrowed = pthread_setaffinity_np(handle_, sizeof(others), &others) == 0;
    waiter.Wake();
    if (is_narrowed) pthread_setaffinity_np(handle_, sizeof(allowed), &allowed);
  }

  void Join() const {
    if (is_started_) pthread_join(handle_, nullptr);
  }

 private:
  pthread_t handle_;
  bool is_started_;
};

}  // namespace xjitc_v2
