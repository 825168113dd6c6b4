#include "tests/support/hlo.h"

#include "frontend/text_parser.h"

namespace xjitc {

Module ParseModule(absl::string_view text) {
  absl::StatusOr<ModuleGroup> group = ParseText({"test.hlo", std::string(text)});
  if (!group.ok()) Bug("%s", group.status().message());
  CHECK(group->modules.size() == 1);
  return std::move(group->modules[0]);
}

}  // namespace xjitc
