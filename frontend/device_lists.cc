#include "frontend/device_lists.h"

#include <algorithm>

#include "frontend/diagnostics.h"
#include "ir/support/limits.h"

namespace xjitc {
namespace {

absl::StatusOr<int64_t> CountDevices(const Dims& dims) {
  int64_t count = 1;
  for (int64_t size : dims) {
    if (size < 1) return Fact("a grid of devices has an empty dimension");
    if (size > kMaxInstances / count || std::ssize(dims) > kMaxRank) {
      return Fact("a grid of devices is over the limit of %d devices or %d dimensions",
                  kMaxInstances, kMaxRank);
    }
    count *= size;
  }
  return count;
}

// A way to count through a grid: `size` positions, `stride` apart.
struct Run {
  int64_t size;
  int64_t stride;
};

// Counts through each of `runs`, the last fastest.
Dims Positions(const std::vector<Run>& runs) {
  Dims positions = {0};
  for (Run run : runs) {
    Dims longer;
    for (int64_t position : positions) {
      for (int64_t i = 0; i < run.size; ++i) longer.push_back(position + i * run.stride);
    }
    positions = std::move(longer);
  }
  return positions;
}

// Hands out the axes of a mesh as runs, each part of an axis at most once.
class MeshRuns {
 public:
  explicit MeshRuns(const Mesh& mesh) : mesh_(mesh), strides_(RowMajorStrides(mesh.sizes)) {}

  // Appends the runs of `axes`, and returns how many devices they span.
  absl::StatusOr<int64_t> Take(const MeshAxes& axes) {
    int64_t span = 1;
    for (MeshAxis axis : axes) {
      if (axis.index < 0 || axis.index >= std::ssize(mesh_.sizes)) return BadAxes();
      int64_t whole = mesh_.sizes[axis.index];
      int64_t size = axis.size == 0 ? whole : axis.size;
      if (axis.pre_size < 1 || size < 1 || whole % axis.pre_size != 0 ||
          whole / axis.pre_size % size != 0 || size > kMaxInstances / span) {
        return BadAxes();
      }
      if (size > 1) taken_.push_back({size, strides_[axis.index] * (whole / axis.pre_size / size)});
      span *= size;
    }
    return span;
  }

  const std::vector<Run>& taken() const { return taken_; }

  // The runs that cover the rest of the mesh, slowest first.
  absl::StatusOr<std::vector<Run>> Rest() const {
    std::vector<Run> sorted = taken_;
    std::ranges::sort(sorted, std::greater(), &Run::stride);
    sorted.push_back({1, 1});
    std::vector<Run> rest;
    int64_t span = Product(mesh_.sizes);
    for (Run run : sorted) {
      int64_t extent = run.size * run.stride;
      if (span % extent != 0) return BadAxes();
      rest.push_back({span / extent, extent});
      span = run.stride;
    }
    return rest;
  }

  Dims Devices(std::vector<Run> slow, const std::vector<Run>& fast) const {
    slow.insert(slow.end(), fast.begin(), fast.end());
    return mesh_.devices.empty() ? Positions(slow) : Pick(mesh_.devices, Positions(slow));
  }

 private:
  static absl::Status BadAxes() { return Fact("these axes overlap, or do not fit the mesh"); }

  const Mesh& mesh_;
  Dims strides_;
  std::vector<Run> taken_;
};

absl::Status CheckMesh(const Mesh& mesh) {
  ASSIGN_OR_RETURN(int64_t count, CountDevices(mesh.sizes));
  if (mesh.devices.empty() || std::ssize(mesh.devices) == count) return absl::OkStatus();
  return Fact("a mesh of %d devices lists %d", count, mesh.devices.size());
}

}  // namespace

absl::StatusOr<Dims> IotaDevices(const Dims& dims, const Dims& permutation) {
  RETURN_IF_ERROR(CountDevices(dims).status());
  if (permutation.empty()) return Sequence(0, Product(dims));
  if (!IsPermutation(permutation, std::ssize(dims))) {
    return Fact("the transposition of the devices is not a permutation");
  }
  Dims strides = RowMajorStrides(dims);
  std::vector<Run> runs;
  for (int64_t dimension : permutation) runs.push_back({dims[dimension], strides[dimension]});
  return Positions(runs);
}

absl::StatusOr<ReplicaGroups> CutIntoGroups(const Dims& devices, int64_t count, int64_t size) {
  if (size < 1 || std::ssize(devices) % size != 0 || std::ssize(devices) / size != count) {
    return Fact("%d devices do not make %d groups of %d", devices.size(), count, size);
  }
  ReplicaGroups groups;
  for (auto first = devices.begin(); first != devices.end(); first += size) {
    groups.groups.emplace_back(first, first + size);
  }
  return groups;
}

absl::StatusOr<ReplicaGroups> GroupsAlong(const Mesh& mesh, const MeshAxes& axes) {
  RETURN_IF_ERROR(CheckMesh(mesh));
  MeshRuns runs(mesh);
  ASSIGN_OR_RETURN(int64_t size, runs.Take(axes));
  ASSIGN_OR_RETURN(std::vector<Run> rest, runs.Rest());
  return CutIntoGroups(runs.Devices(rest, runs.taken()), Product(mesh.sizes) / size, size);
}

absl::StatusOr<Sharding> ToSharding(const NamedSharding& named) {
  using Kind = Sharding::Kind;
  const Mesh& mesh = named.mesh;
  RETURN_IF_ERROR(CheckMesh(mesh));
  if (mesh.sizes.empty() && !mesh.devices.empty()) {
    return Sharding{.kind = Kind::kMaximal, .devices = mesh.devices};
  }
  MeshRuns runs(mesh);
  Sharding sharding{.kind = Kind::kTiled};
  for (const MeshAxes& axes : named.dimensions) {
    ASSIGN_OR_RETURN(sharding.tile_dims.emplace_back(), runs.Take(axes));
  }
  ASSIGN_OR_RETURN(int64_t manual, runs.Take(named.manual));
  ASSIGN_OR_RETURN(int64_t unreduced, runs.Take(named.unreduced));
  ASSIGN_OR_RETURN(std::vector<Run> rest, runs.Rest());
  int64_t count = Product(mesh.sizes);
  int64_t replicated = count / Product(sharding.tile_dims) / manual / unreduced;
  if (replicated == count) return Sharding{.kind = Kind::kReplicated};
  for (auto [kind, size] : {std::pair(Kind::kManual, manual),
                            {Kind::kUnreduced, unreduced},
                            {Kind::kReplicated, replicated}}) {
    if (size == count) return Sharding{.kind = kind};
    if (size == 1) continue;
    sharding.tile_dims.push_back(size);
    sharding.last_tile_dims.push_back(kind);
  }
  sharding.devices = runs.Devices(runs.taken(), rest);
  return sharding;
}

absl::Status CheckSharding(const Sharding& sharding) {
  using Kind = Sharding::Kind;
  int64_t needed = sharding.kind == Kind::kMaximal ? 1 : 0;
  if (sharding.kind == Kind::kTiled) {
    ASSIGN_OR_RETURN(needed, CountDevices(sharding.tile_dims));
  } else if (!sharding.tile_dims.empty() || !sharding.last_tile_dims.empty()) {
    return Fact("only a sharding with `devices=` has tiles");
  }
  if (!sharding.leaves.empty() && sharding.kind != Kind::kTuple) {
    return Fact("the sharding of a tuple holds only those of its arrays");
  }
  for (Kind kind : sharding.last_tile_dims) {
    if (kind == Kind::kReplicated || kind == Kind::kManual || kind == Kind::kUnreduced) continue;
    return Fact("a last tile dimension must be replicated, manual or unreduced");
  }
  if (std::ssize(sharding.devices) == needed) return absl::OkStatus();
  return Fact("the sharding lists %d devices, but needs %d", sharding.devices.size(), needed);
}

}  // namespace xjitc
