// `xjitc plan`: shows what placement decided. It generates no code, so it needs no GPU or toolkit.

#include "cli/commands.h"
#include "cli/console.h"
#include "ir/program/plan_formats.h"

namespace xjitc {

absl::Status PlanCommand::Run() const {
  ASSIGN_OR_RETURN(PlacedGroup placed, Driver(program).PlaceChosen());
  auto write = format == "json" ? PlanToJson : format == "dot" ? PlanToDot : PlanToText;
  return Print(write(placed.plan));
}

}  // namespace xjitc
