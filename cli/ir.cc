// `xjitc ir`: prints the program as it stands after a stage of the compiler.

#include "cli/commands.h"
#include "cli/console.h"
#include "codegen/emit_module.h"
#include "codegen/llvm/compile.h"
#include "frontend/output_files.h"
#include "frontend/proto_writer.h"
#include "ir/hlo/dot_graph.h"
#include "ir/hlo/printer.h"
#include "ir/hlo/signature.h"

namespace xjitc {
namespace {

using Text = absl::StatusOr<std::string>;

Text WriteHlo(const ModuleGroup& group, const std::string& format) {
  if (format == "proto") return ToProto(group);
  return format == "dot" ? ToDot(group) : ToText(group);
}

// Passes rename instructions, but what is compiled again must have the same header.
Text WritePlaced(PlacedGroup placed, const std::string& format) {
  GroupSignature signature = {.results = placed.plan.results};
  std::vector<PlannedArray> arguments = placed.plan.AllArguments();
  for (const PlannedModule& module : placed.plan.modules) {
    for (const Binding& binding : module.arguments)
      signature.arguments.push_back(arguments[binding.array]);
  }
  KeepNames(signature, placed.group);
  return WriteHlo(placed.group, format);
}

Text Parsed(Driver& driver, const std::string& format) {
  ASSIGN_OR_RETURN(ModuleGroup group, driver.ReadChosen());
  return WriteHlo(group, format);
}

Text Partitioned(Driver& driver, const std::string& format) {
  ASSIGN_OR_RETURN(PlacedGroup placed, driver.PlaceChosen());
  return WritePlaced(std::move(placed), format);
}

Text Optimized(Driver& driver, const std::string& format) {
  ASSIGN_OR_RETURN(PlacedGroup placed, driver.PlaceChosen());
  RETURN_IF_ERROR(OptimizeModules(placed, driver.options()));
  return WritePlaced(std::move(placed), format);
}

Text DeviceAssignment(Driver& driver, const std::string& format) {
  if (format == "dot") return Error("`xjitc plan --format dot` draws the devices");
  ASSIGN_OR_RETURN(PlacedGroup placed, driver.PlaceChosen());
  std::vector<Dims> table = placed.plan.DeviceAssignment();
  if (format == "proto") return DeviceAssignmentToProto(table);
  std::string text;
  for (size_t replica = 0; replica < table.size(); ++replica) {
    absl::StrAppendFormat(&text, "replica %d: %s\n", replica, absl::StrJoin(table[replica], " "));
  }
  return text;
}

// A stage that `kShow` takes from each module of the program, as made for the most capable CPU.
template <Text (*kShow)(const Program&, size_t module)>
Text EachModule(Driver& driver, const std::string& format) {
  if (format != "text") return Error("this stage is not HLO, so its only format is text");
  ASSIGN_OR_RETURN(size_t chosen, driver.Chosen());
  ASSIGN_OR_RETURN(std::vector<PlacedGroup> entries, driver.Place());
  ASSIGN_OR_RETURN(Program program, BuildProgram(std::move(entries), driver.options()));
  std::swap(program.entries[0], program.entries[chosen]);
  std::string text;
  for (size_t i = 0; i < program.entries[0].plan.modules.size(); ++i) {
    ASSIGN_OR_RETURN(std::string shown, kShow(program, i));
    text += shown;
  }
  return text;
}

Text Kernels(const Program& program, size_t module) {
  return KernelsToText(program.entries[0].versions[0].modules[module]);
}

Text Buffers(const Program& program, size_t module) {
  return program.entries[0].versions[0].modules[module].plan.ToString();
}

template <std::string (*kShow)(EmittedModule&)>
Text Emitted(const Program& program, size_t module) {
  EmittedFunctions functions;
  ASSIGN_OR_RETURN(EmittedModule emitted,
                   EmitModule(program, program.entries[0], 0, module, functions));
  return kShow(emitted);
}

template <CodeFormat kFormat>
std::string Code(EmittedModule& module) {
  return absl::StrJoin(CompileUnits(module.units, kFormat), "\n");
}

std::string LlvmIr(EmittedModule& module) {
  std::ranges::move(module.gpu_units, std::back_inserter(module.units));
  return Code<CodeFormat::kLlvmIr>(module);
}

std::string PtxOf(EmittedModule& module) { return module.ptx; }

Text Ptx(Driver& driver, const std::string& format) {
  ASSIGN_OR_RETURN(std::string text, EachModule<Emitted<PtxOf>>(driver, format));
  if (text.empty()) return Error("no kernel runs on a GPU").Hint("--device gpu compiles for one");
  return text;
}

struct Stage {
  const char* name;
  Text (*write)(Driver& driver, const std::string& format);
};

constexpr Stage kStages[] = {
    {"parsed", Parsed},
    {"partitioned", Partitioned},
    {"device-assignment", DeviceAssignment},
    {"optimized", Optimized},
    {"kernels", EachModule<Kernels>},
    {"buffers", EachModule<Buffers>},
    {"llvm", EachModule<Emitted<LlvmIr>>},
    {"asm", EachModule<Emitted<Code<CodeFormat::kAssembly>>>},
    {"ptx", Ptx},
};

}  // namespace

std::vector<std::string> IrCommand::Stages() {
  std::vector<std::string> names;
  for (const Stage& stage : kStages) names.emplace_back(stage.name);
  return names;
}

absl::Status IrCommand::Run() const {
  RETURN_IF_ERROR(CheckOutputs({output}, program.FilesRead()));
  Driver driver(program);
  const Stage& chosen = *std::ranges::find(kStages, stage, &Stage::name);
  ASSIGN_OR_RETURN(std::string text, chosen.write(driver, format));
  return output.empty() ? Print(text) : WriteFile(output, text);
}

}  // namespace xjitc
