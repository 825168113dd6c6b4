#include "codegen/llvm/wide_masks.h"

#include <map>
#include <tuple>
#include <vector>

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Local.h"

namespace xjitc {
namespace {

bool IsLogic(const llvm::Value* mask) {
  const auto* choice = llvm::dyn_cast<llvm::SelectInst>(mask);
  return choice ? choice->getCondition()->getType()->isVectorTy()
                : llvm::isa<llvm::BinaryOperator>(mask);
}

class Splitter {
 public:
  // `op` on some of its lanes, placed just before it.
  llvm::Value* Repeat(llvm::Instruction* op, unsigned first, unsigned count) {
    llvm::Value*& known = parts_[{op, first, count}];
    if (known != nullptr) return known;
    llvm::IRBuilder<> ir(op);
    llvm::Instruction* part = op->clone();
    part->mutateType(llvm::FixedVectorType::get(op->getType()->getScalarType(), count));
    for (llvm::Use& operand : part->operands()) {
      bool is_mask = operand->getType()->isIntOrIntVectorTy(1);
      bool repeats = is_mask && (IsLogic(operand) || llvm::isa<llvm::CmpInst>(operand));
      operand.set(
          repeats ? Repeat(llvm::cast<llvm::Instruction>(operand), first, count)
                  : ir.CreateShuffleVector(operand, llvm::createSequentialMask(first, count, 0)));
    }
    return known = ir.Insert(part);
  }

 private:
  std::map<std::tuple<llvm::Value*, unsigned, unsigned>, llvm::Value*> parts_;
};

void SplitWideMasks(llvm::Function& function, unsigned register_bits) {
  std::vector<llvm::SelectInst*> selects;
  for (llvm::Instruction& op : llvm::instructions(function)) {
    auto* select = llvm::dyn_cast<llvm::SelectInst>(&op);
    if (select == nullptr || !IsLogic(select) || !IsLogic(select->getCondition())) continue;
    uint64_t bits = select->getType()->getPrimitiveSizeInBits().getFixedValue();
    if (bits > register_bits && bits % register_bits == 0) selects.push_back(select);
  }
  Splitter splitter;
  llvm::SmallVector<llvm::WeakTrackingVH> replaced;
  for (llvm::SelectInst* select : selects) {
    auto* type = llvm::cast<llvm::FixedVectorType>(select->getType());
    unsigned lanes = register_bits / type->getScalarSizeInBits();
    std::vector<llvm::Value*> parts;
    for (unsigned first = 0; first < type->getNumElements(); first += lanes)
      parts.push_back(splitter.Repeat(select, first, lanes));
    llvm::IRBuilder<> ir(select);
    select->replaceAllUsesWith(llvm::concatenateVectors(ir, parts));
    replaced.emplace_back(select);
  }
  llvm::RecursivelyDeleteTriviallyDeadInstructions(replaced);
}

}  // namespace

void SplitWideMasks(llvm::Module& module, int register_bytes) {
  for (llvm::Function& function : module) SplitWideMasks(function, 8 * register_bytes);
}

}  // namespace xjitc
