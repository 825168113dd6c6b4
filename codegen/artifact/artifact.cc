#include "codegen/artifact/artifact.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace xjitc {

namespace {

nlohmann::json EntriesOf(const std::string& manifest) {
  nlohmann::json parsed = nlohmann::json::parse(manifest);
  return parsed.contains("entries") ? std::move(parsed["entries"])
                                    : nlohmann::json::array({std::move(parsed)});
}

}  // namespace

bool Artifact::HasSeveralInstances() const {
  nlohmann::json entries = EntriesOf(manifest);
  return std::any_of(entries.begin(), entries.end(), [](const nlohmann::json& entry) {
    return entry["placement"]["instance_count"] > 1;
  });
}

std::vector<std::string> Artifact::ProgramNames() const {
  std::vector<std::string> names;
  for (const nlohmann::json& entry : EntriesOf(manifest)) names.push_back(entry["name"]);
  return names;
}

bool Artifact::NeedsLapack() const {
  nlohmann::json flags = nlohmann::json::parse(manifest)["link_flags"];
  return std::find(flags.begin(), flags.end(), "-llapack") != flags.end();
}

}  // namespace xjitc
