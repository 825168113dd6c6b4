#include "codegen/emit_module.h"

#include "codegen/cpu/cpu_device.h"
#include "codegen/gpu/gpu_device.h"

namespace xjitc {

absl::StatusOr<EmittedModule> EmitModule(const Program& program, const Entry& entry,
                                         size_t version_number, size_t module_number,
                                         EmittedFunctions& functions) {
  const PlacedModule& module = entry.versions[version_number].modules[module_number];
  std::string prefix = absl::StrFormat("xjitc_m%d_v%d_", module_number, version_number);
  if (program.has_named_entries())
    absl::StrAppend(&prefix, "e", &entry - program.entries.data(), "_");
  EmittedModule emitted{.entry_symbol = prefix + "run"};
  Target host = module.target;
  host.device = DeviceKind::kCpu;
  LlvmUnit unit(emitted.entry_symbol, host);
  {
    Signature signature{.parameters = {{}, {}, {}}, .result = kS32};
    Emitter emitter(unit.AddFunction(emitted.entry_symbol, signature, Linkage::kHidden), host);
    DeviceSetup setup{program, module, module.plan, prefix, emitted, functions, unit, emitter};
    std::unique_ptr<Device> device =
        module.target.is_gpu() ? MakeGpuDevice(setup) : MakeCpuDevice(setup);
    RETURN_IF_ERROR(device->EmitFunction());
  }
  emitted.units.push_back(std::move(unit));
  return emitted;
}

}  // namespace xjitc
