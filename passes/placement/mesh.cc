// The attributes are regular enough to be taken apart by patterns, one level at a time.

#include "passes/placement/mesh.h"

#include <algorithm>
#include <set>

#include "ir/limits.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Regex.h"

namespace xjitc {
namespace {

using Match = llvm::SmallVector<llvm::StringRef>;

// MLIR writes a quote inside a name as \22.
constexpr char kQuotedName[] = R"re("([^"]*)")re";
// Anything up to a closing bracket or brace that is not inside a name.
constexpr char kInside[] = R"re((("[^"]*"|[^]"])*))re";
constexpr char kInsideBraces[] = R"re((("[^"]*"|[^}"])*))re";

// The whole of each match, and then its groups.
std::vector<Match> FindAll(const std::string& pattern, llvm::StringRef text) {
  std::vector<Match> matches;
  llvm::Regex regex(pattern);
  for (Match match; regex.match(text, &match); matches.push_back(match)) {
    text = text.substr(match[0].end() - text.begin());
  }
  return matches;
}

std::optional<Mesh> ParseMesh(llvm::StringRef axes, llvm::StringRef device_ids) {
  Mesh mesh;
  for (const Match& axis : FindAll(kQuotedName + std::string(" *= *([0-9]+)"), axes)) {
    mesh.axes.push_back(axis[1].str());
    int64_t& size = mesh.sizes.emplace_back();
    if (axis[2].getAsInteger(10, size) || size < 1 || size > kMaxInstances) return std::nullopt;
    if (Product(mesh.sizes) > kMaxInstances) return std::nullopt;
  }
  for (const Match& id : FindAll("[0-9]+", device_ids)) {
    if (id[0].getAsInteger(10, mesh.partitions.emplace_back())) return std::nullopt;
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

}  // namespace

std::optional<Meshes> ParseMeshes(const std::string& text) {
  Meshes meshes;
  std::string pattern = std::string(R"(([^ {,=]+) *= *#sdy\.mesh<\[)") + kInside + R"(\]([^>]*)>)";
  for (const Match& match : FindAll(pattern, text)) {
    std::optional<Mesh> mesh = ParseMesh(match[2], match[4]);
    if (!mesh) return std::nullopt;
    meshes[match[1].str()] = *std::move(mesh);
  }
  return meshes;
}

std::optional<std::vector<Tiling>> ParseTilings(const std::string& shardings,
                                                const std::string& manual_axes,
                                                const Meshes& meshes) {
  std::set<llvm::StringRef> manual;
  for (const Match& axis : FindAll(kQuotedName, manual_axes)) manual.insert(axis[1]);
  std::vector<Tiling> tilings;
  for (const Match& value : FindAll(std::string(R"(<@([^ ,]+), *\[)") + kInside, shardings)) {
    auto mesh = meshes.find(value[1].str());
    if (mesh == meshes.end()) return std::nullopt;
    const std::vector<std::string>& names = mesh->second.axes;
    std::vector<Dims> axes_by_dimension;
    for (const Match& dimension : FindAll(std::string("[{]") + kInsideBraces, value[2])) {
      Dims& axes = axes_by_dimension.emplace_back();
      for (const Match& axis : FindAll(kQuotedName, dimension[1])) {
        auto name = std::ranges::find(names, axis[1].str());
        if (name == names.end()) return std::nullopt;
        if (manual.contains(axis[1])) axes.push_back(name - names.begin());
      }
    }
    std::optional<Tiling> tiling = TilingOn(mesh->second, axes_by_dimension);
    if (!tiling) return std::nullopt;
    tilings.push_back(*std::move(tiling));
  }
  return tilings;
}

}  // namespace xjitc
