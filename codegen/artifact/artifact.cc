#include "codegen/artifact/artifact.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace xjitc {

int64_t Artifact::InstanceCount() const {
  return nlohmann::json::parse(manifest)["placement"]["instance_count"];
}

bool Artifact::NeedsLapack() const {
  nlohmann::json flags = nlohmann::json::parse(manifest)["link_flags"];
  return std::find(flags.begin(), flags.end(), "-llapack") != flags.end();
}

}  // namespace xjitc
