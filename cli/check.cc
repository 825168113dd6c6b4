// `xjitc check`: accepts any valid HLO, also what the compiler cannot compile.

#include "cli/commands.h"

namespace xjitc {

absl::Status CheckCommand::Run() const { return Driver(program).Parse().status(); }

}  // namespace xjitc
