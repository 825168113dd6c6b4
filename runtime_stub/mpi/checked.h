// MPI, with every result checked.
//
// Once a call has failed, MPI can no longer be trusted to tell the other ranks, and they may be in
// a collective that nothing can call off. So a failure ends the job, as it does under MPI's default
// error handler, whichever handler the application has set.

#pragma once

// MPI's C++ bindings would bring in libstdc++.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

#include <cstdio>
#include <cstdlib>

#define XJITC_MPI(function, ...) \
  ::xjitc_v2::mpi::Require(function(__VA_ARGS__), #function " failed")

namespace xjitc_v2::mpi {

[[noreturn]] inline void EndJob(const char* what, const char* why) {
  std::fprintf(stderr, "xjitc: ending all ranks, since %s: %s\n", what, why);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  std::_Exit(EXIT_FAILURE);
}

inline void Require(int result, const char* what) {
  if (result == MPI_SUCCESS) return;
  char why[MPI_MAX_ERROR_STRING];
  int length = 0;
  EndJob(what, MPI_Error_string(result, why, &length) == MPI_SUCCESS ? why : "an unknown error");
}

// For memory without which a rank could not keep in step with the others.
inline void* AllocateOrEndJob(size_t size_bytes) {
  void* memory = std::calloc(1, size_bytes > 0 ? size_bytes : 1);
  if (!memory) EndJob("this one cannot go on", "out of memory");
  return memory;
}

inline int WorldSize() {
  int size = 1;
  XJITC_MPI(MPI_Comm_size, MPI_COMM_WORLD, &size);
  return size;
}

inline int OwnRank() {
  int rank = 0;
  XJITC_MPI(MPI_Comm_rank, MPI_COMM_WORLD, &rank);
  return rank;
}

inline bool IsFinalized() {
  int is_finalized = 0;
  XJITC_MPI(MPI_Finalized, &is_finalized);
  return is_finalized != 0;
}

}  // namespace xjitc_v2::mpi
