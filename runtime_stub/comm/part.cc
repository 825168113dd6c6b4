// The life of the state that channels and collectives share, and the waiting that both do.

#include <cstdlib>
#include <cstring>

#include "runtime_stub/comm/state.h"

#pragma weak xjitc_v2_cluster

namespace xjitc_v2::comm {
namespace {

int32_t Fail(const xjitc_context& self, const xjitc_context& peer, const char* name,
             const char* what_the_peer_did) {
  return xjitc_v2_fail(self.group, XJITC_PEER_FAILED,
                       "%s of %s (instance %ld) waits for %s (instance %ld), which %s", name,
                       self.description->module->name, NumberOf(self),
                       peer.description->module->name, NumberOf(peer), what_the_peer_did);
}

// Members that sleep advance no counter until they have taken the mutex again, so with the mutex
// held, a chain of them stands still.
bool ClosesCycle(const Member& self) {
  const Member* member = &self;
  for (int64_t left = self.context->group->description->instance_count; left > 0; --left) {
    if (!member->awaited_peer || *member->awaited_counter >= member->awaited_count) return false;
    member = member->awaited_peer;
    if (member == &self) return true;
  }
  return false;
}

// False if the member may not sleep, since nobody would wake it. A null `peer` ends the sleep.
bool DeclareSleep(Member& self, const Member* peer, const Counter* counter, int64_t count) {
  State& state = StateOf(*self.context->group);
  pthread_mutex_lock(&state.mutex);
  self.awaited_peer = peer;
  self.awaited_counter = counter;
  self.awaited_count = count;
  bool is_deadlock = ClosesCycle(self);
  if (is_deadlock) self.awaited_peer = nullptr;
  pthread_mutex_unlock(&state.mutex);
  return !is_deadlock;
}

// On a busy machine two members may share a core, and then spinning only holds up the peer.
bool CanSpin(Member& self, const Member& peer) {
  int32_t cpu = sched_getcpu();
  if (self.last_cpu.load(std::memory_order_relaxed) != cpu) self.last_cpu = cpu;
  return !self.context->group->is_crowded && peer.last_cpu.load(std::memory_order_relaxed) != cpu;
}

int32_t Spread(xjitc_group* group) {
  bool can_spread = &xjitc_v2_cluster && group->description->instance_count > 1;
  return can_spread ? xjitc_v2_cluster.spread(*group) : XJITC_OK;
}

// Their number grows as the square of the instances, so only those that are used take memory.
Counter* AllocateSignals(const xjitc_context& context) {
  int64_t count = InstanceCount(*context.description->module) + kCacheLineBytes / sizeof(Counter);
  void* signals = std::calloc(count, sizeof(Counter));
  if (!signals) xjitc_v2_fail(context.group, XJITC_OUT_OF_RESOURCES, "out of memory");
  return static_cast<Counter*>(signals);
}

int32_t Create(xjitc_group* group) {
  auto& instance = static_cast<Instance&>(*group);
  int64_t count = group->description->instance_count;
  auto* state = instance.Allocate<State>(1);
  auto* members = instance.Allocate<Member>(count);
  if (!state || !members) return instance.status;
  group->part_state[XJITC_PART_COMM] = state;
  pthread_mutex_init(&state->mutex, nullptr);
  state->members = members;
  for (int64_t i = 0; i < count; ++i) {
    xjitc_context& context = group->contexts[i];
    members[i].context = &context;
    members[i].signals = AllocateSignals(context);
    if (!context.is_remote && IsOnGpu(context)) {
      members[i].input_ready = TransportOf(*group)->create_event(&context);
      members[i].reads_done = TransportOf(*group)->create_event(&context);
    }
  }
  if (instance.status != XJITC_OK || !CreateQueues(instance, *state)) return instance.status;
  if (!&xjitc_v2_cluster || count == 1) return XJITC_OK;
  int32_t status = xjitc_v2_cluster.create(*group, state->cluster_state);
  if (state->cluster_state) {
    state->cluster = &xjitc_v2_cluster;
    group->is_tied_to_process = true;
  }
  return status;
}

int32_t EndCreate(xjitc_group* group, int32_t status) {
  if (!&xjitc_v2_cluster || group->description->instance_count == 1) return status;
  bool has_state = group->part_state[XJITC_PART_COMM] != nullptr;
  return xjitc_v2_cluster.end_create(*group, has_state ? StateOf(*group).cluster_state : nullptr,
                                     status);
}

void Destroy(xjitc_group* group) {
  if (!group->part_state[XJITC_PART_COMM]) return;
  State& state = StateOf(*group);
  if (state.cluster) state.cluster->destroy(*state.cluster_state);
  for (int64_t i = 0; i < group->description->instance_count; ++i) {
    std::free(state.members[i].signals);
  }
  pthread_mutex_destroy(&state.mutex);
}

int32_t BeginRun(xjitc_group* group) {
  State& state = StateOf(*group);
  for (int64_t i = 0; i < group->description->instance_count; ++i) {
    Member& member = state.members[i];
    member.has_ended.store(false, std::memory_order_relaxed);
    if (!state.last_run_failed) continue;
    for (int64_t peer = 0; peer < InstanceCount(*member.context->description->module); ++peer) {
      if (member.signals[peer] != 0) member.signals[peer] = 0;
    }
  }
  EmptyQueues(*group);
  return state.cluster ? state.cluster->begin_run(*state.cluster_state) : XJITC_OK;
}

int32_t EndRun(xjitc_group* group, int32_t status) {
  State& state = StateOf(*group);
  state.last_run_failed = status != XJITC_OK;
  return state.cluster ? state.cluster->end_run(*state.cluster_state, status) : status;
}

int32_t Leave(xjitc_context* context, int32_t status) {
  State& state = StateOf(*context->group);
  MemberOf(*context).has_ended = true;
  for (int64_t i = 0; i < context->group->description->instance_count; ++i) {
    state.members[i].waiter.Wake();
  }
  if (state.cluster) state.cluster->leave(*state.cluster_state, *context);
  return status;
}

}  // namespace

int32_t FailForEndedPeer(const xjitc_context& self, const xjitc_context& peer, const char* name) {
  return Fail(self, peer, name, "has ended");
}

int32_t FailForOtherCollective(const xjitc_context& self, const xjitc_context& peer,
                               const char* name) {
  return Fail(self, peer, name, "has reached another collective");
}

void Copy(xjitc_context& self, DeviceAddress to, DeviceAddress from, int64_t size_bytes) {
  if (size_bytes == 0) return;
  if (to.owner || from.owner) {
    TransportOf(*self.group)->copy(&self, to, from, size_bytes);
  } else {
    std::memcpy(const_cast<void*>(to.address), from.address, size_bytes);
  }
}

int32_t Await(Member& self, const Member& peer, const Counter& counter, int64_t count,
              const char* name) {
  xjitc_group& group = *self.context->group;
  auto is_over = [&] { return counter >= count || peer.has_ended; };
  if (!is_over() && !(CanSpin(self, peer) && SpinUntil(is_over, {.spin_nanoseconds = 10'000}))) {
    ScopedIdle idle(group);
    if (!SpinUntil(is_over, {.yield_nanoseconds = 100'000})) {
      if (!DeclareSleep(self, &peer, &counter, count)) {
        return Fail(*self.context, *peer.context, name, "waits in turn: a deadlock");
      }
      self.waiter.WaitUntil(is_over, {});
      DeclareSleep(self, nullptr, nullptr, 0);
    }
  }
  return counter >= count ? XJITC_OK : FailForEndedPeer(*self.context, *peer.context, name);
}

extern "C" const xjitc_part xjitc_v2_comm_part = {.create = Create,
                                                  .destroy = Destroy,
                                                  .begin_run = BeginRun,
                                                  .end_run = EndRun,
                                                  .leave = Leave,
                                                  .spread = Spread,
                                                  .end_create = EndCreate};

}  // namespace xjitc_v2::comm
