// `xjitc ir`: prints the program as it stands after a stage of the compiler.

#include "cli/commands.h"
#include "cli/console.h"
#include "codegen/llvm/compile.h"
#include "frontend/output_files.h"
#include "frontend/proto_writer.h"
#include "ir/dot_graph.h"
#include "ir/printer.h"
#include "ir/signature.h"

namespace xjitc {
namespace {

using Text = absl::StatusOr<std::string>;

Text WriteHlo(const ModuleGroup& group, const std::string& format) {
  if (format == "proto") return ToProto(group);
  return format == "dot" ? ToDot(group) : ToText(group);
}

// Passes rename instructions, but what is compiled again must have the same header.
Text WritePlaced(PlacedGroup placed, const std::string& format) {
  KeepNames({placed.plan.arguments, placed.plan.results}, placed.group);
  return WriteHlo(placed.group, format);
}

Text Parsed(Driver& driver, const std::string& format) {
  ASSIGN_OR_RETURN(ModuleGroup group, driver.Read());
  return WriteHlo(group, format);
}

Text Partitioned(Driver& driver, const std::string& format) {
  ASSIGN_OR_RETURN(PlacedGroup placed, driver.Place());
  return WritePlaced(std::move(placed), format);
}

Text Optimized(Driver& driver, const std::string& format) {
  ASSIGN_OR_RETURN(PlacedGroup placed, driver.Place());
  ASSIGN_OR_RETURN(std::vector<CpuTarget> cpus, driver.Cpus());
  RETURN_IF_ERROR(driver.Optimize(placed, cpus[0]));
  return WritePlaced(std::move(placed), format);
}

Text DeviceAssignment(Driver& driver, const std::string& format) {
  if (format == "dot") return Error("`xjitc plan --format dot` draws the devices");
  ASSIGN_OR_RETURN(PlacedGroup placed, driver.Place());
  std::vector<Dims> table = placed.plan.DeviceAssignment();
  if (format == "proto") return DeviceAssignmentToProto(table);
  std::string text;
  for (size_t replica = 0; replica < table.size(); ++replica) {
    absl::StrAppendFormat(&text, "replica %d: %s\n", replica, absl::StrJoin(table[replica], " "));
  }
  return text;
}

// A stage that `kShow` takes from each emitted module.
template <std::string (*kShow)(EmittedModule&)>
Text Emitted(Driver& driver, const std::string& format) {
  if (format != "text") return Error("this stage is not HLO, so its only format is text");
  ASSIGN_OR_RETURN(PlacedGroup placed, driver.Place());
  ASSIGN_OR_RETURN(std::vector<CpuTarget> cpus, driver.Cpus());
  ASSIGN_OR_RETURN(std::vector<EmittedModule> modules, driver.Emit(std::move(placed), cpus[0]));
  std::string text;
  for (EmittedModule& module : modules) text += kShow(module);
  return text;
}

std::string Buffers(EmittedModule& module) { return module.buffers; }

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
  ASSIGN_OR_RETURN(std::string text, Emitted<PtxOf>(driver, format));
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
    {"buffers", Emitted<Buffers>},
    {"llvm", Emitted<LlvmIr>},
    {"asm", Emitted<Code<CodeFormat::kAssembly>>},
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
