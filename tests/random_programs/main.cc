// Compares compiled code with the interpreter, on random programs or on files. See README.md.

#include <filesystem>
#include <fstream>
#include <iostream>

#include "CLI/CLI.hpp"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "frontend/arrays.h"
#include "frontend/match_arrays.h"
#include "frontend/read_group.h"
#include "ir/hlo/printer.h"
#include "ir/hlo/signature.h"
#include "ir/reference/interpreter.h"
#include "tests/random_programs/generate.h"
#include "tests/random_programs/judge.h"
#include "tests/random_programs/plant.h"
#include "tests/random_programs/random.h"
#include "tests/random_programs/shrink.h"
#include "tests/random_programs/trial.h"

namespace xjitc::random_programs {
namespace {

struct Flags {
  uint64_t seed = 0;
  uint64_t count = 100;
  std::vector<std::string> targets = {"native"};
  std::vector<std::string> files;
  std::string shrink_to;
  std::string export_to;
  std::string judge_from;
  bool plant = false;
  GeneratorOptions generator;
};

bool IsRefusal(const Failure& failure) {
  return failure.kind == Failure::Kind::kError &&
         absl::StrContains(failure.message, "remove the `backend_config`");
}

// Whether the program passes.
bool Check(const Flags& flags, const Module& module, const std::string& target, uint64_t seed) {
  std::optional<Failure> failure = Try(module, target, seed);
  if (!failure) return true;
  if (flags.generator.kernels && IsRefusal(*failure)) return true;
  auto report = [&] {
    return absl::StrFormat("--seed %d --target %s: %s", seed, target,
                           absl::StripAsciiWhitespace(failure->message));
  };
  std::cout << "FAIL " << module.name << " " << report() << std::endl;
  bool is_slow =
      failure->kind == Failure::Kind::kHang || failure->kind == Failure::Kind::kReferenceFails;
  if (flags.shrink_to.empty()) return false;
  Module small = is_slow ? module : Shrink(module, [&](const Module& candidate) {
    std::optional<Failure> again = Try(candidate, target, seed);
    if (!again || again->kind != failure->kind) return false;
    failure = again;
    return true;
  });
  std::ofstream(absl::StrCat(flags.shrink_to, "/", module.name, ".hlo"))
      << "/* " << report() << " */\n"
      << ToText(small);
  return false;
}

// Writes a program and its arguments for another implementation of HLO to run.
absl::Status Export(const Module& module, uint64_t seed, const std::string& folder) {
  std::string stem = absl::StrCat(folder, "/", module.name);
  std::ofstream(stem + ".hlo") << ToText(module);
  return WriteArrays(stem + ".in.npz", RandomArguments(module, seed));
}

// Judges the results that it wrote, if it wrote any.
absl::Status JudgeResults(const Module& module, uint64_t seed, const std::string& folder) {
  std::string path = absl::StrCat(folder, "/", module.name, ".out.npz");
  if (!std::filesystem::exists(path)) return absl::OkStatus();
  ASSIGN_OR_RETURN(std::vector<Literal> got,
                   ReadResults(path, SignatureOf({.modules = {module}}).results));
  std::vector<Literal> arguments = RandomArguments(module, seed);
  ASSIGN_OR_RETURN(std::vector<Literal> want, Interpret(module, arguments));
  if (auto wrong = FindWrongElement(module, arguments, want, got))
    return absl::DataLossError(*wrong);
  return absl::OkStatus();
}

bool Succeeds(const std::string& name, const absl::Status& status) {
  if (!status.ok()) std::cout << "FAIL " << name << ": " << status.message() << std::endl;
  return status.ok();
}

bool CheckGenerated(const Flags& flags, uint64_t seed) {
  Module module = GenerateProgram(seed, flags.generator);
  if (!flags.export_to.empty()) return Succeeds(module.name, Export(module, seed, flags.export_to));
  if (!flags.judge_from.empty()) {
    return Succeeds(module.name, JudgeResults(module, seed, flags.judge_from));
  }
  return Check(flags, module, flags.targets[seed % flags.targets.size()], seed);
}

bool CheckFile(const Flags& flags, const std::string& path) {
  absl::StatusOr<Source> source = ReadSource(path);
  if (!Succeeds(path, source.status())) return false;
  absl::StatusOr<ModuleGroup> group = ParseGroup({*source});
  if (!Succeeds(path, group.status())) return false;
  Module& module = group->modules[0];
  module.name = std::filesystem::path(path).stem();
  return std::ranges::all_of(flags.targets, [&](const std::string& target) {
    return Check(flags, module, target, flags.seed);
  });
}

int Main(int argc, char** argv) {
  Flags flags;
  CLI::App app("Compares compiled code with the interpreter.");
  app.add_option("files", flags.files, "Programs to check on each target, in place of random ones");
  app.add_option("--seed", flags.seed, "Of the first program, and of its arguments");
  app.add_option("--count", flags.count, "How many programs to make");
  app.add_option("--target", flags.targets,
                 "CPU names, `native` or `gpu`; programs take them in turn")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--elements", flags.generator.elements, "A bound on the size of arrays");
  app.add_flag("!--no-places", flags.generator.places, "Keep all ops on one device");
  app.add_flag("!--no-rare-types", flags.generator.rare_types, "Leave out complex and tiny types");
  app.add_flag("--kernels", flags.generator.kernels, "Write kernels, which may also be refused");
  app.add_flag("--plant", flags.plant, "Only measure how many planted errors the judge catches");
  app.add_option("--shrink-to", flags.shrink_to, "A folder for failures, each made small")
      ->check(CLI::ExistingDirectory);
  app.add_option("--export-to", flags.export_to, "Only write NAME.hlo and NAME.in.npz to a folder")
      ->check(CLI::ExistingDirectory);
  app.add_option("--judge-from", flags.judge_from, "Only judge each NAME.out.npz in a folder")
      ->check(CLI::ExistingDirectory);
  CLI11_PARSE(app, argc, argv);
  if (flags.plant) return JudgeIsStrong(flags.seed, flags.count, flags.generator) ? 0 : 1;

  uint64_t total = flags.files.empty() ? flags.count : flags.files.size(), passed = 0;
  for (uint64_t i = 0; i < total; ++i) {
    passed += flags.files.empty() ? CheckGenerated(flags, flags.seed + i)
                                  : CheckFile(flags, flags.files[i]);
  }
  std::cout << passed << " of " << total << " programs pass" << std::endl;
  return passed == total ? 0 : 1;
}

}  // namespace
}  // namespace xjitc::random_programs

int main(int argc, char** argv) { return xjitc::random_programs::Main(argc, argv); }
