#include "codegen/llvm/keep_interleaving.h"

#include <algorithm>

#include "ir/support/error.h"
#include "llvm/CodeGen/MachineScheduler.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Target/TargetMachine.h"

namespace xjitc {
namespace {

constexpr int kMinHornerSteps = 2;
constexpr char kSchedulerName[] = "keep-interleaving";

bool HasInterleavedPolynomial(const llvm::BasicBlock& block, uint64_t register_bits) {
  auto is_horner_step = [&](const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    return call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::fma &&
           llvm::isa<llvm::Constant>(call->getArgOperand(2)) &&
           !llvm::isa<llvm::ConstantAggregateZero>(call->getArgOperand(2)) &&
           call->getType()->getPrimitiveSizeInBits() > register_bits;
  };
  return std::ranges::count_if(block, is_horner_step) >= kMinHornerSteps;
}

struct KeepOrder : llvm::ScheduleDAGMutation {
  void apply(llvm::ScheduleDAGInstrs* region) override {
    const llvm::BasicBlock* block = region->begin()->getParent()->getBasicBlock();
    int register_bits = region->MF.getSubtarget().checkFeatures("+avx512f") ? 512 : 256;
    if (block == nullptr || !HasInterleavedPolynomial(*block, register_bits)) return;
    std::vector<llvm::SUnit>& units = region->SUnits;
    for (size_t i = 1; i < units.size(); ++i)
      region->addEdge(&units[i], llvm::SDep(&units[i - 1], llvm::SDep::Artificial));
  }
};

llvm::ScheduleDAGInstrs* CreateScheduler(llvm::MachineSchedContext* context) {
  llvm::ScheduleDAGInstrs* scheduler = context->TM->createMachineScheduler(context);
  if (context->TM->getTargetTriple().isX86())
    static_cast<llvm::ScheduleDAGMI*>(scheduler)->addMutation(std::make_unique<KeepOrder>());
  // A target without a scheduler of its own gets the generic one.
  return scheduler != nullptr ? scheduler : llvm::createSchedLive(context);
}

}  // namespace

void KeepInterleaving() {
  static llvm::MachineSchedRegistry entry(kSchedulerName, "", CreateScheduler);
  bool failed =
      llvm::cl::getRegisteredOptions().at("misched")->addOccurrence(0, "misched", kSchedulerName);
  CHECK(!failed);
}

}  // namespace xjitc
