// The commands, and their flags as plain data. `command_line.cc` says what each flag means, and
// each command has a file of its own name.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/driver.h"
#include "cli/tolerance.h"

namespace xjitc {

struct CompileCommand {
  ProgramFlags program;
  std::string folder;
  std::string emit = "objects";
  std::string depfile;

  absl::Status Run() const;
};

struct PackCommand {
  std::string manifest;
  std::string weights;
  std::string output;

  absl::Status Run() const;
};

// What the commands that run a program give it.
struct CallFlags {
  std::vector<std::string> inputs;
  std::vector<std::string> plugins;
  uint64_t seed = 0;
};

struct BenchCommand : CallFlags {
  ProgramFlags program;
  double seconds = 1;
  bool profile = false;
  bool json = false;

  absl::Status Run() const;
};

struct TuneCommand : CallFlags {
  ProgramFlags program;
  double seconds = 60;
  std::string output;

  absl::Status Run() const;
};

struct CacheCommand {
  std::string action;

  absl::Status Run() const;
};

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

struct RunCommand : CallFlags {
  ProgramFlags program;
  std::string outputs;
  bool interpret = false;
  bool lazy = false;

  std::string expect;
  bool compare_interpreter = false;
  bool compare_f64 = false;
  bool update = false;
  ToleranceFlags tolerance;
  bool json = false;
  std::string junit;

  // Whether a check runs on random arguments.
  bool draws_arguments() const { return inputs.empty() && expect.empty(); }
  absl::Status Run() const;
};

}  // namespace xjitc
