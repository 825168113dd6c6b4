#include "tests/support/compiled.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "cli/driver.h"
#include "cli/execution.h"

namespace xjitc {

std::vector<Literal> RunCompiled(const std::string& text, const std::vector<Literal>& arguments,
                                 const Flavor& flavor) {
  std::string path = testing::TempDir() + absl::StrCat("compiled_", getpid(), ".hlo");
  std::ofstream(path) << text;
  ProgramFlags flags = {.inputs = {path}, .no_cache = true};
  if (!flavor.cpu.empty()) flags.config.cpu = flavor.cpu;
  Driver driver(flags);
  PlacedGroup placed = driver.Place().value();
  Plan plan = placed.plan;
  Artifact artifact = driver.Compile(std::move(placed)).value();
  std::filesystem::remove(path);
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
