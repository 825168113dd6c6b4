// `xjitc opt`: runs named passes, always verifying after each, and prints the result.

#include "cli/commands.h"
#include "cli/console.h"
#include "ir/hlo/printer.h"

namespace xjitc {

absl::Status OptCommand::Run() const {
  ProgramFlags flags = program;
  flags.verify_passes = true;
  Driver driver(std::move(flags));
  ASSIGN_OR_RETURN(ModuleGroup group, driver.ReadChosen());
  RETURN_IF_ERROR(RunNamedPasses(group, passes, driver.options()));
  return Print(ToText(group));
}

}  // namespace xjitc
