#include "codegen/llvm/forwarded_lanes.h"

#include <numeric>

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

namespace xjitc {
namespace {

// The lanes that `part` holds, if it is trunc(bitcast(vector) >> shift).
llvm::Value* AsLanes(llvm::TruncInst& part) {
  using namespace llvm::PatternMatch;  // NOLINT(google-build-using-namespace)
  llvm::Value* whole = part.getOperand(0);
  llvm::Value* vector = nullptr;
  uint64_t shift = 0;
  if (!whole->getType()->isIntegerTy() ||
      !(match(whole, m_BitCast(m_Value(vector))) ||
        match(whole, m_LShr(m_BitCast(m_Value(vector)), m_ConstantInt(shift)))) ||
      !vector->getType()->isVectorTy()) {
    return nullptr;
  }
  uint64_t all = whole->getType()->getIntegerBitWidth(),
           size = part.getType()->getIntegerBitWidth();
  uint64_t own = vector->getType()->getScalarSizeInBits();
  uint64_t lane = std::gcd(std::gcd(shift, size), own);
  if (lane % 8 != 0 || shift + size > all) return nullptr;
  llvm::IRBuilder<> ir(&part);
  if (lane != own)
    vector = ir.CreateBitCast(vector, llvm::FixedVectorType::get(ir.getIntNTy(lane), all / lane));
  if (size == lane) return ir.CreateExtractElement(vector, shift / lane);
  return ir.CreateShuffleVector(vector, llvm::createSequentialMask(shift / lane, size / lane, 0));
}

}  // namespace

void ForwardLanes(llvm::Module& module) {
  llvm::SmallVector<llvm::WeakTrackingVH> replaced;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* part = llvm::dyn_cast<llvm::TruncInst>(&instruction);
      llvm::Value* lanes = part != nullptr ? AsLanes(*part) : nullptr;
      if (lanes == nullptr) continue;
      for (llvm::User* user : llvm::make_early_inc_range(part->users())) {
        if (llvm::isa<llvm::BitCastInst>(user)) user->setOperand(0, lanes);
      }
      if (!part->use_empty())
        part->replaceAllUsesWith(llvm::IRBuilder<>(part).CreateBitCast(lanes, part->getType()));
      replaced.emplace_back(part);
    }
  }
  llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(replaced);
}

}  // namespace xjitc
