// How all ranks come to one status, so that none goes on alone and none waits for one that is gone.
//
// The ranks vote at the end of `xjitc_create`, in the process's lobby, and before and after each
// run, in the instance's own assembly. A rank that destroys the instance or finalizes MPI casts a
// last vote, which says so. It meets either the last votes of the others, or the vote of a call
// that they have gone on to make, which then fails. Votes are non-blocking collectives, so a rank
// may leave its assemblies in any order.

#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>

#include "runtime_stub/instance.h"
#include "runtime_stub/mpi/checked.h"

namespace xjitc_v2::mpi {

class Assembly {
 public:
  // All ranks call these together.
  static Assembly& Open() {
    auto* assembly = static_cast<Assembly*>(AllocateOrEndJob(sizeof(Assembly)));
    XJITC_MPI(MPI_Comm_dup, MPI_COMM_WORLD, &assembly->communicator_);
    assembly->vote_ = MPI_REQUEST_NULL;
    pthread_mutex_lock(&mutex_);
    FreeThoseOver();
    assembly->next_ = first_;
    first_ = assembly;
    pthread_mutex_unlock(&mutex_);
    return *assembly;
  }
  static Assembly& Lobby() {
    if (lobby_) return *lobby_;
    // `MPI_Finalize` starts by deleting the attributes of this communicator.
    int key = 0;
    XJITC_MPI(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, LeaveAll, &key, nullptr);
    XJITC_MPI(MPI_Comm_set_attr, MPI_COMM_SELF, key, nullptr);
    return *(lobby_ = &Open());
  }

  MPI_Comm communicator() const { return communicator_; }
  // A rank that leaves during a run has no way to tell its peers.
  void set_in_run(bool is_in_run) { is_in_run_ = is_in_run; }

  // Gives every rank the failure of the lowest that did not merely miss a peer, and records it.
  // Without one, it is a failure if their digests of `subject` differ.
  int32_t Agree(Instance& instance, int32_t status, const char* subject = "", uint64_t digest = 0) {
    if (!is_closed_) {
      Standing own = status == XJITC_OK            ? kWell
                     : status == XJITC_PEER_FAILED ? kMissesPeer
                                                   : kFailed;
      Cast({Rate(own), digest, ~digest, instance.run_count});
      XJITC_MPI(MPI_Wait, &vote_, MPI_STATUS_IGNORE);
    }
    const char* name = instance.description->name;
    auto worst = static_cast<Standing>(ballot_.standing >> 32);
    int rank = static_cast<int>(ballot_.standing & INT32_MAX);
    if (worst == kGone) {
      is_closed_ = true;
      return xjitc_v2_fail(&instance, XJITC_PEER_FAILED,
                           "rank %d has exited, or destroyed its instance of %s", rank, name);
    }
    // A rank that refused a run has not counted it, and `rng` must not depend on the rank.
    instance.run_count = ballot_.run_count;
    if (worst != kWell) {
      XJITC_MPI(MPI_Bcast, &status, 1, MPI_INT32_T, rank, communicator_);
      XJITC_MPI(MPI_Bcast, &instance.error, sizeof(xjitc_message), MPI_BYTE, rank, communicator_);
      return instance.status = status;
    }
    if (ballot_.digest == ~ballot_.inverted_digest) return XJITC_OK;
    return xjitc_v2_fail(&instance, XJITC_INVALID_ARGUMENT, "not all ranks have the same %s for %s",
                         subject, name);
  }

  // Does not wait. The assembly is freed once the others have answered.
  void Abandon() {
    pthread_mutex_lock(&mutex_);
    Leave();
    is_abandoned_ = true;
    FreeThoseOver();
    pthread_mutex_unlock(&mutex_);
  }

 private:
  enum Standing : uint8_t { kGone, kFailed, kMissesPeer, kWell };

  // The outcome is the least of each field.
  struct Ballot {
    uint64_t standing;  // Above the rank.
    uint64_t digest;
    uint64_t inverted_digest;
    uint64_t run_count;
  };

  static uint64_t Rate(Standing standing) { return uint64_t{standing} << 32 | OwnRank(); }

  void Cast(Ballot ballot) {
    ballot_ = ballot;
    XJITC_MPI(MPI_Iallreduce, MPI_IN_PLACE, &ballot_, sizeof(Ballot) / sizeof(uint64_t),
              MPI_UINT64_T, MPI_MIN, communicator_, &vote_);
  }

  void Leave() {
    if (!is_closed_) Cast({Rate(kGone)});
    is_closed_ = true;
  }

  // Whether it has let go of all that it had of MPI's.
  bool TryToRelease() {
    if (communicator_ == MPI_COMM_NULL) return true;
    int is_over = 0;
    XJITC_MPI(MPI_Test, &vote_, &is_over, MPI_STATUS_IGNORE);
    if (is_over) XJITC_MPI(MPI_Comm_free, &communicator_);
    return is_over != 0;
  }

  static void FreeThoseOver() {
    for (Assembly** link = &first_; Assembly* assembly = *link;) {
      if (assembly->is_abandoned_ && assembly->TryToRelease()) {
        *link = assembly->next_;
        std::free(assembly);
      } else {
        link = &assembly->next_;
      }
    }
  }

  static int LeaveAll(MPI_Comm, int, void*, void*) {
    pthread_mutex_lock(&mutex_);
    for (Assembly* assembly = first_; assembly; assembly = assembly->next_) {
      if (assembly->is_in_run_) EndJob("this one is exiting", "a run is still in progress");
      assembly->Leave();
    }
    for (Assembly* assembly = first_; assembly; assembly = assembly->next_) {
      XJITC_MPI(MPI_Wait, &assembly->vote_, MPI_STATUS_IGNORE);
      assembly->TryToRelease();
    }
    FreeThoseOver();
    pthread_mutex_unlock(&mutex_);
    return MPI_SUCCESS;
  }

  static inline pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;  // For the list.
  static inline Assembly* first_ = nullptr;
  static inline Assembly* lobby_ = nullptr;

  Assembly* next_;
  MPI_Comm communicator_;
  MPI_Request vote_;
  Ballot ballot_;   // This rank's, and then the outcome.
  bool is_closed_;  // Whether some rank has left, after which none votes.
  bool is_abandoned_;
  std::atomic<bool> is_in_run_;
};

}  // namespace xjitc_v2::mpi
