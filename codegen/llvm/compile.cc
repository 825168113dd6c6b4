#include "codegen/llvm/compile.h"

#include "codegen/llvm/avx_masked_loads.h"
#include "codegen/llvm/backends.h"
#include "codegen/llvm/blended_stores.h"
#include "codegen/llvm/brain_float_loads.h"
#include "codegen/llvm/forwarded_lanes.h"
#include "codegen/llvm/narrow_masked_stores.h"
#include "codegen/llvm/optimize.h"
#include "codegen/llvm/scalar_gathers.h"
#include "codegen/llvm/wide_masks.h"
#include "codegen/llvm/wrapping_abs.h"
#include "ir/support/error.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/ThreadPool.h"
#include "llvm/Target/TargetMachine.h"

namespace xjitc {
namespace {

std::string Features(const Target& target) {
  // LLVM picks the oldest PTX that has the chip, which for sm_75 has no tensor cores yet.
  if (target.is_gpu()) return target.gpu.is_turing() ? "+ptx70" : "";
  return target.cpu.features;
}

std::unique_ptr<llvm::TargetMachine> CreateMachine(const Target& target) {
  llvm::Triple triple = DeviceTriple(target);
  llvm::TargetOptions options;
  options.FunctionSections = true;
  options.DataSections = true;
  options.UseInitArray = true;
  std::string processor =
      target.is_gpu() ? target.gpu.ChipName(target.gpu.architectures.front()) : target.cpu.cpu;
  // The higher level would schedule again after allocating registers, which takes a twentieth of
  // the time and gains nothing on a CPU that runs out of order.
  auto level = triple.isX86() ? llvm::CodeGenOptLevel::Less : llvm::CodeGenOptLevel::Default;
  return std::unique_ptr<llvm::TargetMachine>(
      LlvmBackend(triple).createTargetMachine(triple, processor, Features(target), options,
                                              llvm::Reloc::PIC_, llvm::CodeModel::Small, level));
}

void Verify(const llvm::Module& module) {
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (llvm::verifyModule(module, &stream)) Bug("invalid LLVM IR: %s", problems);
}

// LLVM's tuning for Intel's CPUs would otherwise copy memory in halves of a register.
void PreferWholeRegisters(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) function.addFnAttr("prefer-vector-width", "512");
  }
}

void PrepareForCpu(llvm::Module& module, const CpuTarget& target) {
  if (target.is_avx512()) return HideMasksOfNarrowStores(module);
  if (target.has_masked_memory) KeepBlendedStores(module);
  if (target.architecture == Architecture::kX86) SplitWideMasks(module, target.vector_bytes);
  if (target.Has("avx2")) ShuffleBrainFloatLoads(module);
  if (target.has_masked_memory) PinAvxMaskedLoads(module);
}

}  // namespace

std::string CompileUnit(LlvmUnit& unit, CodeFormat format) {
  llvm::Module& module = *unit.module;
  Verify(module);
  if (!unit.target.is_gpu() && unit.target.cpu.is_avx512()) PreferWholeRegisters(module);
  std::unique_ptr<llvm::TargetMachine> machine = CreateMachine(unit.target);
  Optimize(module, *machine);
  ForwardLanes(module);
  if (machine->getTargetTriple().isX86()) ScalarizeGathers(module, *machine);
  unit.target.is_gpu() ? AvoidIntegerAbs(module) : PrepareForCpu(module, unit.target.cpu);

  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  if (format == CodeFormat::kLlvmIr) {
    module.print(stream, nullptr);
  } else {
    auto file_type = format == CodeFormat::kObject ? llvm::CodeGenFileType::ObjectFile
                                                   : llvm::CodeGenFileType::AssemblyFile;
    llvm::legacy::PassManager passes;
    bool failed = machine->addPassesToEmitFile(passes, stream, nullptr, file_type);
    CHECK(!failed);
    passes.run(module);
  }
  return std::string(code);
}

std::vector<std::string> CompileUnits(std::span<LlvmUnit> units, CodeFormat format) {
  if (units.size() == 1) return {CompileUnit(units[0], format)};
  // The largest go first, so that the threads finish together.
  std::vector<std::pair<int64_t, size_t>> order;
  for (size_t i = 0; i < units.size(); ++i) order.emplace_back(-units[i].InstructionCount(), i);
  std::ranges::sort(order);

  std::vector<std::string> code(units.size());
  llvm::DefaultThreadPool pool;
  for (const auto& entry : order) {
    pool.async([&, i = entry.second] { code[i] = CompileUnit(units[i], format); });
  }
  pool.wait();
  return code;
}

}  // namespace xjitc
