// A channel is a ring of slots between each instance of the sender and its like in the receiver.
//
// Between two GPUs the slots lie on the receiver's, and the counters only say that a copy has been
// queued: events order the copies themselves, so neither thread waits for its GPU. Otherwise the
// slots lie in host memory.

#include "runtime_stub/comm/comm.h"
#include "runtime_stub/comm/remote.h"
#include "runtime_stub/comm/state.h"

namespace xjitc_v2::comm {

// Small values let the sender run further ahead.
constexpr int64_t kMaxSlots = 4;
constexpr int64_t kMaxRingBytes = 1 << 20;

struct Queue {
  struct alignas(kCacheLineBytes) End {
    Counter count;  // The values that it has moved.
  };

  Member* sender;
  Member* receiver;
  int64_t slot_count;
  int64_t slot_bytes;
  const xjitc_context* slot_owner;
  char* slots;
  DeviceEvent* filled[kMaxSlots];
  DeviceEvent* emptied[kMaxSlots];
  End sent;
  End received;
};

namespace {

void CreateSlots(Instance& instance, Queue& queue, int64_t size_bytes) {
  queue.slot_bytes = RoundUp(size_bytes > 0 ? size_bytes : 1, kAlignment);
  queue.slot_count = queue.slot_bytes * kMaxSlots <= kMaxRingBytes ? kMaxSlots : 1;
  xjitc_context* sender = queue.sender->context;
  xjitc_context* receiver = queue.receiver->context;
  if (!IsOnGpu(*sender) || !IsOnGpu(*receiver)) {
    queue.slots = instance.Allocate<char>(queue.slot_count * queue.slot_bytes);
    return;
  }
  const DeviceTransport& device = *TransportOf(instance);
  queue.slot_owner = receiver;
  queue.slots = static_cast<char*>(device.allocate(receiver, queue.slot_count * queue.slot_bytes));
  for (int64_t slot = 0; slot < queue.slot_count; ++slot) {
    queue.filled[slot] = device.create_event(sender);
    queue.emptied[slot] = device.create_event(receiver);
  }
}

int64_t FindChannel(const xjitc_description& description, int64_t id) {
  int64_t low = 0;
  for (int64_t high = description.channel_count - 1; low < high;) {
    int64_t middle = (low + high) / 2;
    if (description.channels[middle].id < id) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

enum class Direction : uint8_t { kSend, kRecv };

// Copies the call's arrays into the slot, or out of it.
int32_t Transfer(xjitc_context& self, const xjitc_call& call, Direction direction, Queue& queue,
                 int64_t slot) {
  bool sends = direction == Direction::kSend;
  const DeviceTransport* device = TransportOf(*self.group);
  if (queue.slot_owner) device->await(&self, (sends ? queue.emptied : queue.filled)[slot]);
  const char* room = queue.slots + slot * queue.slot_bytes;
  for (size_t i = 0; i < (sends ? call.input_count : call.output_count); ++i) {
    const xjitc_buffer& array = (sends ? call.inputs : call.outputs)[i];
    DeviceAddress in_slot = {queue.slot_owner, room};
    DeviceAddress own = {OwnerOf(self), array.data};
    Copy(self, sends ? in_slot : own, sends ? own : in_slot, array.size_bytes);
    room += array.size_bytes;
  }
  if (!queue.slot_owner) return IsOnGpu(self) ? device->synchronize(&self) : XJITC_OK;
  device->record(&self, (sends ? queue.filled : queue.emptied)[slot]);
  return XJITC_OK;
}

int32_t UseChannel(xjitc_context& self, const xjitc_call& call, Direction direction, int64_t id) {
  bool sends = direction == Direction::kSend;
  State& state = StateOf(*self.group);
  int64_t channel = FindChannel(*self.group->description, id);
  Queue& queue = state.queues[state.first_queues[channel] + NumberOf(self)];
  Member& peer = sends ? *queue.receiver : *queue.sender;
  if (peer.context->is_remote) {
    return CallWithHostArrays(self, call, [&](const xjitc_call& staged) {
      auto move = sends ? state.cluster->send : state.cluster->recv;
      return move(*state.cluster_state, self, staged, channel);
    });
  }
  Counter& own = (sends ? queue.sent : queue.received).count;
  Counter& theirs = (sends ? queue.received : queue.sent).count;
  int64_t moved = own.load(std::memory_order_relaxed);
  int64_t needed = moved + 1 - (sends ? queue.slot_count : 0);
  int32_t status = Await(MemberOf(self), peer, theirs, needed, call.name);
  if (status == XJITC_OK) status = Transfer(self, call, direction, queue, moved % queue.slot_count);
  if (status == XJITC_OK) Advance(own, peer);
  return status;
}

}  // namespace

bool CreateQueues(Instance& instance, State& state) {
  const xjitc_description& description = *instance.description;
  state.first_queues = instance.Allocate<int64_t>(description.channel_count + 1);
  if (!state.first_queues) return false;
  for (int64_t i = 0; i < description.channel_count; ++i) {
    const xjitc_module& sender = description.modules[description.channels[i].from_module];
    state.first_queues[i + 1] = state.first_queues[i] + InstanceCount(sender);
  }
  state.queues = instance.Allocate<Queue>(state.first_queues[description.channel_count]);
  for (int64_t i = 0; instance.status == XJITC_OK && i < description.channel_count; ++i) {
    const xjitc_channel& channel = description.channels[i];
    const xjitc_module& from = description.modules[channel.from_module];
    const xjitc_module& to = description.modules[channel.to_module];
    for (int64_t number = 0; number < InstanceCount(from); ++number) {
      Queue& queue = state.queues[state.first_queues[i] + number];
      queue.sender = &MemberOf(InstanceOf(instance, from, number));
      queue.receiver = &MemberOf(InstanceOf(instance, to, number));
      if (queue.sender->context->is_remote || queue.receiver->context->is_remote) continue;
      CreateSlots(instance, queue, channel.size_bytes);
    }
  }
  return instance.status == XJITC_OK;
}

void EmptyQueues(const xjitc_group& group) {
  State& state = StateOf(group);
  for (int64_t i = 0; i < state.first_queues[group.description->channel_count]; ++i) {
    state.queues[i].received.count.store(state.queues[i].sent.count, std::memory_order_relaxed);
  }
}

}  // namespace xjitc_v2::comm

int32_t xjitc_v2_comm_send(xjitc_context* context, const xjitc_call* call, int64_t channel_id) {
  return UseChannel(*context, *call, xjitc_v2::comm::Direction::kSend, channel_id);
}

int32_t xjitc_v2_comm_recv(xjitc_context* context, const xjitc_call* call, int64_t channel_id) {
  return UseChannel(*context, *call, xjitc_v2::comm::Direction::kRecv, channel_id);
}
