#include "frontend/text_parser.h"

#include "frontend/canonical.h"
#include "frontend/text/computations.h"
#include "frontend/text/header.h"
#include "frontend/text/shapes.h"
#include "ir/analysis/verifier.h"

namespace xjitc {
namespace {

Module ParseModule(Scanner& in) {
  Module module{.location = in.LocationOf(in.offset())};
  std::optional<EntryLayout> layout = ParseHeader(in, module);
  if (AtShape(in) || in.PeekSecond() == '=' || in.PeekWord() == "ROOT") {
    ParseBareInstructions(in, module);
  } else {
    ParseComputations(in, module);
  }
  if (!in.ok()) return module;
  if (module.name.empty()) module.name = DefaultName(module);
  if (layout) {
    in.Check(layout->offset, ApplyEntryLayout(module, layout->parameters, layout->result));
  }
  return module;
}

}  // namespace

absl::StatusOr<ModuleGroup> ParseText(Source source) {
  Scanner in(std::make_shared<const Source>(std::move(source)));
  if (in.AtEnd()) return ErrorAt(in.LocationOf(Location::kWholeFile), "the file holds no HLO");
  ModuleGroup group;
  if (in.AcceptWord("HloModuleGroup")) group.name = std::string(in.Name("the group's name"));
  do {
    group.modules.push_back(ParseModule(in));
  } while (!in.AtEnd());
  RETURN_IF_ERROR(in.status());
  if (group.name.empty()) group.name = group.modules[0].name;
  RETURN_IF_ERROR(Verify(group));
  return group;
}

}  // namespace xjitc
