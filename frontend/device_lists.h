// Expands the short forms in which shardings and replica groups list devices. Both readers use it.
// An error is a bare fact, to which the reader adds the place.

#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ir/hlo/attr_values.h"
#include "ir/hlo/sharding.h"

namespace xjitc {

// Counts from 0, reshapes to `dims`, and transposes by `permutation` unless that is empty.
absl::StatusOr<Dims> IotaDevices(const Dims& dims, const Dims& permutation);

// Cuts `devices` into `count` runs of `size`.
absl::StatusOr<ReplicaGroups> CutIntoGroups(const Dims& devices, int64_t count, int64_t size);

struct Mesh {
  std::vector<std::string> names;
  Dims sizes;
  Dims devices;  // Row-major. Empty means in order.
};

// An axis of a mesh, or the part of it that lies after a factor of `pre_size`.
struct MeshAxis {
  int64_t index = 0;
  int64_t pre_size = 1;
  int64_t size = 0;  // 0 for the whole axis.
};
using MeshAxes = std::vector<MeshAxis>;

// The groups whose members differ only along `axes`.
absl::StatusOr<ReplicaGroups> GroupsAlong(const Mesh& mesh, const MeshAxes& axes);

// A sharding by axis name. The axes that it does not mention are replicated.
struct NamedSharding {
  Mesh mesh;
  std::vector<MeshAxes> dimensions;  // What splits each dimension of the array.
  MeshAxes manual;
  MeshAxes unreduced;
};

absl::StatusOr<Sharding> ToSharding(const NamedSharding& named);

// Checks that `sharding` lists as many devices as its kind and its tiles need, and that its
// `last_tile_dims` have a meaning.
absl::Status CheckSharding(const Sharding& sharding);

}  // namespace xjitc
