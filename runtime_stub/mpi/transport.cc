// Spreads a program's instances over the ranks of `MPI_COMM_WORLD`. Linking this file is all that
// it takes: every rank creates and runs the same program on the same arguments, and gets all the
// results.

#include <sched.h>
#include <unistd.h>

#include <climits>
#include <cstring>
#include <utility>

#include "runtime_stub/mpi/endpoint.h"
#include "runtime_stub/mpi/meeting.h"

namespace xjitc_v2::comm {

namespace {

using mpi::Assembly;
using mpi::IsFinalized;
using mpi::OwnRank;
using mpi::WorldSize;

void StartMpi() {
  int is_initialized = 0;
  XJITC_MPI(MPI_Initialized, &is_initialized);
  if (is_initialized) return;
  int level = 0;
  XJITC_MPI(MPI_Init_thread, nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  static pid_t starter;  // A child of `fork` inherits the handler.
  starter = getpid();
  std::atexit([] {
    if (getpid() == starter && !IsFinalized()) mpi::Require(MPI_Finalize(), "MPI_Finalize failed");
  });
}

// Ranks take equal runs of virtual devices. A host instance joins one that it talks to.
int RankOf(const xjitc_context& context, int64_t device_count) {
  const xjitc_group& group = *context.group;
  const xjitc_description& description = *group.description;
  auto share = [](int64_t i, int64_t count) {
    return static_cast<int>(count > WorldSize() ? i * WorldSize() / count : i);
  };
  if (context.description->device >= 0) return share(context.description->device, device_count);
  int64_t own = context.description->module - description.modules;
  for (int64_t i = 0; i < description.channel_count; ++i) {
    auto [id, from, to, size_bytes] = description.channels[i];
    if (from != own && to != own) continue;
    const xjitc_module& other = description.modules[from == own ? to : from];
    int64_t device = InstanceOf(group, other, NumberOf(context)).description->device;
    if (device >= 0) return share(device, device_count);
  }
  return share(NumberOf(context), InstanceCount(*context.description->module));
}

int64_t DeviceCount(const xjitc_description& description) {
  int64_t count = 0;
  for (int64_t i = 0; i < description.instance_count; ++i) {
    if (description.instances[i].device >= count) count = description.instances[i].device + 1;
  }
  return count;
}

int32_t Spread(xjitc_group& group) {
  if (IsFinalized()) return xjitc_v2_fail(&group, XJITC_UNSUPPORTED, "MPI has been finalized");
  StartMpi();
  int64_t device_count = DeviceCount(*group.description);
  for (int64_t i = 0; i < group.description->instance_count; ++i) {
    group.contexts[i].is_remote = RankOf(group.contexts[i], device_count) != OwnRank();
  }
  return XJITC_OK;
}

// A tag names what an instance receives: a channel, or its peer of some number.
int64_t TagsOfEach(const xjitc_description& description) {
  return description.channel_count + description.instance_count;
}

void OpenLines(ClusterState& state, const xjitc_context& self) {
  Instance& instance = *state.instance;
  const xjitc_description& description = *instance.description;
  const xjitc_module& module = *self.description->module;
  Endpoint& endpoint = state.endpoints[&self - instance.contexts];
  endpoint.line_count = description.channel_count + InstanceCount(module);
  endpoint.lines = instance.Allocate<Line>(endpoint.line_count);
  endpoint.channels = instance.Allocate<ChannelEnd>(description.channel_count);
  endpoint.ranks = instance.Allocate<int>(InstanceCount(module));
  if (instance.status != XJITC_OK) return;
  auto open = [&](int64_t line, const xjitc_context& peer, int64_t peers_line) {
    auto tag = [&](const xjitc_context& receiver, int64_t its_line) {
      return static_cast<int>((&receiver - instance.contexts) * TagsOfEach(description) + its_line);
    };
    endpoint.lines[line].Open(&state.world, peer, state.ranks[&peer - instance.contexts],
                              tag(peer, peers_line), tag(self, line));
  };
  int64_t own = &module - description.modules;
  for (int64_t i = 0; i < description.channel_count; ++i) {
    auto [id, from, to, size_bytes] = description.channels[i];
    if (from != own && to != own) continue;
    const xjitc_module& other = description.modules[from == own ? to : from];
    const xjitc_context& peer = InstanceOf(instance, other, NumberOf(self));
    if (!peer.is_remote) continue;
    open(i, peer, i);
    endpoint.channels[i].slot = instance.Allocate<char>(size_bytes + 1);
  }
  for (int64_t number = 0; number < InstanceCount(module); ++number) {
    open(description.channel_count + number, InstanceOf(instance, module, number),
         description.channel_count + NumberOf(self));
  }
}

const char* FindObstacle(const xjitc_description& description) {
  int* last_tag = nullptr;
  int is_known = 0;
  XJITC_MPI(MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&last_tag),
            &is_known);
  if (description.instance_count * TagsOfEach(description) > *last_tag) {
    return "it has too few tags for so many instances and channels";
  }
  for (int64_t i = 0; i < description.channel_count; ++i) {
    if (description.channels[i].size_bytes >= INT_MAX) return "a channel carries 2 GB or more";
  }
  int level = 0;
  XJITC_MPI(MPI_Query_thread, &level);
  int64_t device_count = DeviceCount(description);
  bool has_one_each = description.instance_count == device_count && device_count <= WorldSize();
  if (level < MPI_THREAD_MULTIPLE && !has_one_each) {
    return "ranks with several instances need MPI_THREAD_MULTIPLE";
  }
  return nullptr;
}

int32_t Create(xjitc_group& group, ClusterState*& result) {
  if (WorldSize() == 1) return XJITC_OK;
  auto& instance = static_cast<Instance&>(group);
  int64_t count = group.description->instance_count;
  if (const char* obstacle = FindObstacle(*group.description)) {
    return xjitc_v2_fail(&group, XJITC_UNSUPPORTED, "cannot run on MPI: %s", obstacle);
  }
  auto* state = instance.Allocate<ClusterState>(1);
  auto* ranks = instance.Allocate<int>(count);
  auto* endpoints = instance.Allocate<Endpoint>(count);
  auto* digests = instance.Allocate<mpi::ArgumentDigest>(group.description->argument_count);
  if (instance.status != XJITC_OK) return instance.status;
  *state = {&instance, nullptr, MPI_COMM_NULL, MPI_COMM_NULL, ranks, endpoints, digests};
  result = state;
  int64_t device_count = DeviceCount(*group.description);
  for (int64_t i = 0; i < count; ++i) ranks[i] = RankOf(group.contexts[i], device_count);
  for (int64_t i = 0; i < count; ++i) {
    if (!group.contexts[i].is_remote) OpenLines(*state, group.contexts[i]);
  }
  return instance.status;
}

// Nothing before this waits for another rank.
int32_t EndCreate(xjitc_group& group, ClusterState* state, int32_t status) {
  if (IsFinalized()) return status;
  StartMpi();
  if (WorldSize() == 1) return status;
  status = Assembly::Lobby().Agree(static_cast<Instance&>(group), status, "program",
                                   mpi::DigestOfProgram(*group.description));
  if (status != XJITC_OK) return status;
  state->assembly = &Assembly::Open();
  state->world = state->assembly->communicator();
  XJITC_MPI(MPI_Comm_dup, MPI_COMM_WORLD, &state->groups);
  return XJITC_OK;
}

void Destroy(ClusterState& state) {
  if (!state.assembly) return;
  bool is_running = !IsFinalized();
  for (int64_t i = 0; i < state.instance->description->instance_count; ++i) {
    while (Communicator* communicator = state.endpoints[i].communicators) {
      state.endpoints[i].communicators = communicator->next;
      if (is_running && communicator->handle != MPI_COMM_NULL) {
        XJITC_MPI(MPI_Comm_free, &communicator->handle);
      }
      std::free(communicator);
    }
  }
  if (is_running) XJITC_MPI(MPI_Comm_free, &state.groups);
  state.assembly->Abandon();
}

// A value has a byte more than its arrays, so that it is never empty.
int32_t Send(ClusterState& state, xjitc_context& self, const xjitc_call& call, int64_t channel) {
  Line& line = EndpointOf(state, self).lines[channel];
  ChannelEnd& end = EndpointOf(state, self).channels[channel];
  char answer = 0;
  if (end.awaits_answer && !line.Receive(&answer, 1)) {
    return FailForEndedPeer(self, line.peer(), call.name);
  }
  line.Flush();
  char* room = end.slot;
  for (size_t i = 0; i < call.input_count; room += call.inputs[i++].size_bytes) {
    std::memcpy(room, call.inputs[i].data, call.inputs[i].size_bytes);
  }
  line.Post(end.slot, room - end.slot + 1);
  end.awaits_answer = true;
  return XJITC_OK;
}

int32_t Recv(ClusterState& state, xjitc_context& self, const xjitc_call& call, int64_t channel) {
  Line& line = EndpointOf(state, self).lines[channel];
  char* room = EndpointOf(state, self).channels[channel].slot;
  if (!line.Receive(room, state.instance->description->channels[channel].size_bytes + 1)) {
    return FailForEndedPeer(self, line.peer(), call.name);
  }
  line.Post("", 1);
  for (size_t i = 0; i < call.output_count; room += call.outputs[i++].size_bytes) {
    std::memcpy(call.outputs[i].data, room, call.outputs[i].size_bytes);
  }
  return XJITC_OK;
}

int32_t Collect(ClusterState& state, xjitc_context& self, const xjitc_call& call,
                const Collective& collective) {
  return Meeting(state, self, call, collective).Run();
}

// It drains all lines in turn, since one peer may be unable to end until another has been heard.
void Leave(ClusterState& state, xjitc_context& self) {
  Endpoint& endpoint = EndpointOf(state, self);
  auto for_each_line = [&](auto visit) {
    for (int64_t i = 0; i < endpoint.line_count; ++i) {
      if (endpoint.lines[i].is_open()) visit(endpoint.lines[i]);
    }
  };
  for_each_line([](Line& line) { line.HangUp(); });
  for (bool is_drained = false; !is_drained;) {
    is_drained = true;
    for_each_line([&](Line& line) { is_drained &= line.Drain(); });
    if (!is_drained) sched_yield();
  }
  for_each_line([](Line& line) { line.Reset(); });
  for (int64_t i = 0; i < state.instance->description->channel_count; ++i) {
    endpoint.channels[i].awaits_answer = false;
  }
}

// The instances of one module that give a result each give an equal part of it.
void ShareResult(ClusterState& state, const xjitc_module& module, int64_t result) {
  const xjitc_description& description = *state.instance->description;
  const xjitc_module_instance* instances = description.instances + module.first_instance;
  int64_t parts = 0;
  for (int64_t i = 0; i < InstanceCount(module); ++i)
    parts += instances[i].results[result].index >= 0;
  for (int64_t i = 0; i < InstanceCount(module); ++i) {
    auto [index, offset, runs, pitch] = instances[i].results[result];
    if (index < 0) continue;
    char* bytes = static_cast<char*>(state.instance->results[index]) + offset;
    for (int64_t left = description.results[index].size_bytes / parts; left > 0;) {
      int count = left < INT_MAX ? static_cast<int>(left) : INT_MAX;
      left -= count;
      XJITC_MPI(MPI_Bcast, bytes + left, count, MPI_BYTE, state.ranks[module.first_instance + i],
                state.world);
    }
  }
}

int32_t BeginRun(ClusterState& state) {
  const xjitc_description& description = *state.instance->description;
  const uint8_t* on_device = state.instance->run_options.results_on_device;
  for (int64_t i = 0; on_device && i < description.result_count; ++i) {
    if (!on_device[i]) continue;
    return xjitc_v2_fail(state.instance, XJITC_UNSUPPORTED, "on MPI, results lie in host memory");
  }
  int32_t status = state.assembly->Agree(*state.instance, XJITC_OK, "arguments",
                                         mpi::DigestOfArguments(*state.instance, state.digests));
  state.is_called_off = status != XJITC_OK;
  state.assembly->set_in_run(status == XJITC_OK);
  return status;
}

// On a rank that failed before it could begin, this vote meets the first one of the others.
int32_t EndRun(ClusterState& state, int32_t status) {
  if (std::exchange(state.is_called_off, false)) return status;
  const xjitc_description& description = *state.instance->description;
  status = state.assembly->Agree(*state.instance, status);
  for (int64_t i = 0; status == XJITC_OK && i < description.module_count; ++i) {
    const xjitc_module& module = description.modules[i];
    for (int64_t result = 0; result < module.result_count; ++result) {
      ShareResult(state, module, result);
    }
  }
  state.assembly->set_in_run(false);
  return status;
}

}  // namespace
}  // namespace xjitc_v2::comm

namespace comm = xjitc_v2::comm;

extern "C" const comm::Cluster xjitc_v2_cluster = {
    .spread = comm::Spread,
    .create = comm::Create,
    .end_create = comm::EndCreate,
    .destroy = comm::Destroy,
    .send = comm::Send,
    .recv = comm::Recv,
    .collect = comm::Collect,
    .begin_run = comm::BeginRun,
    .leave = comm::Leave,
    .end_run = comm::EndRun,
};
