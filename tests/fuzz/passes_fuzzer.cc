// What the verifier accepts, placement and the passes must compile or refuse, and each pass must
// leave valid HLO. The program that is built from it must be valid too.

#include "frontend/parse_input.h"
#include "ir/analysis/verifier.h"
#include "ir/program/verify_program.h"
#include "passes/pipeline.h"
#include "passes/placement/place_group.h"
#include "passes/program/build_program.h"

namespace xjitc {
namespace {

absl::Status Fuzz(std::string bytes) {
  ASSIGN_OR_RETURN(ModuleGroup group, ParseInput({"input", std::move(bytes)}));
  RETURN_IF_ERROR(VerifySizesAreKnown(group));
  ASSIGN_OR_RETURN(PlacedGroup placed, PlaceGroup(std::move(group), Config()));
  Program program;
  ProgramBuilder builder(program);
  Version& version =
      program.entries.emplace_back(Entry{.plan = placed.plan}).versions.emplace_back();
  for (Module& module : placed.group.modules) {
    RETURN_IF_ERROR(RunPipeline(module, PassOptions(), {.verify_each = true}));
    ASSIGN_OR_RETURN(PlacedModule built, builder.Build(std::move(module), Target()));
    version.modules.push_back(std::move(built));
  }
  if (absl::Status status = Verify(program); !status.ok()) Bug("%s", status.message());
  return absl::OkStatus();
}

}  // namespace
}  // namespace xjitc

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  xjitc::Fuzz({bytes, size}).IgnoreError();
  return 0;
}
