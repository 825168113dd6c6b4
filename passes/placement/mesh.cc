#include "passes/placement/mesh.h"

#include <algorithm>
#include <set>

#include "ir/mlir/parse_attribute.h"
#include "ir/support/limits.h"

namespace xjitc {
namespace {

using mlir::Attribute;

std::optional<Mesh> ReadMesh(const Attribute& attribute) {
  if (attribute.text != "#sdy.mesh" || attribute.fields.empty()) return std::nullopt;
  Mesh mesh;
  for (const mlir::Field& axis : attribute.At(0)->fields) {
    mesh.axes.push_back(axis.key);
    int64_t size = mesh.sizes.emplace_back(axis.value->AsInteger().value_or(0));
    if (size < 1 || size > kMaxInstances || Product(mesh.sizes) > kMaxInstances)
      return std::nullopt;
  }
  if (const Attribute* ids = attribute.Find("device_ids")) {
    mesh.partitions = ids->AsIntegers().value_or(Dims{-1});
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

// `sharding` is of the form <@mesh, [{"data", ?}p0, {}]>.
std::optional<Tiling> ReadTiling(const Attribute& sharding, const std::set<std::string>& manual,
                                 const Meshes& meshes) {
  if (sharding.fields.size() < 2) return std::nullopt;
  auto mesh = meshes.find(sharding.At(0)->text);
  if (mesh == meshes.end()) return std::nullopt;
  // A sum that is still pending across the boundary would be lost.
  if (const Attribute* unreduced = sharding.Find("unreduced")) {
    auto is_manual = [&](const mlir::Field& axis) { return manual.contains(axis.value->text); };
    if (std::ranges::any_of(unreduced->fields, is_manual) || unreduced->bracket != '{')
      return std::nullopt;
  }
  const std::vector<std::string>& names = mesh->second.axes;
  std::vector<Dims> axes_by_dimension;
  for (const mlir::Field& dimension : sharding.At(1)->fields) {
    if (!dimension.value->Is(Attribute::Kind::kGroup)) continue;
    Dims& axes = axes_by_dimension.emplace_back();
    for (const auto& [key, axis] : dimension.value->fields) {
      // A part of an axis, as in "data":(1)2, has a key. Only whole ones can be manual.
      if (manual.contains(key)) return std::nullopt;
      if (!axis->Is(Attribute::Kind::kString)) continue;
      auto name = std::ranges::find(names, axis->text);
      if (name == names.end()) return std::nullopt;
      if (manual.contains(axis->text)) axes.push_back(name - names.begin());
    }
  }
  return TilingOn(mesh->second, axes_by_dimension);
}

// The elements of the one list in `text`, which has the form #name<[...]>. No text has none.
std::optional<mlir::Fields> ReadList(const std::string& text, mlir::Pool& pool) {
  if (text.empty()) return mlir::Fields();
  const Attribute* attribute = mlir::ParseAttribute(text, pool);
  if (attribute == nullptr || attribute->fields.size() != 1) return std::nullopt;
  return attribute->At(0)->fields;
}

}  // namespace

std::optional<Meshes> ParseMeshes(const std::string& text) {
  mlir::Pool pool;
  const Attribute* dictionary = mlir::ParseAttribute(text, pool);
  if (dictionary == nullptr) return std::nullopt;
  Meshes meshes;
  for (const mlir::Field& entry : dictionary->fields) {
    std::optional<Mesh> mesh = ReadMesh(*entry.value);
    if (!mesh) return std::nullopt;
    meshes[entry.key] = *std::move(mesh);
  }
  return meshes;
}

std::optional<std::vector<Tiling>> ParseTilings(const std::string& shardings,
                                                const std::string& manual_axes,
                                                const Meshes& meshes) {
  mlir::Pool pool;
  std::optional<mlir::Fields> values = ReadList(shardings, pool);
  std::optional<mlir::Fields> axes = ReadList(manual_axes, pool);
  if (!values || !axes) return std::nullopt;
  std::set<std::string> manual;
  for (const mlir::Field& axis : *axes) manual.insert(axis.value->text);
  std::vector<Tiling> tilings;
  for (const mlir::Field& sharding : *values) {
    std::optional<Tiling> tiling = ReadTiling(*sharding.value, manual, meshes);
    if (!tiling) return std::nullopt;
    tilings.push_back(*std::move(tiling));
  }
  return tilings;
}

}  // namespace xjitc
