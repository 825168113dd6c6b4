// Converts the values that list devices: shardings and replica groups.

#include "frontend/device_lists.h"
#include "frontend/diagnostics.h"
#include "frontend/proto/values.h"

namespace xjitc {
namespace {

using google::protobuf::RepeatedPtrField;

absl::StatusOr<Mesh> ReadMesh(const proto::Mesh& proto) {
  Mesh mesh{.devices = ToDims(proto.device_ids())};
  for (const proto::Mesh::Axis& axis : proto.axes()) mesh.sizes.push_back(axis.size());
  if (proto.has_iota_transform()) {
    ASSIGN_OR_RETURN(mesh.devices, IotaDevices(ToDims(proto.iota_transform().reshape_dims()),
                                               ToDims(proto.iota_transform().transpose_perm())));
  }
  return mesh;
}

MeshAxes ReadAxes(const RepeatedPtrField<proto::AxisRef>& list) {
  MeshAxes axes;
  for (const proto::AxisRef& proto : list) {
    MeshAxis& axis = axes.emplace_back(MeshAxis{.index = proto.mesh_axis_index()});
    if (!proto.has_sub_axis_info()) continue;
    axis.pre_size = proto.sub_axis_info().pre_size();
    axis.size = proto.sub_axis_info().size();
  }
  return axes;
}

absl::StatusOr<Sharding> ReadNamedSharding(const proto::NamedSharding& proto) {
  NamedSharding named{.manual = ReadAxes(proto.manual_axes()),
                      .unreduced = ReadAxes(proto.unreduced_axes())};
  ASSIGN_OR_RETURN(named.mesh, ReadMesh(proto.mesh()));
  for (const auto& dimension : proto.dim_shardings()) {
    named.dimensions.push_back(ReadAxes(dimension.axes()));
  }
  return ToSharding(named);
}

absl::StatusOr<Sharding::Kind> ReadKind(int type) {
  if (!proto::OpSharding::Type_IsValid(type))
    return Fact("a sharding has the unknown type %d", type);
  return static_cast<Sharding::Kind>(type);
}

absl::Status ReadTiles(const proto::OpSharding& proto, Sharding& sharding) {
  sharding.tile_dims = ToDims(proto.tile_assignment_dimensions());
  sharding.devices = ToDims(proto.tile_assignment_devices());
  if (!proto.iota_reshape_dims().empty()) {
    ASSIGN_OR_RETURN(sharding.devices, IotaDevices(ToDims(proto.iota_reshape_dims()),
                                                   ToDims(proto.iota_transpose_perm())));
  }
  for (int type : proto.last_tile_dims()) {
    ASSIGN_OR_RETURN(sharding.last_tile_dims.emplace_back(), ReadKind(type));
  }
  if (proto.replicate_on_last_tile_dim()) sharding.last_tile_dims = {Sharding::Kind::kReplicated};
  return absl::OkStatus();
}

absl::StatusOr<ReplicaGroups> ReadIotaGroups(const proto::IotaReplicaGroupList& proto) {
  ASSIGN_OR_RETURN(Dims devices, IotaDevices(ToDims(proto.iota_reshape_dims()),
                                             ToDims(proto.iota_transpose_perm())));
  return CutIntoGroups(devices, proto.num_replica_groups(), proto.num_devices_per_group());
}

}  // namespace

absl::StatusOr<Sharding> Read(const proto::OpSharding& proto) {
  if (proto.has_named_sharding()) return ReadNamedSharding(proto.named_sharding());
  Sharding sharding;
  ASSIGN_OR_RETURN(sharding.kind, ReadKind(proto.type()));
  if (sharding.kind == Sharding::Kind::kTuple) {
    for (const proto::OpSharding& leaf : proto.tuple_shardings()) {
      ASSIGN_OR_RETURN(sharding.leaves.emplace_back(), Read(leaf));
    }
  } else if (sharding.kind == Sharding::Kind::kMaximal) {
    sharding.devices = ToDims(proto.tile_assignment_devices());
  } else if (sharding.kind == Sharding::Kind::kTiled) {
    RETURN_IF_ERROR(ReadTiles(proto, sharding));
  }
  RETURN_IF_ERROR(CheckSharding(sharding));
  return sharding;
}

void Write(const Sharding& sharding, proto::OpSharding* proto) {
  proto->set_type(proto::OpSharding::Type(sharding.kind));
  for (const Sharding& leaf : sharding.leaves) Write(leaf, proto->add_tuple_shardings());
  Write(sharding.tile_dims, proto->mutable_tile_assignment_dimensions());
  Write(sharding.devices, proto->mutable_tile_assignment_devices());
  if (sharding.last_tile_dims == std::vector{Sharding::Kind::kReplicated}) {
    return proto->set_replicate_on_last_tile_dim(true);
  }
  for (Sharding::Kind kind : sharding.last_tile_dims) {
    proto->add_last_tile_dims(proto::OpSharding::Type(kind));
  }
}

absl::StatusOr<ReplicaGroups> ReadReplicaGroups(const proto::HloInstruction& proto) {
  const proto::CollectiveDeviceList& list = proto.collective_device_list();
  if (list.has_iota_replica_group_list()) return ReadIotaGroups(list.iota_replica_group_list());
  if (proto.has_iota_collective_device_list()) {
    return ReadIotaGroups(proto.iota_collective_device_list());
  }
  if (proto.has_mesh_axes_replica_group_list()) {
    ASSIGN_OR_RETURN(Mesh mesh, ReadMesh(proto.mesh_axes_replica_group_list().mesh()));
    return GroupsAlong(mesh, ReadAxes(proto.mesh_axes_replica_group_list().axes()));
  }
  ReplicaGroups groups;
  for (const proto::ReplicaGroup& group :
       list.replica_groups().empty() ? proto.replica_groups() : list.replica_groups()) {
    groups.groups.push_back(ToDims(group.replica_ids()));
  }
  return groups;
}

void WriteReplicaGroups(const ReplicaGroups& groups, proto::HloInstruction* proto) {
  proto::CollectiveDeviceList* list = proto->mutable_collective_device_list();
  for (const Dims& group : groups.groups) {
    Write(group, list->add_replica_groups()->mutable_replica_ids());
  }
}

}  // namespace xjitc
