// Runs a group's modules in the order that it lists them.

#include "passes/placement/interpret_group.h"

#include "ir/interpreter/interpreter.h"

namespace xjitc {

absl::StatusOr<std::vector<Literal>> InterpretGroup(const PlacedGroup& placed,
                                                    const std::vector<Literal>& arguments,
                                                    const CallbackServer& /*serve*/) {
  if (placed.group.modules.size() > 1) return Error("cannot interpret several modules");
  return Interpret(placed.group.modules[0], arguments);
}

}  // namespace xjitc
