// A thread of the runtime's own.

#pragma once

#include <pthread.h>
#include <sched.h>

#include <csignal>
#include <cstring>
#include <initializer_list>

#include "runtime_stub/abi.h"

namespace xjitc_v2 {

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

  // Calls `wake` while the thread may not use `cpu`, unless that is the only one that it may use.
  template <typename Wake>
  void WakeAwayFrom(int cpu, Wake wake) const {
    cpu_set_t allowed;
    if (pthread_getaffinity_np(handle_, sizeof(allowed), &allowed) != 0) return wake();
    cpu_set_t others = allowed;
    CPU_CLR(cpu, &others);
    bool is_narrowed = pthread_setaffinity_np(handle_, sizeof(others), &others) == 0;
    wake();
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
