// Converts shapes, literals and lists of devices from and to their protos. An error is a bare fact,
// to which the reader adds the place.

#pragma once

#include "frontend/proto/hlo.pb.h"
#include "ir/hlo/instruction.h"

namespace xjitc {

using ProtoDims = google::protobuf::RepeatedField<int64_t>;

inline Dims ToDims(const ProtoDims& list) { return {list.begin(), list.end()}; }
inline void Write(const Dims& dims, ProtoDims* list) { list->Assign(dims.begin(), dims.end()); }

// In `shapes.cc`.
absl::StatusOr<Shape> Read(const proto::Shape& proto);
absl::StatusOr<std::vector<Shape>> Read(
    const google::protobuf::RepeatedPtrField<proto::Shape>& list);
void Write(const Shape& shape, proto::Shape* proto);

// In `literals.cc`. `shape` is the literal's, with the layout to write it in.
absl::StatusOr<Literal> Read(const proto::Literal& proto);
void Write(const Literal& literal, const Shape& shape, proto::Literal* proto);

// In `shardings.cc`. Replica groups may be in any of four fields of their instruction.
absl::StatusOr<Sharding> Read(const proto::OpSharding& proto);
void Write(const Sharding& sharding, proto::OpSharding* proto);
absl::StatusOr<ReplicaGroups> ReadReplicaGroups(const proto::HloInstruction& proto);
void WriteReplicaGroups(const ReplicaGroups& groups, proto::HloInstruction* proto);

}  // namespace xjitc
