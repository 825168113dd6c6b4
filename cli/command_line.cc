// Every flag of every command, with its help. No other file includes CLI11, which is slow to
// compile.

#include "cli/command_line.h"

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "cli/console.h"

namespace xjitc {
namespace {

constexpr int kBadInput = 1;
constexpr int kBadUsage = 2;

// An option that takes one word each time that it is given, and so never swallows an input.
CLI::Option* AddRepeated(CLI::App& app, const std::string& name, std::vector<std::string>& values,
                         const std::string& help) {
  return app.add_option(name, values, help)->allow_extra_args(false);
}

void AddProgramFlags(CLI::App& app, ProgramFlags& flags) {
  app.add_option("input", flags.inputs, "HLO as text or protos; - is standard input")
      ->required()
      ->type_name("FILE");
  auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    app.add_option(name, value, help)->type_name(type)->group("Shared options");
  };
  ConfigFlags& config = flags.config;
  add("--config", config.config, "FILE", "Placement and targets, as JSON; flags beat it");
  add("--device", config.device, "cpu|gpu", "The kind of the devices");
  add("--visible-devices", config.visible_devices, "LIST", "The platform id of each device");
  add("--target", config.target, "TRIPLE", "The host's architecture and system");
  add("--cpu", config.cpu, "LIST", "The CPU to tune for; with several, start-up picks one");
  add("--gpu-arch", config.gpu_arch, "LIST", "GPU architectures, such as sm_80,sm_90");
  add("--threads", config.threads, "N", "The most threads that a run may use");
  add("--replicas", config.replicas, "N", "For modules that do not state theirs");
  add("--partitions", config.partitions, "N", "For modules that do not state theirs");
  add("--input-format", flags.input_format, "FORMAT", "Settles a file that reads as several");
  AddRepeated(app, "--custom-call", config.custom_calls, "A C function that the caller supplies")
      ->type_name("NAME")
      ->group("Shared options");
}

void AddCompilerFlags(CLI::App& app, ProgramFlags& flags) {
  AddProgramFlags(app, flags);
  auto add = [&](const char* name, bool& value, const char* help) {
    app.add_flag(name, value, help)->group("Shared options");
  };
  add("--time-passes", flags.time_passes, "Show where compile time goes");
  add("--verify-passes", flags.verify_passes, "Verify the module after each pass");
}

void Describe(CLI::App& app, CheckCommand& command) {
  app.description("Parse and verify HLO");
  app.footer("Example: xjitc check model.hlo");
  AddProgramFlags(app, command.program);
}

void Describe(CLI::App& app, PlanCommand& command) {
  app.description("Show modules, channels and devices");
  app.footer("Example: xjitc plan model.hlo --config devices.json");
  app.add_option("--format", command.format, "How to show it")
      ->check(CLI::IsMember({"text", "json", "dot"}));
  app.add_flag_callback("--json", [&] { command.format = "json"; }, "The same as --format json");
  AddProgramFlags(app, command.program);
}

void Describe(CLI::App& app, IrCommand& command) {
  app.description("Print the program at a stage of compiling");
  app.footer("Example: xjitc ir model.hlo --stage optimized");
  app.add_option("--stage", command.stage, "The stage")
      ->required()
      ->check(CLI::IsMember(IrCommand::Stages()));
  app.add_option("--format", command.format, "For the stages that are HLO")
      ->check(CLI::IsMember({"text", "proto", "dot"}));
  app.add_option("-o,--output", command.output, "In place of standard output")->type_name("FILE");
  AddCompilerFlags(app, command.program);
}

void Describe(CLI::App& app, OptCommand& command) {
  app.description("Run named passes and print the result");
  app.footer("Example: xjitc opt model.hlo --passes inline-calls,simplify");
  AddRepeated(app, "--passes", command.passes, "The passes, in order")
      ->required()
      ->delimiter(',')
      ->type_name("LIST");
  AddCompilerFlags(app, command.program);
}

void Describe(CLI::App& app, RunCommand& command) {
  app.description("Compile a program and run it on arrays from files");
  app.footer("Example: xjitc run model.hlo --inputs in.npz --expect golden.npz");
  AddRepeated(app, "--inputs", command.inputs, "The arguments: one file of all, or one each")
      ->type_name("FILE");
  app.add_option("--outputs", command.outputs, "Where to write the results")->type_name("FILE");
  app.add_flag("--interpret", command.interpret, "Use the reference interpreter");
  AddCompilerFlags(app, command.program);
}

template <typename Command>
void AddCommand(CLI::App& app, const std::string& name, absl::Status& outcome) {
  auto command = std::make_shared<Command>();
  CLI::App& subcommand = *app.add_subcommand(name);
  Describe(subcommand, *command);
  subcommand.callback([command, &outcome] { outcome = command->Run(); });
}

}  // namespace

int RunCommandLine(int argc, const char* const* argv) {
  CLI::App app("An ahead-of-time compiler for XLA's HLO", "xjitc");
  app.set_version_flag("--version", "xjitc " XJITC_VERSION);
  app.require_subcommand(1);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return Error("%s", error.what()).Hint("--help lists the commands and their flags").text() +
           "\n";
  });
  absl::Status outcome;
  AddCommand<RunCommand>(app, "run", outcome);
  AddCommand<CheckCommand>(app, "check", outcome);
  AddCommand<PlanCommand>(app, "plan", outcome);
  AddCommand<IrCommand>(app, "ir", outcome);
  AddCommand<OptCommand>(app, "opt", outcome);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  if (outcome.ok()) return 0;
  Report(outcome.message());
  return IsUsageError(outcome) ? kBadUsage : kBadInput;
}

}  // namespace xjitc
