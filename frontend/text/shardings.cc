// Parses the values that list devices: shardings, domains and replica groups.

#include <algorithm>

#include "frontend/device_lists.h"
#include "frontend/text/values.h"

namespace xjitc {
namespace {

// `[2,4]T(1,0)`
Dims ParseIotaDevices(Scanner& in) {
  size_t start = in.offset();
  Dims dims = in.Integers('[', ']');
  Dims permutation = in.AcceptJoined('T') ? in.Integers('(', ')') : Dims();
  return in.ValueOf(start, IotaDevices(dims, permutation));
}

// `0,2,1,3`
Dims ParseListedDevices(Scanner& in) {
  Dims devices;
  do {
    devices.push_back(in.Integer());
  } while (in.Accept(','));
  return devices;
}

// `mesh['x'=2,'y'=2], device_ids=(0,2,1,3)`, and a comma if one follows.
Mesh ParseMesh(Scanner& in) {
  Mesh mesh;
  if (in.AcceptWord("maximal_mesh")) {
    in.Expect("[device_id=");
    mesh.devices = {in.Integer()};
    in.Expect(']');
    return mesh;
  }
  in.Name("a mesh");
  in.List('[', ']', [&] {
    mesh.names.push_back(in.String());
    in.Expect('=');
    mesh.sizes.push_back(in.Integer());
  });
  if (in.Accept(',') && in.AcceptWord("device_ids")) {
    in.Expect('=');
    in.Expect('(');
    mesh.devices = in.Peek() == '[' ? ParseIotaDevices(in) : ParseListedDevices(in);
    in.Expect(')');
    in.Accept(',');
  }
  return mesh;
}

// `{'x', 'y':(1)2}`
MeshAxes ParseAxes(Scanner& in, const Mesh& mesh) {
  MeshAxes axes;
  in.List('{', '}', [&] {
    if (in.Accept('?')) return;  // The dimension may be split further.
    size_t start = in.offset();
    MeshAxis& axis = axes.emplace_back();
    std::string name = in.String();
    axis.index = std::ranges::find(mesh.names, name) - mesh.names.begin();
    if (axis.index == std::ssize(mesh.names)) in.FailAt(start, "the mesh has no axis `%s`", name);
    if (!in.Accept(':')) return;
    in.Expect('(');
    axis.pre_size = in.Integer();
    in.Expect(')');
    axis.size = in.Integer();
  });
  return axes;
}

// `mesh['x'=2,'y'=2], [{'x'},{}], manual={'y'}`
Sharding ParseNamedSharding(Scanner& in) {
  size_t start = in.offset();
  NamedSharding named{.mesh = ParseMesh(in)};
  if (in.Peek() == '[') {
    in.List('[', ']', [&] { named.dimensions.push_back(ParseAxes(in, named.mesh)); });
    in.Accept(',');
  }
  for (; !in.AtEnd() && in.Peek() != '}' && in.PeekWord() != "metadata"; in.Accept(',')) {
    Sharding::Kind kind{};
    ParseValue(in, kind);
    if (!in.Accept('=')) return {.kind = kind};
    MeshAxes axes = ParseAxes(in, named.mesh);
    if (kind == Sharding::Kind::kManual) named.manual = axes;
    if (kind == Sharding::Kind::kUnreduced) named.unreduced = axes;
  }
  return in.ValueOf(start, ToSharding(named));
}

// `[2,2]0,2,1,3` or `[2,2]<=[4]`
void ParseTiles(Scanner& in, Sharding& sharding) {
  sharding.kind = Sharding::Kind::kTiled;
  sharding.tile_dims = in.Integers('[', ']');
  sharding.devices = in.Accept("<=") ? ParseIotaDevices(in) : ParseListedDevices(in);
}

void ParseShardingPart(Scanner& in, Sharding& sharding) {
  if (in.Peek() == '{') {
    sharding.kind = Sharding::Kind::kTuple;
    ParseValue(in, sharding.leaves.emplace_back());
  } else if (in.PeekSecond() == '[') {
    sharding = ParseNamedSharding(in);
  } else if (in.Accept("device=")) {
    sharding.devices = {in.Integer()};
  } else if (in.Accept("devices=")) {
    ParseTiles(in, sharding);
  } else if (in.AcceptWord("last_tile_dim_replicate")) {
    sharding.last_tile_dims = {Sharding::Kind::kReplicated};
  } else if (in.Accept("last_tile_dims=")) {
    ParseValue(in, sharding.last_tile_dims);
  } else if (in.Accept("metadata=") || in.AcceptWord("shard_as") || in.AcceptWord("shard_like")) {
    in.RawValue();  // These only guide XLA's propagation of shardings.
  } else {
    ParseValue(in, sharding.kind);
  }
}

}  // namespace

void ParseValue(Scanner& in, Sharding& sharding) {
  size_t start = in.offset();
  sharding.kind = Sharding::Kind::kTuple;
  in.Block('{', '}', [&] { ParseShardingPart(in, sharding); });
  in.Check(start, CheckSharding(sharding));
}

void ParseValue(Scanner& in, DomainAttrs& domain) {
  in.List('{', '}', [&] {
    if (in.Accept("kind=")) {
      in.Expect(R"("sharding")");
    } else if (in.Accept("entry=")) {
      ParseValue(in, domain.entry);
    } else {
      in.Expect("exit=");
      ParseValue(in, domain.exit);
    }
  });
  for (std::optional<Sharding>* side : {&domain.entry, &domain.exit}) {
    if (*side == Sharding{.kind = Sharding::Kind::kTuple}) side->reset();  // `{}` is no sharding.
  }
}

void ParseValue(Scanner& in, ReplicaGroups& groups) {
  size_t start = in.offset();
  if (in.Peek() == '{') return ParseValue(in, groups.groups);
  if (!in.Accept('[')) {
    Mesh mesh = ParseMesh(in);
    groups = in.ValueOf(start, GroupsAlong(mesh, ParseAxes(in, mesh)));
    return;
  }
  int64_t count = in.Integer();
  in.Expect(',');
  int64_t size = in.Integer();
  in.Expect(']');
  in.Expect("<=");
  groups = in.ValueOf(start, CutIntoGroups(ParseIotaDevices(in), count, size));
}

}  // namespace xjitc
