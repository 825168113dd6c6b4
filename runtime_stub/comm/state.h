// What the instances of one program share in order to talk, and how one waits for another.
//
// Every wait is for a counter that one known peer advances. So a waiter can tell when it waits in
// vain: the peer has ended, or waits in turn, along a chain that leads back to the waiter.

#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>

#include "runtime_stub/comm/cluster.h"
#include "runtime_stub/device_transport.h"
#include "runtime_stub/instance.h"
#include "runtime_stub/wait.h"

namespace xjitc_v2::comm {

using Counter = std::atomic<int64_t>;

// An instance of a module.
struct alignas(kCacheLineBytes) Member {
  xjitc_context* context;
  Waiter waiter;
  std::atomic<bool> has_ended;
  std::atomic<int32_t> last_cpu;  // Where it last waited.
  Counter* signals;               // How many it has sent to each instance of its module.

  // What it sleeps on, under `State::mutex`.
  const Member* awaited_peer;
  const Counter* awaited_counter;
  int64_t awaited_count;

  // The collective that it is in. Peers read these between the two meetings.
  alignas(kCacheLineBytes) int64_t fingerprint;
  const char* input;
  char* output;
  DeviceEvent* input_ready;
  DeviceEvent* reads_done;
};

struct State {
  Member* members;  // In the order of the contexts.
  struct Queue* queues;
  int64_t* first_queues;  // Of each channel, which has one for each instance; then their count.
  pthread_mutex_t mutex;
  bool last_run_failed;
  const Cluster* cluster;  // Null unless some instances are in other processes.
  ClusterState* cluster_state;
};

inline State& StateOf(const xjitc_group& group) {
  return *static_cast<State*>(group.part_state[XJITC_PART_COMM]);
}

inline Member& MemberOf(const xjitc_context& context) {
  return StateOf(*context.group).members[&context - context.group->contexts];
}

// The owner of a `DeviceAddress` in one of the context's arrays.
inline const xjitc_context* OwnerOf(const xjitc_context& context) {
  return IsOnGpu(context) ? &context : nullptr;
}

// On a GPU the copy is only queued.
void Copy(xjitc_context& self, DeviceAddress to, DeviceAddress from, int64_t size_bytes);

// Counts up by one, for `peer` to see.
inline void Advance(Counter& counter, Member& peer) {
  ++counter;
  peer.waiter.Wake();
}

// Waits for `peer` to advance `counter` to `count`, on behalf of the op `name`. Gives a status.
int32_t Await(Member& self, const Member& peer, const Counter& counter, int64_t count,
              const char* name);

// `channels.cc`
bool CreateQueues(Instance& instance, State& state);
void EmptyQueues(const xjitc_group& group);

}  // namespace xjitc_v2::comm
