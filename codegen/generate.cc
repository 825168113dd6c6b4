#include "codegen/generate.h"

#include "codegen/artifact/make_artifact.h"
#include "codegen/emit_module.h"
#include "codegen/llvm/compile.h"

namespace xjitc {

absl::StatusOr<Artifact> GenerateCode(const Program& program,
                                      absl::FunctionRef<void(absl::string_view)> finished) {
  CompiledProgram compiled{program.name, program.has_named_entries(), program.weights};
  std::vector<LlvmUnit> units;  // Of all entries, modules and versions, which compile side by side.
  std::map<std::pair<size_t, size_t>, EmittedFunctions> functions;
  for (const Entry& entry : program.entries) {
    compiled.entries.push_back({.name = entry.name,
                                .plan = entry.plan,
                                .custom_calls = program.custom_calls,
                                .is_profiled = program.is_profiled});
    std::vector<CompiledVersion>& versions = compiled.entries.back().versions;
    for (size_t v = 0; v < entry.versions.size(); ++v) {
      versions.push_back({.cpu = entry.versions[v].cpu});
      for (size_t m = 0; m < entry.plan.modules.size(); ++m) {
        ASSIGN_OR_RETURN(EmittedModule emitted,
                         EmitModule(program, entry, v, m, functions[{v, m}]));
        std::ranges::move(emitted.units, std::back_inserter(units));
        versions.back().modules.push_back({.emitted = std::move(emitted)});
        finished("emit");
      }
    }
  }

  std::vector<std::string> objects = CompileUnits(units, CodeFormat::kObject);
  units.clear();
  finished("llvm");
  auto next = std::make_move_iterator(objects.begin());
  for (CompiledEntry& entry : compiled.entries) {
    for (CompiledVersion& version : entry.versions) {
      for (CompiledModule& module : version.modules) {
        module.unit_objects.assign(next, next + std::ssize(module.emitted.units));
        next += std::ssize(module.emitted.units);
      }
    }
  }
  absl::StatusOr<Artifact> artifact = MakeArtifact(std::move(compiled));
  finished("objects");
  return artifact;
}

}  // namespace xjitc
