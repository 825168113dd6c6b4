#include "codegen/host/emit_module.h"

#include "codegen/cpu/cpu_device.h"
#include "codegen/gpu/gpu_device.h"
#include "passes/memory/assign_buffers.h"

namespace xjitc {

absl::StatusOr<EmittedModule> EmitModule(const Module& module, const EmitOptions& options) {
  bool is_gpu = options.target.is_gpu();
  ASSIGN_OR_RETURN(BufferPlan plan,
                   AssignBuffers(module, {.has_stack = !is_gpu, .may_swap = !is_gpu}));
  EmittedModule emitted{.entry_symbol = options.symbol_prefix + "run"};
  emitted.buffers = plan.ToString();
  Target host = options.target;
  host.device = DeviceKind::kCpu;
  LlvmUnit unit(emitted.entry_symbol, host);
  {
    Signature signature{.parameters = {{}, {}, {}}, .result = kS32};
    Emitter emitter(unit.AddFunction(emitted.entry_symbol, signature, Linkage::kHidden), host);
    DeviceSetup setup{module, plan, options, emitted, unit, emitter};
    RETURN_IF_ERROR((is_gpu ? MakeGpuDevice(setup) : MakeCpuDevice(setup))->EmitFunction());
  }
  emitted.units.push_back(std::move(unit));
  return emitted;
}

}  // namespace xjitc
