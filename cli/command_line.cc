// Every flag of every command, with its help. No other file includes CLI11, which is slow to
// compile.

#include "cli/command_line.h"

#include <CLI/CLI.hpp>

#include "absl/strings/strip.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/verdict.h"
#include "compiler/write_artifact.h"
#include "frontend/read_group.h"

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
  app.add_option("input", flags.inputs, "HLO, StableHLO or a jax.export file; - is standard input")
      ->type_name("FILE");
  AddRepeated(app, "--entry", flags.entries,
              "One of several programs that share their weights, in place of the input")
      ->type_name("NAME=FILE")
      ->group("Shared options");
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
  app.add_flag("--fast-convolutions", config.fast_convolutions,
               "Let a 3x3 convolution's rounding depend on pixels outside its window")
      ->group("Shared options");
  app.add_flag("--tf32", config.tf32, "Let a GPU round the factors of large f32 products to TF32")
      ->group("Shared options");
  add("--input-format", flags.input_format, "FORMAT", "Settles a file that reads as several");
  app.get_option("--input-format")->check(CLI::IsMember(InputFormats()));
  add("--bind", flags.bind, "FILE", "Arrays that replace the arguments of their names");
  add("--weights", flags.weights, "FILE",
      "Arrays that the arguments of their names are read from at run time");
  if (app.get_name() != "compile" && app.get_name() != "check")
    add("--call", flags.call, "NAME", "Which of the entries");
  AddRepeated(app, "--dim", flags.sizes, "The value of a symbolic size, or its range")
      ->type_name("NAME=N|LOW..HIGH")
      ->group("Shared options");
  AddRepeated(app, "--device-call", config.device_calls,
              "A handler for XLA's FFI that works on the GPU")
      ->type_name("NAME")
      ->group("Shared options");
  AddRepeated(app, "--custom-call", config.custom_calls, "A C function that the caller supplies")
      ->type_name("NAME")
      ->group("Shared options");
}

void AddCompilerFlags(CLI::App& app, ProgramFlags& flags) {
  AddProgramFlags(app, flags);
  if (app.get_name() != "tune") {
    app.add_option("--tuning", flags.tuning, "Choices for kernels, from `xjitc tune`")
        ->type_name("FILE")
        ->group("Shared options");
  }
  auto add = [&](const char* name, bool& value, const char* help) {
    app.add_flag(name, value, help)->group("Shared options");
  };
  add("--time-passes", flags.time_passes, "Show where compile time goes");
  add("--verify-passes", flags.verify_passes, "Verify the module after each pass");
  add("--no-cache", flags.no_cache, "Neither read nor write the cache");
}

void AddCallFlags(CLI::App& app, CallFlags& flags) {
  auto& [inputs, plugins, seed] = flags;
  AddRepeated(app, "--inputs", inputs, "The arguments: one file of all, or a file for each")
      ->type_name("FILE");
  AddRepeated(app, "--plugin", plugins, "A shared library of custom calls and callbacks")
      ->type_name("FILE");
  app.add_option("--seed", seed, "Of the program's `rng` ops")->type_name("N");
}

void Describe(CLI::App& app, CompileCommand& command) {
  app.description("Write objects or a library, a header and a manifest");
  app.footer(
      "Example: xjitc compile model.hlo -o out\n"
      "         cc main.c out/*.o out/libxjitc_rt.a -Iout -lm -lpthread -ldl");
  app.add_option("-o,--output", command.folder, "The folder")->required()->type_name("DIR");
  app.add_option("--name", command.program.name, "A C identifier; by default the input's stem")
      ->type_name("NAME");
  app.add_option("--emit", command.emit, "What to write")->check(CLI::IsMember(EmitKinds()));
  app.add_option("--depfile", command.depfile, "Lists the files read, for Make or Ninja")
      ->type_name("FILE");
  AddCompilerFlags(app, command.program);
}

void Describe(CLI::App& app, PackCommand& command) {
  app.description("Write a compiled program's weight file from other values");
  app.footer("Example: xjitc pack out/chat.json --weights tuned.safetensors");
  app.add_option("manifest", command.manifest, "The program's NAME.json")
      ->required()
      ->type_name("FILE");
  app.add_option("--weights", command.weights, "Safetensors, their index, or .npz")
      ->required()
      ->type_name("FILE");
  app.add_option("-o,--output", command.output, "In place of NAME.weights beside the manifest")
      ->type_name("FILE");
}

void Describe(CLI::App& app, BenchCommand& command) {
  app.description("Time a program, on random arguments unless given some");
  app.footer("Example: xjitc bench model.hlo --profile");
  AddCallFlags(app, command);
  app.add_option("--seconds", command.seconds, "How long to measure")->check(CLI::Range(0.0, 1e6));
  app.add_flag("--profile", command.profile, "Also time each module and kernel");
  app.add_flag("--json", command.json, "Print JSON");
  AddCompilerFlags(app, command.program);
}

void Describe(CLI::App& app, TuneCommand& command) {
  app.description("Time other schedules of the slowest kernels, and write down the best");
  app.footer(
      "Example: xjitc tune model.hlo -o model.tuning\n"
      "         xjitc compile model.hlo --tuning model.tuning -o out");
  app.add_option("-o,--output", command.output, "The tuning file")->required()->type_name("FILE");
  AddCallFlags(app, command);
  app.add_option("--seconds", command.seconds, "About how long to take")
      ->check(CLI::Range(0.0, 1e6));
  AddCompilerFlags(app, command.program);
}

void Describe(CLI::App& app, CacheCommand& command) {
  app.description("Show or empty the cache of compiled programs");
  app.footer("Example: xjitc cache info");
  app.add_option("action", command.action)->required()->check(CLI::IsMember({"info", "clear"}));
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
  AddCallFlags(app, command);
  app.add_option("--outputs", command.outputs, "Where to write the results")->type_name("FILE");
  auto* interpret = app.add_flag("--interpret", command.interpret, "Use the reference interpreter");
  auto* lazy = app.add_flag("--lazy", command.lazy, "Interpret it if it is small and not cached");

  auto checking = [](CLI::Option* option) { return option->group("Checking"); };
  auto* expect = checking(app.add_option("--expect", command.expect, "The golden results"));
  expect->type_name("FILE");
  auto* update =
      checking(app.add_flag("--update", command.update, "Rewrite the golden file"))->needs(expect);
  checking(app.add_flag("--compare-interpreter", command.compare_interpreter,
                        "Check against the interpreter, on random arguments unless given some"))
      ->excludes(expect, interpret, lazy);
  checking(
      app.add_flag("--compare-f64", command.compare_f64,
                   "Say how far each side is from the program in f64; alone, check against it"))
      ->excludes(update);
  auto add_tolerance = [&](const char* name, std::optional<double>& value, const char* help) {
    checking(app.add_option(name, value, help))->check(CLI::NonNegativeNumber.description(""));
  };
  add_tolerance("--rtol", command.tolerance.relative, "The error allowed, as a share of the value");
  add_tolerance("--atol", command.tolerance.absolute, "The error allowed on top of that");
  add_tolerance("--ulp", command.tolerance.ulp, "Or the error allowed, in units in the last place");
  checking(app.add_flag("--json", command.json, "Print the verdict as JSON"));
  checking(app.add_option("--junit", command.junit, "Write it as JUnit XML"))->type_name("FILE");
  AddCompilerFlags(app, command.program);
}

// An empty path is most often a shell variable that was never set.
void RefuseEmptyPaths(CLI::App& app) {
  for (CLI::Option* option : app.get_options()) {
    if (option->get_type_name() != "FILE" && option->get_type_name() != "DIR") continue;
    option->check([](const std::string& path) { return path.empty() ? "the path is empty" : ""; });
  }
}

// Not even a mistake in the flags may leave the report of an earlier pass. Parsing can stop before
// it reaches `--junit`, so this looks for itself.
void WithdrawReports(std::span<const char* const> words, absl::string_view reason) {
  for (size_t i = 1; i < words.size(); ++i) {
    absl::string_view word = words[i];
    if (absl::ConsumePrefix(&word, "--junit=") || absl::string_view(words[i - 1]) == "--junit") {
      WithdrawJunit(std::string(word), "xjitc", reason);
    }
  }
}

template <typename Command>
void AddCommand(CLI::App& app, const std::string& name, absl::Status& outcome) {
  auto command = std::make_shared<Command>();
  CLI::App& subcommand = *app.add_subcommand(name);
  Describe(subcommand, *command);
  RefuseEmptyPaths(subcommand);
  subcommand.callback([command, &outcome] { outcome = command->Run(); });
}

}  // namespace

int RunCommandLine(int argc, const char* const* argv) {
  CLI::App app("An ahead-of-time compiler for XLA's HLO", "xjitc");
  app.footer("`xjitc COMMAND --help` lists a command's flags, with an example.");
  app.set_version_flag("--version", "xjitc " XJITC_VERSION);
  app.require_subcommand(0, 1);  // Requiring one would hide a misspelt one.
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return Error("%s", error.what()).Hint("--help lists the commands and their flags").text() +
           "\n";
  });
  absl::Status outcome;
  AddCommand<CompileCommand>(app, "compile", outcome);
  AddCommand<PackCommand>(app, "pack", outcome);
  AddCommand<RunCommand>(app, "run", outcome);
  AddCommand<BenchCommand>(app, "bench", outcome);
  AddCommand<TuneCommand>(app, "tune", outcome);
  AddCommand<CheckCommand>(app, "check", outcome);
  AddCommand<PlanCommand>(app, "plan", outcome);
  AddCommand<IrCommand>(app, "ir", outcome);
  AddCommand<OptCommand>(app, "opt", outcome);
  AddCommand<CacheCommand>(app, "cache", outcome);
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
  } catch (const CLI::ParseError& error) {
    if (app.exit(error) == 0) return 0;
    WithdrawReports({argv, argv + argc}, error.what());
    return kBadUsage;
  } catch (const std::bad_alloc&) {
    outcome = Error("out of memory");
  }
  if (outcome.ok()) return 0;
  Report(outcome.message());
  return IsUsageError(outcome) ? kBadUsage : kBadInput;
}

}  // namespace xjitc
