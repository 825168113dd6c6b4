// What the verifier accepts, placement and the passes must compile or refuse, and each pass must
// leave valid HLO.

#include "frontend/parse_input.h"
#include "ir/verifier.h"
#include "passes/pipeline.h"
#include "passes/placement/place_group.h"

namespace xjitc {
namespace {

absl::Status Fuzz(std::string bytes) {
  ASSIGN_OR_RETURN(ModuleGroup group, ParseInput({"input", std::move(bytes)}));
  RETURN_IF_ERROR(VerifySizesAreKnown(group));
  ASSIGN_OR_RETURN(PlacedGroup placed, PlaceGroup(std::move(group), Config()));
  for (Module& module : placed.group.modules) {
    RETURN_IF_ERROR(RunPipeline(module, PassOptions(), {.verify_each = true}));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace xjitc

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  xjitc::Fuzz({bytes, size}).IgnoreError();
  return 0;
}
