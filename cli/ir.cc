// `xjitc ir`: prints the program as it stands after a stage of the compiler.

#include "cli/commands.h"
#include "cli/console.h"
#include "frontend/output_files.h"
#include "ir/printer.h"

namespace xjitc {
namespace {

using Text = absl::StatusOr<std::string>;

Text WriteHlo(const ModuleGroup& group, const std::string& format) {
  if (format == "text") return ToText(group);
  return Error("the format `%s` is not available", format);
}

Text Parsed(Driver& driver, const std::string& format) {
  ASSIGN_OR_RETURN(ModuleGroup group, driver.Read());
  return WriteHlo(group, format);
}

Text Partitioned(Driver& driver, const std::string& format) {
  ASSIGN_OR_RETURN(PlacedGroup placed, driver.Place());
  return WriteHlo(placed.group, format);
}

Text Optimized(Driver& driver, const std::string& format) {
  ASSIGN_OR_RETURN(PlacedGroup placed, driver.Place());
  ASSIGN_OR_RETURN(std::vector<CpuTarget> cpus, driver.Cpus());
  RETURN_IF_ERROR(driver.Optimize(placed, cpus[0]));
  return WriteHlo(placed.group, format);
}

struct Stage {
  const char* name;
  Text (*write)(Driver& driver, const std::string& format);
};

constexpr Stage kStages[] = {
    {"parsed", Parsed},
    {"partitioned", Partitioned},
    {"optimized", Optimized},
};

}  // namespace

std::vector<std::string> IrCommand::Stages() {
  std::vector<std::string> names;
  for (const Stage& stage : kStages) names.emplace_back(stage.name);
  return names;
}

absl::Status IrCommand::Run() const {
  Driver driver(program);
  const Stage& chosen = *std::ranges::find(kStages, stage, &Stage::name);
  ASSIGN_OR_RETURN(std::string text, chosen.write(driver, format));
  return output.empty() ? Print(text) : WriteFile(output, text);
}

}  // namespace xjitc
