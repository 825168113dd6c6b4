// The transport between processes. A program has one if it links a definition of
// `xjitc_v2_cluster`, as that of `runtime_stub/mpi`. All arrays here are in host memory.

#pragma once

#include <cstdint>

#include "runtime_stub/abi.h"

namespace xjitc_v2::comm {

// One instance's view of a collective. `comm.h` explains the fields.
struct Collective {
  enum Kind : uint8_t { kAllGather, kAllToAll, kAllSum, kBroadcast, kPermute };

  Kind kind;
  int64_t fingerprint;
  const int64_t* members;
  int64_t size;
  int64_t position;  // Of this instance among the members.

  // Of what it takes from one member.
  int64_t PieceBytes(const xjitc_call& call) const {
    return call.inputs[0].size_bytes / (kind == kAllToAll ? size : 1);
  }
};

struct ClusterState;

// Functions that give a status have recorded the message.
struct Cluster {
  int32_t (*spread)(xjitc_group& group);
  int32_t (*create)(xjitc_group& group, ClusterState*& state);
  // Always called, with a null `state` if the failure came before it was made. It gives every
  // process the same status, as `begin_run` and `end_run` do.
  int32_t (*end_create)(xjitc_group& group, ClusterState* state, int32_t status);
  void (*destroy)(ClusterState& state);

  // `channel` is a position in the description. Its other end is remote.
  int32_t (*send)(ClusterState& state, xjitc_context& self, const xjitc_call& call,
                  int64_t channel);
  int32_t (*recv)(ClusterState& state, xjitc_context& self, const xjitc_call& call,
                  int64_t channel);
  // Of a module that has remote instances.
  int32_t (*collect)(ClusterState& state, xjitc_context& self, const xjitc_call& call,
                     const Collective& collective);

  int32_t (*begin_run)(ClusterState& state);
  // Tells the instance's remote peers that it has ended.
  void (*leave)(ClusterState& state, xjitc_context& self);
  // Gives every process all the results. Also called for a run that never began.
  int32_t (*end_run)(ClusterState& state, int32_t status);
};

// The number of a context within its module, and the context that has a number.
inline int64_t NumberOf(const xjitc_context& context) {
  return &context - context.group->contexts - context.description->module->first_instance;
}
inline xjitc_context& InstanceOf(const xjitc_group& group, const xjitc_module& module,
                                 int64_t number) {
  return group.contexts[module.first_instance + number];
}
inline int64_t InstanceCount(const xjitc_module& module) {
  return module.replica_count * module.partition_count;
}

// The failures that each transport can meet.
int32_t FailForEndedPeer(const xjitc_context& self, const xjitc_context& peer, const char* name);
int32_t FailForOtherCollective(const xjitc_context& self, const xjitc_context& peer,
                               const char* name);

}  // namespace xjitc_v2::comm

extern "C" const xjitc_v2::comm::Cluster xjitc_v2_cluster;
