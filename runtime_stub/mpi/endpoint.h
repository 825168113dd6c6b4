// What the MPI transport keeps for a program, and for each instance in this process.

#pragma once

#include "runtime_stub/comm/cluster.h"
#include "runtime_stub/instance.h"
#include "runtime_stub/mpi/assembly.h"
#include "runtime_stub/mpi/digest.h"
#include "runtime_stub/mpi/line.h"

namespace xjitc_v2::comm {

using mpi::Line;

// One instance's end of a channel. The receiver answers each value with a byte, and the sender
// waits for that before it sends the next.
struct ChannelEnd {
  char* slot;
  bool awaits_answer;
};

struct Communicator {
  Communicator* next;
  const int64_t* members;
  int64_t size;
  MPI_Comm handle;  // Null if two members share a rank.
};

// Of an instance in this process.
struct Endpoint {
  Line* lines;  // One for each channel, and then for each instance of its module.
  int64_t line_count;
  ChannelEnd* channels;
  Communicator* communicators;
  int* ranks;  // Room for those of a group.
  int64_t greeting;
};

struct ClusterState {
  Instance* instance;
  mpi::Assembly* assembly;  // Null until all ranks have created their instance.
  MPI_Comm world;           // The assembly's.
  MPI_Comm groups;          // The parent of the groups' communicators, with tags of its own.
  int* ranks;               // Of each context.
  Endpoint* endpoints;
  mpi::ArgumentDigest* digests;
  bool is_called_off;  // Whether the vote before the run in progress has failed.
};

inline Endpoint& EndpointOf(ClusterState& state, const xjitc_context& context) {
  return state.endpoints[&context - state.instance->contexts];
}

}  // namespace xjitc_v2::comm
