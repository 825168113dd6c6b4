#include "codegen/llvm/scalar_gathers.h"

#include <map>

#include "codegen/llvm/opaque.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/Local.h"

namespace xjitc {
namespace {

using Scalars = std::vector<llvm::Value*>;

constexpr unsigned kMinLanes = 4;
constexpr unsigned kWordBits = 64;

bool IsGather(const llvm::IntrinsicInst& call) {
  return call.getIntrinsicID() == llvm::Intrinsic::masked_gather;
}

// Rewrites the accesses of one function, in order.
class Scalarizer {
 public:
  explicit Scalarizer(llvm::LLVMContext& context) : ir_(context) {}

  void Rewrite(llvm::IntrinsicInst& access) {
    bool is_gather = IsGather(access);
    if (access.getParent() != ir_.GetInsertBlock()) known_.clear();
    ir_.SetInsertPoint(&access);
    Scalars addresses = Lanes(access.getArgOperand(is_gather ? 0 : 1));
    llvm::Value* values =
        is_gather ? llvm::PoisonValue::get(access.getType()) : access.getArgOperand(0);
    for (size_t lane = 0; lane < addresses.size(); ++lane) {
      if (is_gather) {
        llvm::Value* value = ir_.CreateLoad(access.getType()->getScalarType(), addresses[lane]);
        values = ir_.CreateInsertElement(values, value, lane);
      } else {
        ir_.CreateStore(ir_.CreateExtractElement(values, lane), addresses[lane]);
      }
    }
    if (is_gather) access.replaceAllUsesWith(values);
  }

 private:
  // Each lane of a vector of addresses, or of something that they are made from.
  Scalars Lanes(llvm::Value* vector) {
    if (auto found = known_.find(vector); found != known_.end()) return found->second;
    auto* type = llvm::cast<llvm::FixedVectorType>(vector->getType());
    Scalars lanes(type->getNumElements(), llvm::getSplatValue(vector));
    if (lanes[0] != nullptr) return lanes;
    auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(vector);
    if (step != nullptr && step->getNumIndices() == 1) {
      auto spread = [&](llvm::Value* x) {
        return x->getType()->isVectorTy() ? Lanes(x) : Scalars(lanes.size(), x);
      };
      Scalars bases = spread(step->getPointerOperand());
      Scalars indices = spread(step->getOperand(1));
      for (size_t i = 0; i < lanes.size(); ++i)
        lanes[i] = ir_.CreateGEP(step->getSourceElementType(), bases[i], indices[i]);
    } else if (llvm::isa<llvm::ZExtInst, llvm::SExtInst>(vector)) {
      auto* widening = llvm::cast<llvm::CastInst>(vector);
      lanes = Lanes(widening->getOperand(0));
      for (llvm::Value*& lane : lanes)
        lane = ir_.CreateCast(widening->getOpcode(), lane, type->getElementType());
    } else if (SharesWords(*type) && !llvm::isa<llvm::Constant>(vector)) {
      lanes = LanesByWords(vector, *type);
    } else {
      for (size_t i = 0; i < lanes.size(); ++i) lanes[i] = ir_.CreateExtractElement(vector, i);
    }
    return known_[vector] = lanes;
  }

  static bool SharesWords(const llvm::FixedVectorType& type) {
    unsigned bits = type.getScalarSizeInBits();
    return (bits == 8 || bits == 16 || bits == 32) && bits * type.getNumElements() % kWordBits == 0;
  }

  // LLVM 22 must not see where a word came from. It would take the lanes out one by one again, and
  // past a `freeze` it loses the mask that cuts a word down to its low lane.
  Scalars LanesByWords(llvm::Value* vector, const llvm::FixedVectorType& type) {
    unsigned bits = type.getScalarSizeInBits();
    unsigned count = bits * type.getNumElements() / kWordBits;
    llvm::Value* words =
        ir_.CreateBitCast(vector, llvm::FixedVectorType::get(ir_.getInt64Ty(), count));
    Scalars lanes;
    for (unsigned i = 0; i < count; ++i) {
      llvm::Value* word = Opaque(ir_, ir_.CreateExtractElement(words, i));
      for (unsigned shift = 0; shift < kWordBits; shift += bits)
        lanes.push_back(ir_.CreateTrunc(ir_.CreateLShr(word, shift), type.getElementType()));
    }
    return lanes;
  }

  llvm::IRBuilder<> ir_;
  std::map<llvm::Value*, Scalars> known_;  // In the current block.
};

bool NeedsScalars(const llvm::IntrinsicInst& call, const llvm::TargetTransformInfo& target) {
  bool is_gather = IsGather(call);
  if (!is_gather && call.getIntrinsicID() != llvm::Intrinsic::masked_scatter) return false;
  auto* type = llvm::cast<llvm::FixedVectorType>(is_gather ? call.getType()
                                                           : call.getArgOperand(0)->getType());
  llvm::Align align(type->getScalarSizeInBits() / 8);
  const auto* mask = llvm::dyn_cast<llvm::Constant>(call.getArgOperand(is_gather ? 1 : 2));
  return mask != nullptr && mask->isAllOnesValue() && type->getNumElements() >= kMinLanes &&
         !(is_gather ? target.isLegalMaskedGather(type, align)
                     : target.isLegalMaskedScatter(type, align));
}

}  // namespace

void ScalarizeGathers(llvm::Module& module, const llvm::TargetMachine& machine) {
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    llvm::TargetTransformInfo target = machine.getTargetTransformInfo(function);
    std::vector<llvm::IntrinsicInst*> accesses;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
      if (call != nullptr && NeedsScalars(*call, target)) accesses.push_back(call);
    }
    Scalarizer scalarizer(module.getContext());
    for (llvm::IntrinsicInst* access : accesses) scalarizer.Rewrite(*access);
    llvm::SmallVector<llvm::WeakTrackingVH> operands;
    for (llvm::IntrinsicInst* access : accesses) {
      for (llvm::Value* operand : access->args()) operands.emplace_back(operand);
      access->eraseFromParent();
    }
    llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(operands);
  }
}

}  // namespace xjitc
