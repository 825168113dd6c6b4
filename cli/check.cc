// `xjitc check`: accepts any valid HLO, also what the compiler cannot compile.

#include "cli/commands.h"

namespace xjitc {

absl::Status CheckCommand::Run() const {
  Driver driver(program);
  if (!program.weights.empty()) return driver.Place().status();
  return program.bind.empty() ? driver.Parse() : driver.Read().status();
}

}  // namespace xjitc
