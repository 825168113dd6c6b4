// A two-way line between two instances, on one MPI tag each way.
//
// An empty message says that the instance at that end has ended, and is the last of its run. So a
// peer that waits for it hears of that, and once both ends have read up to it, nothing is left over
// for the next run.

#pragma once

#include <cstdlib>

#include "runtime_stub/abi.h"
#include "runtime_stub/mpi/checked.h"

namespace xjitc_v2::mpi {

class Line {
 public:
  // `world` is read when the line is used.
  void Open(const MPI_Comm* world, const xjitc_context& peer, int rank, int out_tag, int in_tag) {
    world_ = world;
    peer_ = &peer;
    rank_ = rank;
    out_tag_ = out_tag;
    in_tag_ = in_tag;
    posted_ = end_ = MPI_REQUEST_NULL;
  }
  bool is_open() const { return peer_ != nullptr; }
  const xjitc_context& peer() const { return *peer_; }
  int rank() const { return rank_; }

  // The bytes are in use until `Flush`, which the next `Post` begins with.
  void Post(const void* bytes, int64_t size_bytes) {
    Flush();
    XJITC_MPI(MPI_Isend, bytes, static_cast<int>(size_bytes), MPI_BYTE, rank_, out_tag_, *world_,
              &posted_);
  }
  void Flush() { XJITC_MPI(MPI_Wait, &posted_, MPI_STATUS_IGNORE); }

  // False if the peer has ended instead.
  bool Receive(void* bytes, int64_t size_bytes) {
    if (has_ended_) return false;
    MPI_Status status;
    XJITC_MPI(MPI_Recv, bytes, static_cast<int>(size_bytes), MPI_BYTE, rank_, in_tag_, *world_,
              &status);
    has_ended_ = SizeOf(status) == 0;
    return !has_ended_;
  }

  // A run ends with these three: `Drain` until it gives true, between the other two.
  void HangUp() { XJITC_MPI(MPI_Isend, nullptr, 0, MPI_BYTE, rank_, out_tag_, *world_, &end_); }
  bool Drain() {
    while (!has_ended_) {
      int has_message = 0;
      MPI_Status status;
      XJITC_MPI(MPI_Iprobe, rank_, in_tag_, *world_, &has_message, &status);
      if (!has_message) return false;
      void* unwanted = AllocateOrEndJob(SizeOf(status));
      Receive(unwanted, SizeOf(status));
      std::free(unwanted);
    }
    return true;
  }
  void Reset() {
    Flush();
    XJITC_MPI(MPI_Wait, &end_, MPI_STATUS_IGNORE);
    has_ended_ = false;
  }

 private:
  static int SizeOf(const MPI_Status& status) {
    int size_bytes = 0;
    XJITC_MPI(MPI_Get_count, &status, MPI_BYTE, &size_bytes);
    return size_bytes;
  }

  const MPI_Comm* world_;
  const xjitc_context* peer_;
  int rank_;
  int out_tag_;
  int in_tag_;
  MPI_Request posted_;
  MPI_Request end_;
  bool has_ended_;
};

}  // namespace xjitc_v2::mpi
