// Binds flat arguments and results by byte offsets, so that no instance is handed a copy.

#include "passes/placement/bind_signature.h"

#include <algorithm>

#include "ir/support/limits.h"
#include "passes/placement/tiles.h"

namespace xjitc {
namespace {

enum class Role : uint8_t { kArgument, kGpuArgument, kResult };

// One array of a parameter or of the root.
struct FlatArray {
  const Instruction* owner;
  Shape shape;
  Sharding sharding;
};

std::vector<FlatArray> Flatten(const Instruction& owner) {
  std::vector<Shape> leaves = owner.shape.Leaves();
  Sharding sharding = owner.annotations().sharding.value_or(Sharding{});
  std::vector<FlatArray> arrays;
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (!leaves[i].is_array()) continue;
    arrays.push_back({&owner, Shape::Array(leaves[i].type, leaves[i].dims),
                      i < sharding.leaves.size() ? sharding.leaves[i] : sharding});
  }
  return arrays;
}

// Each instance has a tile of its own along a new leading axis.
Tiling Stack(Shape& shape, int64_t instances) {
  if (instances == 1) return Replicated(shape.rank(), 1);
  shape.dims.insert(shape.dims.begin(), 1);
  Tiling tiling{.counts = Dims(shape.rank(), 1), .copies = {Sequence(0, instances)}};
  tiling.counts[0] = instances;
  return tiling;
}

// The bytes from the start of `whole` to that of each tile.
Dims TileOffsets(const Shape& tile, const Shape& whole, const Tiling& tiling) {
  Dims tile_strides = RowMajorStrides(tiling.counts);
  Dims strides = RowMajorStrides(whole.dims);
  Dims offsets(tiling.tile_count());
  for (int64_t i = 0; i < tiling.tile_count(); ++i) {
    for (int64_t d = 0; d < tile.rank(); ++d) {
      int64_t start = i / tile_strides[d] % tiling.counts[d] * tile.dims[d];
      offsets[i] += start * strides[d] * ByteWidth(tile.type);
    }
  }
  return offsets;
}

absl::StatusOr<Binding> Bind(FlatArray array, Role role, bool is_global, int64_t instances,
                             std::vector<PlannedArray>& signature) {
  if (Contains(array.shape.dims, Shape::kUnbounded)) {
    return ErrorAt(*array.owner, "has a dimension without a bound, and every size must be known");
  }
  std::optional<Tiling> tiling = is_global ? TilingOf(array.sharding, array.shape.rank(), instances)
                                           : Stack(array.shape, instances);
  if (!tiling || tiling->InnerCuts().size() > (role == Role::kGpuArgument ? 1 : 0)) {
    return ErrorAt(*array.owner, "is split in a way that its device cannot read or write in place")
        .Hint("compile the stage `partitioned` for the kind of device that it was made for");
  }
  const Shape& tile = array.shape;
  if (tile.element_count() > kMaxElements / tiling->tile_count()) {
    return ErrorAt(*array.owner, "has more than %d elements on all instances together",
                   kMaxElements);
  }
  Shape whole = tile;
  for (int64_t d = 0; d < whole.rank(); ++d) whole.dims[d] *= tiling->counts[d];

  Binding binding{.array = std::ssize(signature), .size_bytes = tile.size_bytes()};
  Dims offsets = Pick(TileOffsets(tile, whole, *tiling), tiling->TileOfEachPartition());
  binding.offsets.assign(instances, Binding::kDiscarded);
  for (int64_t instance : role == Role::kResult ? tiling->copies[0] : Sequence(0, instances)) {
    binding.offsets[instance] = offsets[instance];
  }
  if (!tiling->IsContiguous() && binding.size_bytes > 0) {
    int64_t cut = tiling->InnerCuts()[0];
    binding.runs = Product(Pick(tile.dims, Sequence(0, cut)));
    binding.pitch = RowMajorStrides(whole.dims)[cut - 1] * ByteWidth(tile.type);
  }
  signature.push_back({.shape = std::move(whole)});
  return binding;
}

// `first_arrays` has the position among the module's flat arguments of each parameter.
void BindAliases(const Module& module, const PlannedModule& planned, const Dims& first_arrays,
                 Plan& plan) {
  const Computation& entry = module.entry();
  std::vector<InstId> parameters = entry.Parameters();
  for (const InputOutputAlias& alias : module.aliases) {
    Dims results = entry.result_shape().FlatPositions(alias.output_index);
    Dims arguments = entry[parameters[alias.parameter]].shape.FlatPositions(alias.parameter_index);
    for (size_t i = 0; i < results.size(); ++i) {
      const Binding& argument = planned.arguments[first_arrays[alias.parameter] + arguments[i]];
      const Binding& result = planned.results[results[i]];
      plan.aliases.push_back({argument.array, result.array, argument.offsets != result.offsets});
    }
  }
}

absl::Status BindModule(const Module& module, PlannedModule& planned, Plan& plan) {
  bool is_global = module.frontend_attributes.contains(kGlobalArraysAttribute);
  const Computation& entry = module.entry();
  bool is_gpu = plan.device_kind == DeviceKind::kGpu && !planned.host;
  Role role = is_gpu ? Role::kGpuArgument : Role::kArgument;
  Dims first_arrays;
  for (InstId parameter : entry.Parameters()) {
    first_arrays.push_back(std::ssize(planned.arguments));
    for (FlatArray& array : Flatten(entry[parameter])) {
      ASSIGN_OR_RETURN(
          planned.arguments.emplace_back(),
          Bind(std::move(array), role, is_global, planned.instance_count(), plan.arguments));
    }
  }
  for (FlatArray& array : Flatten(entry[entry.root])) {
    ASSIGN_OR_RETURN(
        planned.results.emplace_back(),
        Bind(std::move(array), Role::kResult, is_global, planned.instance_count(), plan.results));
  }
  BindAliases(module, planned, first_arrays, plan);
  return absl::OkStatus();
}

void TakeNames(const std::vector<NamedArray>& named, std::vector<PlannedArray>& planned) {
  CHECK(named.size() == planned.size());
  for (size_t i = 0; i < named.size(); ++i) {
    planned[i] = {named[i].name, named[i].path, named[i].hlo_name, planned[i].shape};
  }
}

}  // namespace

absl::Status BindSignature(const ModuleGroup& group, const GroupSignature& signature, Plan& plan) {
  for (size_t i = 0; i < group.modules.size(); ++i) {
    RETURN_IF_ERROR(BindModule(group.modules[i], plan.modules[i], plan));
  }
  TakeNames(signature.arguments, plan.arguments);
  TakeNames(signature.results, plan.results);
  return absl::OkStatus();
}

}  // namespace xjitc
