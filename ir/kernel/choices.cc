#include "ir/kernel/choices.h"

#include <bit>
#include <nlohmann/json.hpp>
#include "absl/strings/match.h"

namespace xjitc {
namespace {

constexpr int64_t kMaxLanes = 1024;
constexpr int64_t kMaxTileSide = 32;

bool IsCount(const nlohmann::json& value, int64_t max) {
  return value.is_number_integer() && value >= 1 && value <= max;
}

}  // namespace

std::string KernelChoices::ToString() const {
  nlohmann::json choices = nlohmann::json::object();
  if (!lanes.empty()) choices["lanes"] = lanes;
  if (tile_rows > 0) choices["tile_rows"] = tile_rows;
  if (tile_vectors > 0) choices["tile_vectors"] = tile_vectors;
  if (winograd) choices["winograd"] = true;
  if (panels) choices["panels"] = true;
  if (tiles > 0) choices["tiles"] = tiles;
  if (height > 0) choices["height"] = height;
  return nlohmann::json{{"xjitc", choices}}.dump();
}

bool IsKernel(const Instruction& instruction) {
  return instruction.opcode == kFusion && absl::StrContains(instruction.backend_config, "xjitc");
}

bool IsKernelWithoutChoices(const Instruction& instruction) {
  if (!IsKernel(instruction)) return false;
  if (instruction.backend_config == kNoChoices) return true;
  absl::StatusOr<KernelChoices> choices = ReadChoices(instruction);
  return choices.ok() && *choices == KernelChoices();
}

absl::StatusOr<KernelChoices> ReadChoices(const Instruction& fusion) {
  nlohmann::json json = nlohmann::json::parse(fusion.backend_config, nullptr, false);
  if (!json.is_object() || json.size() != 1 || !json["xjitc"].is_object()) {
    return ErrorAt(fusion, "has a `backend_config` that is not of the form {\"xjitc\":{...}}");
  }
  KernelChoices choices;
  for (const auto& [key, value] : json["xjitc"].items()) {
    if (key == "lanes") {
      auto is_width = [](const nlohmann::json& lanes) {
        return IsCount(lanes, kMaxLanes) && std::has_single_bit(lanes.get<unsigned>());
      };
      if (!value.is_array() || !std::all_of(value.begin(), value.end(), is_width)) {
        return ErrorAt(fusion, "needs a list of powers of two up to %d for `lanes`", kMaxLanes);
      }
      value.get_to(choices.lanes);
    } else if (key == "tile_rows" || key == "tile_vectors") {
      if (!IsCount(value, kMaxTileSide)) {
        return ErrorAt(fusion, "needs a number from 1 to %d for `%s`", kMaxTileSide, key);
      }
      value.get_to(key == "tile_rows" ? choices.tile_rows : choices.tile_vectors);
    } else if (key == "winograd" || key == "panels") {
      if (value != true)
        return ErrorAt(fusion, "needs `true` for `%s`", key)
            .Hint("to do without it, give `tile_rows`");
      (key == "winograd" ? choices.winograd : choices.panels) = true;
    } else if (key == "tiles" || key == "height") {
      if (!IsCount(value, INT64_MAX))
        return ErrorAt(fusion, "needs a positive number for `%s`", key);
      value.get_to(key == "tiles" ? choices.tiles : choices.height);
    } else {
      return ErrorAt(fusion, "has the unknown choice `%s` in its `backend_config`", key)
          .Hint(
              "the choices are lanes, tile_rows, tile_vectors, winograd, panels, tiles and height");
    }
  }
  return choices;
}

}  // namespace xjitc
