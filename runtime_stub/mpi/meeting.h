// One instance's part in one collective over MPI.
//
// MPI's collectives cannot be called off, so the members of a group first greet each other on their
// lines, where they would also hear that one has ended. A group with one member on each of its
// ranks then uses MPI's own collective, and any other group uses the lines.

#pragma once

#include <climits>
#include <cstring>

#include "runtime_stub/mpi/endpoint.h"

namespace xjitc_v2::comm {

inline MPI_Datatype DatatypeOf(int32_t type) {
  switch (type) {
    case XJITC_F32:
      return MPI_FLOAT;
    case XJITC_F64:
      return MPI_DOUBLE;
    case XJITC_S32:
    case XJITC_U32:
      return MPI_UINT32_T;
    default:
      return MPI_UINT64_T;
  }
}

class Meeting {
 public:
  Meeting(ClusterState& state, xjitc_context& self, const xjitc_call& call,
          const Collective& collective)
      : state_(state),
        self_(self),
        endpoint_(EndpointOf(state, self)),
        name_(call.name),
        group_(collective),
        input_(static_cast<const char*>(call.inputs[0].data)),
        output_(static_cast<char*>(call.outputs[0].data)),
        bytes_(collective.PieceBytes(call)),
        type_(DatatypeOf(call.inputs[0].type)) {}

  int32_t Run() {
    if (bytes_ >= INT_MAX) {
      return xjitc_v2_fail(self_.group, XJITC_UNSUPPORTED, "%s moves 2 GB or more over MPI", name_);
    }
    if (int32_t status = Greet()) return status;
    MPI_Comm communicator = group_.kind == Collective::kPermute ? MPI_COMM_NULL : Find();
    if (communicator != MPI_COMM_NULL) {
      UseMpi(communicator);
    } else if (group_.kind == Collective::kAllSum) {
      SumAlongChain();
    } else {
      Exchange();
    }
    ForEachLine([](Line& line, int64_t) { line.Flush(); });
    return status_;
  }

 private:
  Line& LineTo(int64_t position) const {
    return endpoint_.lines[state_.instance->description->channel_count + group_.members[position]];
  }

  void ForEachLine(auto visit) const {
    for (int64_t i = 0; i < group_.size; ++i) {
      if (group_.members[i] >= 0) visit(LineTo(i), i);
    }
  }

  void Receive(Line& line, void* bytes, int64_t size_bytes) {
    if (status_ != XJITC_OK || line.Receive(bytes, size_bytes)) return;
    status_ = FailForEndedPeer(self_, line.peer(), name_);
  }

  int32_t Greet() {
    // Two instances that swap values are each other's source and target.
    auto is_repeat = [&](int64_t i) { return i == 1 && group_.members[0] == group_.members[1]; };
    endpoint_.greeting = group_.fingerprint;
    ForEachLine([&](Line& line, int64_t i) {
      if (!is_repeat(i)) line.Post(&endpoint_.greeting, sizeof(int64_t));
    });
    ForEachLine([&](Line& line, int64_t i) {
      int64_t theirs = group_.fingerprint;
      if (!is_repeat(i)) Receive(line, &theirs, sizeof(theirs));
      if (theirs != group_.fingerprint) status_ = FailForOtherCollective(self_, line.peer(), name_);
    });
    return status_;
  }

  MPI_Comm Find() {
    for (Communicator* known = endpoint_.communicators; known; known = known->next) {
      if (known->size != group_.size) continue;
      if (std::memcmp(known->members, group_.members, group_.size * sizeof(int64_t)) != 0) continue;
      return known->handle;
    }
    auto* added = static_cast<Communicator*>(mpi::AllocateOrEndJob(sizeof(Communicator)));
    *added = {endpoint_.communicators, group_.members, group_.size, MakeCommunicator()};
    endpoint_.communicators = added;
    return added->handle;
  }

  MPI_Comm MakeCommunicator() const {
    for (int64_t i = 0; i < group_.size; ++i) {
      endpoint_.ranks[i] = LineTo(i).rank();
      for (int64_t j = 0; j < i; ++j) {
        if (endpoint_.ranks[i] == endpoint_.ranks[j]) return MPI_COMM_NULL;
      }
    }
    MPI_Group all;
    MPI_Group members;
    MPI_Comm handle;
    XJITC_MPI(MPI_Comm_group, state_.world, &all);
    XJITC_MPI(MPI_Group_incl, all, static_cast<int>(group_.size), endpoint_.ranks, &members);
    int tag = static_cast<int>(&LineTo(0).peer() - state_.instance->contexts);
    XJITC_MPI(MPI_Comm_create_group, state_.groups, members, tag, &handle);
    XJITC_MPI(MPI_Group_free, &members);
    XJITC_MPI(MPI_Group_free, &all);
    return handle;
  }

  int ElementCount() const {
    int element_bytes = 1;
    XJITC_MPI(MPI_Type_size, type_, &element_bytes);
    return static_cast<int>(bytes_ / element_bytes);
  }

  void UseMpi(MPI_Comm communicator) const {
    int count = static_cast<int>(bytes_);
    if (group_.kind == Collective::kAllGather) {
      XJITC_MPI(MPI_Allgather, input_, count, MPI_BYTE, output_, count, MPI_BYTE, communicator);
    } else if (group_.kind == Collective::kAllToAll) {
      XJITC_MPI(MPI_Alltoall, input_, count, MPI_BYTE, output_, count, MPI_BYTE, communicator);
    } else if (group_.kind == Collective::kAllSum) {
      XJITC_MPI(MPI_Allreduce, input_, output_, ElementCount(), type_, MPI_SUM, communicator);
    } else {
      if (group_.position == 0) std::memcpy(output_, input_, bytes_);
      XJITC_MPI(MPI_Bcast, output_, count, MPI_BYTE, 0, communicator);
    }
  }

  // Each member adds its operand to the sum so far and passes that on. The last tells all.
  void SumAlongChain() {
    int64_t last = group_.size - 1;
    if (group_.position == 0) {
      std::memcpy(output_, input_, bytes_);
    } else {
      Receive(LineTo(group_.position - 1), output_, bytes_);
      XJITC_MPI(MPI_Reduce_local, input_, output_, ElementCount(), type_, MPI_SUM);
    }
    if (group_.position == last) {
      for (int64_t i = 0; i < last; ++i) LineTo(i).Post(output_, bytes_);
      return;
    }
    LineTo(group_.position + 1).Post(output_, bytes_);
    LineTo(group_.position + 1).Flush();
    Receive(LineTo(last), output_, bytes_);
  }

  void Exchange() {
    bool from_all = group_.kind == Collective::kAllGather || group_.kind == Collective::kAllToAll;
    ForEachLine([&](Line& line, int64_t i) {
      bool is_target = group_.kind == Collective::kPermute ? i == 1 : group_.position == 0;
      int64_t offset = group_.kind == Collective::kAllToAll ? i * bytes_ : 0;
      if (from_all || is_target) line.Post(input_ + offset, bytes_);
    });
    ForEachLine([&](Line& line, int64_t i) {
      if (from_all || i == 0) Receive(line, output_ + i * bytes_, bytes_);
    });
  }

  ClusterState& state_;
  xjitc_context& self_;
  Endpoint& endpoint_;
  const char* name_;
  const Collective& group_;
  const char* input_;
  char* output_;
  int64_t bytes_;  // Of one piece.
  MPI_Datatype type_;
  int32_t status_ = XJITC_OK;
};

}  // namespace xjitc_v2::comm
