#include "compiler/tuning_file.h"

#include <nlohmann/json.hpp>

#include "frontend/diagnostics.h"

namespace xjitc {
namespace {

using Json = nlohmann::json;

constexpr int kTuningVersion = 1;

}  // namespace

absl::StatusOr<Tuning> ParseTuning(const std::string& path, absl::string_view text) {
  // Nothing in the file is deeper than a list of lanes, and printing a value recurses.
  auto is_shallow = [](int depth, Json::parse_event_t, const Json&) { return depth <= 5; };
  Json json = Json::parse(text, is_shallow, /*allow_exceptions=*/false, /*ignore_comments=*/true);
  if (json.is_object() && json["version"].is_number() && json["version"] > kTuningVersion) {
    return ErrorAt(WholeFile(path), "this tuning file is of version %s, from a later xjitc",
                   json["version"].dump());
  }
  if (!json.is_object() || json["version"] != kTuningVersion || !json["cpu"].is_string() ||
      !json["kernels"].is_object()) {
    return ErrorAt(WholeFile(path), "it is not JSON with a `version`, a `cpu` and `kernels`")
        .Hint("`xjitc tune` writes a tuning file");
  }
  Tuning tuning{json["cpu"]};
  for (const auto& [key, choices] : json["kernels"].items()) {
    Instruction fusion = {.name = key, .backend_config = Json{{"xjitc", choices}}.dump()};
    absl::StatusOr<KernelChoices> read = ReadChoices(fusion);
    if (!read.ok())
      return ErrorAt(WholeFile(path), "`%s` has choices that no kernel takes: %s", key,
                     choices.dump());
    tuning.kernels[key] = *std::move(read);
  }
  return tuning;
}

std::string ToJson(const Tuning& tuning) {
  Json json = {{"version", kTuningVersion}, {"cpu", tuning.cpu}, {"kernels", Json::object()}};
  for (const auto& [key, choices] : tuning.kernels)
    json["kernels"][key] = Json::parse(choices.ToString())["xjitc"];
  return json.dump(2) + "\n";
}

}  // namespace xjitc
