#include "passes/lowering/expand_definitions.h"

#include "ir/definitions/definitions.h"
#include "passes/common/traversal.h"

namespace xjitc {

absl::Status ExpandDefinitions(Module& module, const PassOptions& /*options*/) {
  return TryRewriteWhere(module, HasDefinition, ExpandDefinition);
}

}  // namespace xjitc
