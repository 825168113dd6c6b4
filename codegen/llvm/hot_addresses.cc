#include "codegen/llvm/hot_addresses.h"

#include <algorithm>
#include <map>

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/ProfDataUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

namespace xjitc {
namespace {

bool IsHot(const llvm::Loop& loop) {
  const llvm::BasicBlock* latch = loop.getLoopLatch();
  return latch != nullptr && llvm::hasBranchWeightMD(*latch->getTerminator());
}

// An address that moves by `step` bytes on each trip.
struct Access {
  llvm::Use* address;
  const llvm::SCEV* start;
  int64_t step;
};

std::vector<Access> FindAccesses(const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  std::vector<Access> accesses;
  for (llvm::BasicBlock* block : loop.blocks()) {
    for (llvm::Instruction& instruction : *block) {
      if (!instruction.mayReadOrWriteMemory()) continue;
      for (llvm::Use& use : instruction.operands()) {
        if (!use->getType()->isPointerTy()) continue;
        const auto* moving = llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution.getSCEV(use));
        if (moving == nullptr || moving->getLoop() != &loop) continue;
        if (auto* step = llvm::dyn_cast<llvm::SCEVConstant>(moving->getStepRecurrence(evolution)))
          accesses.push_back({&use, moving->getStart(), step->getAPInt().getSExtValue()});
      }
    }
  }
  return accesses;
}

void Simplify(llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  llvm::BasicBlock* before = loop.getLoopPreheader();
  llvm::IRBuilder<> ir(loop.getHeader(), loop.getHeader()->begin());
  llvm::SCEVExpander expander(evolution, "");
  std::map<int64_t, llvm::Value*> indices;  // By step.
  std::vector<std::pair<Access, llvm::Value*>> bases;
  llvm::SmallVector<llvm::WeakTrackingVH> replaced;
  for (const Access& access : FindAccesses(loop, evolution)) {
    if (!expander.isSafeToExpandAt(access.start, before->getTerminator())) continue;
    llvm::Value*& index = indices[access.step];
    if (index == nullptr) {
      ir.SetInsertPoint(loop.getHeader()->begin());
      llvm::PHINode* phi = ir.CreatePHI(ir.getInt64Ty(), 2);
      ir.SetInsertPoint(loop.getLoopLatch()->getTerminator());
      phi->addIncoming(ir.getInt64(0), before);
      phi->addIncoming(ir.CreateAdd(phi, ir.getInt64(access.step)), loop.getLoopLatch());
      index = phi;
    }
    std::optional<llvm::APInt> offset;
    auto base = std::ranges::find_if(bases, [&](const auto& known) {
      offset = evolution.computeConstantDifference(access.start, known.first.start);
      return offset.has_value();
    });
    if (base == bases.end()) {
      ir.SetInsertPoint(before->getTerminator());
      llvm::Value* start = expander.expandCodeFor(access.start, nullptr, before->getTerminator());
      base = bases.insert(base, {access, ir.CreateFreeze(start)});
    }
    ir.SetInsertPoint(llvm::cast<llvm::Instruction>(access.address->getUser()));
    replaced.emplace_back(access.address->get());
    access.address->set(ir.CreatePtrAdd(ir.CreatePtrAdd(base->second, index),
                                        ir.getInt64(offset ? offset->getSExtValue() : 0)));
  }
  expander.clear();
  llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(replaced);
}

}  // namespace

llvm::PreservedAnalyses SimplifyHotAddresses::run(llvm::Function& function,
                                                  llvm::FunctionAnalysisManager& analyses) {
  bool has_changed = false;
  for (llvm::Loop* loop : analyses.getResult<llvm::LoopAnalysis>(function).getLoopsInPreorder()) {
    if (!loop->isInnermost() || !IsHot(*loop) || loop->getLoopPreheader() == nullptr) continue;
    Simplify(*loop, analyses.getResult<llvm::ScalarEvolutionAnalysis>(function));
    has_changed = true;
  }
  return has_changed ? llvm::PreservedAnalyses::none() : llvm::PreservedAnalyses::all();
}

}  // namespace xjitc
