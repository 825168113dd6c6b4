// Collectives within one process, without a buffer in between: the members meet, work directly on
// each other's arrays, and meet again before anyone may reuse its own.
//
// Each pair of instances counts its own meetings, since instances that take different branches may
// have been in different numbers of groups. Between GPUs a meeting only says that work has been
// queued, and events order that work.

#include <cstring>

#include "runtime_stub/comm/comm.h"
#include "runtime_stub/comm/remote.h"
#include "runtime_stub/comm/state.h"

namespace xjitc_v2::comm {
namespace {

// The members of one instance's group.
class Group {
 public:
  Group(xjitc_context& context, const Collective& collective)
      : collective_(collective),
        number_(NumberOf(context)),
        self_(MemberOf(context)),
        first_(&self_ - number_) {}

  int64_t size() const { return collective_.size; }
  int64_t position() const { return collective_.position; }
  Member& self() const { return self_; }
  // Null for the source or the target that an instance lacks.
  Member* operator[](int64_t i) const {
    return collective_.members[i] < 0 ? nullptr : first_ + collective_.members[i];
  }

  // Once this succeeds, the queue of a GPU follows the `event` of each member.
  int32_t Meet(DeviceEvent* Member::* event, const char* name) const {
    xjitc_context* context = self_.context;
    const DeviceTransport* device = IsOnGpu(*context) ? TransportOf(*context->group) : nullptr;
    if (device) device->record(context, self_.*event);
    for (int64_t i = 0; i < size(); ++i) {
      if (Member* peer = Peer(i)) Advance(self_.signals[peer - first_], *peer);
    }
    for (int64_t i = 0; i < size(); ++i) {
      Member* peer = Peer(i);
      if (!peer) continue;
      int64_t count = self_.signals[peer - first_];
      if (int32_t status = Await(self_, *peer, peer->signals[number_], count, name)) return status;
      if (device) device->await(context, peer->*event);
    }
    return XJITC_OK;
  }

 private:
  Member* Peer(int64_t i) const { return (*this)[i] == &self_ ? nullptr : (*this)[i]; }

  const Collective& collective_;
  int64_t number_;
  Member& self_;
  Member* first_;
};

// Short enough to stay in registers, so that all reads and writes stream side by side.
constexpr int64_t kTileBytes = 128;

template <typename T>
[[gnu::always_inline]] inline void SumTile(const Group& group, int64_t offset, int64_t size_bytes) {
  T sum[kTileBytes / sizeof(T)];
  std::memcpy(sum, group[0]->input + offset, size_bytes);
  for (int64_t member = 1; member < group.size(); ++member) {
    const T* term = reinterpret_cast<const T*>(group[member]->input + offset);
    for (size_t i = 0; i < size_bytes / sizeof(T); ++i) sum[i] += term[i];
  }
  for (int64_t member = 0; member < group.size(); ++member) {
    std::memcpy(group[member]->output + offset, sum, size_bytes);
  }
}

// Each member sums its share of the tiles, and writes it into everyone's result. So every operand
// is read once, and all get the same bits.
template <typename T>
void SumShare(const Group& group, int64_t size_bytes) {
  int64_t share = RoundUp(size_bytes, kTileBytes * group.size()) / group.size();
  int64_t offset = share * group.position();
  int64_t end = offset + share < size_bytes ? offset + share : size_bytes;
  for (; offset + kTileBytes <= end; offset += kTileBytes) SumTile<T>(group, offset, kTileBytes);
  if (offset < end) SumTile<T>(group, offset, end - offset);
}

void Sum(const Group& group, const xjitc_buffer& array) {
  switch (array.type) {
    case XJITC_F32:
      return SumShare<float>(group, array.size_bytes);
    case XJITC_F64:
      return SumShare<double>(group, array.size_bytes);
    case XJITC_S32:
    case XJITC_U32:
      return SumShare<uint32_t>(group, array.size_bytes);
    default:
      return SumShare<uint64_t>(group, array.size_bytes);
  }
}

// Copies a piece from each member, or from the first alone.
void Fetch(const Group& group, Collective::Kind kind, int64_t piece_bytes) {
  xjitc_context& self = *group.self().context;
  bool from_all = kind == Collective::kAllGather || kind == Collective::kAllToAll;
  int64_t offset = kind == Collective::kAllToAll ? group.position() * piece_bytes : 0;
  for (int64_t i = 0; i < (from_all ? group.size() : 1); ++i) {
    const Member* source = group[i];
    if (!source) continue;
    Copy(self, {OwnerOf(self), group.self().output + i * piece_bytes},
         {OwnerOf(*source->context), source->input + offset}, piece_bytes);
  }
}

int32_t CollectHere(xjitc_context& context, const xjitc_call& call, const Collective& collective) {
  Group group(context, collective);
  group.self().fingerprint = collective.fingerprint;
  group.self().input = static_cast<const char*>(call.inputs[0].data);
  group.self().output = static_cast<char*>(call.outputs[0].data);
  if (int32_t status = group.Meet(&Member::input_ready, call.name)) return status;
  for (int64_t i = 0; i < group.size(); ++i) {
    if (!group[i] || group[i]->fingerprint == collective.fingerprint) continue;
    return FailForOtherCollective(context, *group[i]->context, call.name);
  }
  if (collective.kind == Collective::kAllSum) {
    Sum(group, call.inputs[0]);
  } else {
    Fetch(group, collective.kind, collective.PieceBytes(call));
  }
  return group.Meet(&Member::reads_done, call.name);
}

bool HasRemoteInstance(const xjitc_group& group, const xjitc_module& module) {
  for (int64_t number = 0; number < InstanceCount(module); ++number) {
    if (InstanceOf(group, module, number).is_remote) return true;
  }
  return false;
}

int32_t Collect(xjitc_context& context, const xjitc_call& call, const int64_t* table,
                Collective::Kind kind) {
  const int64_t* listed = table + table[1 + NumberOf(context)];
  Collective collective = {kind, table[0], listed + 1, listed[0]};
  if (collective.size == 0) return XJITC_OK;
  for (int64_t i = 0; i < collective.size; ++i) {
    if (collective.members[i] == NumberOf(context)) collective.position = i;
  }
  State& state = StateOf(*context.group);
  if (!state.cluster || !HasRemoteInstance(*context.group, *context.description->module)) {
    return CollectHere(context, call, collective);
  }
  return CallWithHostArrays(context, call, [&](const xjitc_call& staged) {
    return state.cluster->collect(*state.cluster_state, context, staged, collective);
  });
}

}  // namespace
}  // namespace xjitc_v2::comm

#define XJITC_COLLECTIVE(name, kind)                                                          \
  int32_t xjitc_v2_comm_##name(xjitc_context* context, const xjitc_call* call,                \
                               const int64_t* table) {                                        \
    return xjitc_v2::comm::Collect(*context, *call, table, xjitc_v2::comm::Collective::kind); \
  }
XJITC_COLLECTIVE(all_gather, kAllGather)
XJITC_COLLECTIVE(all_to_all, kAllToAll)
XJITC_COLLECTIVE(all_sum, kAllSum)
XJITC_COLLECTIVE(broadcast, kBroadcast)
XJITC_COLLECTIVE(permute, kPermute)
#undef XJITC_COLLECTIVE
