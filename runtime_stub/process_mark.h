// Tells whether `fork` has copied an instance into another process, where its threads are missing.
//
// Linux 4.14 and later wipe a marked page in the child, so that asking takes no system call. Unlike
// a handler of `pthread_atfork`, that leaves nothing behind when the library is unloaded.

#pragma once

#include <sys/mman.h>
#include <unistd.h>

namespace xjitc_v2 {

// All zeros is no mark, which is at home in any process.
class ProcessMark {
 public:
  // False if there is no memory.
  bool Create() {
    void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) return false;
    process_ = static_cast<pid_t*>(page);
    is_wiped_by_fork_ = madvise(page, 1, kWipeOnFork) == 0;
    MoveHere();
    return true;
  }

  void Destroy() {
    if (process_) munmap(process_, 1);
  }

  void MoveHere() { *process_ = getpid(); }

  bool IsInherited() const {
    return process_ && (is_wiped_by_fork_ ? *process_ == 0 : *process_ != getpid());
  }

 private:
  static constexpr int kWipeOnFork = 18;  // MADV_WIPEONFORK, which older headers lack.

  pid_t* process_;
  bool is_wiped_by_fork_;
};

}  // namespace xjitc_v2
