#include "tests/support/compiled.h"

#include <gtest/gtest.h>

#include "cli/execution.h"
#include "compiler/compile.h"

namespace xjitc {

std::vector<Literal> RunCompiled(const std::string& text, const std::vector<Literal>& arguments,
                                 const Flavor& flavor) {
  auto [artifact, plan] = Compile({{"test.hlo", text}}, {.config = {.cpu = flavor.cpu}}).value();
  Execution execution = Execution::Create(artifact, plan, arguments, Printing::kOff).value();
  EXPECT_TRUE(execution.Run().ok());
  return execution.Results();
}

const Flavor& NextFlavor() {
  static const std::vector<Flavor> flavors = VectorFlavors();
  static size_t turn = 0;
  return flavors[turn++ % flavors.size()];
}

}  // namespace xjitc
