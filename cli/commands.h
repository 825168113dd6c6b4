// The commands, and their flags as plain data. `command_line.cc` says what each flag means, and
// each command has a file of its own name.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/driver.h"

namespace xjitc {

struct CheckCommand {
  ProgramFlags program;

  absl::Status Run() const;
};

struct PlanCommand {
  ProgramFlags program;
  std::string format = "text";

  absl::Status Run() const;
};

struct IrCommand {
  ProgramFlags program;
  std::string stage;
  std::string format = "text";
  std::string output;

  static std::vector<std::string> Stages();
  absl::Status Run() const;
};

struct OptCommand {
  ProgramFlags program;
  std::vector<std::string> passes;

  absl::Status Run() const;
};

struct RunCommand {
  ProgramFlags program;
  std::vector<std::string> inputs;
  std::string outputs;
  bool interpret = false;

  absl::Status Run() const;
};

}  // namespace xjitc
