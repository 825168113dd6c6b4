#include "passes/placement/mesh.h"

#include <algorithm>
#include <set>

#include "absl/strings/strip.h"
#include "ir/support/limits.h"
#include "ir/support/mlir_attribute.h"

namespace xjitc {
namespace {

std::optional<Mesh> ReadMesh(const MlirAttribute& attribute) {
  if (attribute.text != "#sdy.mesh" || attribute.elements.empty()) return std::nullopt;
  Mesh mesh;
  for (const MlirAttribute& axis : attribute.elements[0].elements) {
    mesh.axes.push_back(axis.key);
    int64_t size = mesh.sizes.emplace_back(axis.AsInteger().value_or(0));
    if (size < 1 || size > kMaxInstances || Product(mesh.sizes) > kMaxInstances)
      return std::nullopt;
  }
  if (const MlirAttribute* ids = attribute.Find("device_ids")) {
    for (const MlirAttribute& id : ids->elements) {
      mesh.partitions.push_back(id.AsInteger().value_or(-1));
    }
  }
  // A mesh without axes names one device, and cuts nothing.
  if (mesh.partitions.empty() || mesh.axes.empty()) {
    mesh.partitions = Sequence(0, Product(mesh.sizes));
  }
  if (!IsPermutation(mesh.partitions, Product(mesh.sizes))) return std::nullopt;
  return mesh;
}

// `axes_by_dimension` lists the axes that cut each dimension, the slowest first.
std::optional<Tiling> TilingOn(const Mesh& mesh, const std::vector<Dims>& axes_by_dimension) {
  Dims cutting;
  Tiling tiling;
  for (const Dims& axes : axes_by_dimension) cutting = Join(std::move(cutting), axes);
  if (std::set(cutting.begin(), cutting.end()).size() != cutting.size()) return std::nullopt;
  for (const Dims& axes : axes_by_dimension)
    tiling.counts.push_back(Product(Pick(mesh.sizes, axes)));
  Dims others = Complement(cutting, std::ssize(mesh.sizes));
  tiling.copies.assign(Product(Pick(mesh.sizes, others)), Dims(tiling.tile_count()));
  Dims strides = RowMajorStrides(mesh.sizes);
  for (int64_t position = 0; position < std::ssize(mesh.partitions); ++position) {
    auto number_along = [&](const Dims& axes) {
      int64_t number = 0;
      for (int64_t axis : axes) {
        number = number * mesh.sizes[axis] + position / strides[axis] % mesh.sizes[axis];
      }
      return number;
    };
    tiling.copies[number_along(others)][number_along(cutting)] = mesh.partitions[position];
  }
  return tiling;
}

// `sharding` is of the form <@mesh, [{"data", ?}, {}]>.
std::optional<Tiling> ReadTiling(const MlirAttribute& sharding, const std::set<std::string>& manual,
                                 const Meshes& meshes) {
  if (sharding.elements.size() < 2) return std::nullopt;
  auto mesh = meshes.find(std::string(absl::StripPrefix(sharding.elements[0].text, "@")));
  if (mesh == meshes.end()) return std::nullopt;
  const std::vector<std::string>& names = mesh->second.axes;
  std::vector<Dims> axes_by_dimension;
  for (const MlirAttribute& dimension : sharding.elements[1].elements) {
    Dims& axes = axes_by_dimension.emplace_back();
    for (const MlirAttribute& axis : dimension.elements) {
      // A part of an axis, as in "data":(1)2, has a key. Only whole ones can be manual.
      if (axis.text == "?" || (!axis.key.empty() && !manual.contains(axis.key))) continue;
      auto name = std::ranges::find(names, axis.text);
      if (name == names.end()) return std::nullopt;
      if (manual.contains(axis.text)) axes.push_back(name - names.begin());
    }
  }
  return TilingOn(mesh->second, axes_by_dimension);
}

// The elements of the one list in `text`, which has the form #name<[...]>. No text has none.
std::optional<std::vector<MlirAttribute>> ReadList(const std::string& text) {
  if (text.empty()) return std::vector<MlirAttribute>();
  std::optional<MlirAttribute> attribute = ParseMlirAttribute(text);
  if (!attribute || attribute->elements.size() != 1) return std::nullopt;
  return attribute->elements[0].elements;
}

}  // namespace

std::optional<Meshes> ParseMeshes(const std::string& text) {
  std::optional<MlirAttribute> dictionary = ParseMlirAttribute(text);
  if (!dictionary) return std::nullopt;
  Meshes meshes;
  for (const MlirAttribute& entry : dictionary->elements) {
    std::optional<Mesh> mesh = ReadMesh(entry);
    if (!mesh) return std::nullopt;
    meshes[entry.key] = *std::move(mesh);
  }
  return meshes;
}

std::optional<std::vector<Tiling>> ParseTilings(const std::string& shardings,
                                                const std::string& manual_axes,
                                                const Meshes& meshes) {
  std::optional<std::vector<MlirAttribute>> values = ReadList(shardings);
  std::optional<std::vector<MlirAttribute>> axes = ReadList(manual_axes);
  if (!values || !axes) return std::nullopt;
  std::set<std::string> manual;
  for (const MlirAttribute& axis : *axes) manual.insert(axis.text);
  std::vector<Tiling> tilings;
  for (const MlirAttribute& value : *values) {
    std::optional<Tiling> tiling = ReadTiling(value, manual, meshes);
    if (!tiling) return std::nullopt;
    tilings.push_back(*std::move(tiling));
  }
  return tilings;
}

}  // namespace xjitc
