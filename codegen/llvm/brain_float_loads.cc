#include "codegen/llvm/brain_float_loads.h"

#include "codegen/llvm/opaque.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

namespace xjitc {
namespace {

constexpr int kLanes = 8;

// The load of whole registers that `op` alone reads, and moves into the high halves of its lanes.
llvm::LoadInst* WidenedLoad(llvm::Instruction& op) {
  using namespace llvm::PatternMatch;  // NOLINT(google-build-using-namespace)
  auto* type = llvm::dyn_cast<llvm::FixedVectorType>(op.getType());
  llvm::Value* halves = nullptr;
  bool widens = type != nullptr && type->getNumElements() % kLanes == 0 &&
                type->getScalarSizeInBits() == 32 &&
                match(&op, m_Shl(m_OneUse(m_ZExt(m_OneUse(m_Value(halves)))), m_SpecificInt(16))) &&
                halves->getType()->getScalarSizeInBits() == 16;
  return widens ? llvm::dyn_cast<llvm::LoadInst>(halves) : nullptr;
}

// Given as a constant, it would be turned back into the two instructions.
llvm::Value* ByteOrder(llvm::Function& function) {
  constexpr uint8_t kZero = 0x80;
  std::vector<uint8_t> order;
  for (uint8_t low = 0; low < 2 * kLanes; low += 2)
    order.insert(order.end(), {kZero, kZero, low, static_cast<uint8_t>(low + 1)});
  llvm::IRBuilder<> ir(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  return Opaque(ir, llvm::ConstantDataVector::get(function.getContext(), order));
}

llvm::Value* LoadShuffled(llvm::LoadInst& load, llvm::Type* wide, llvm::Value* order) {
  llvm::IRBuilder<> ir(&load);
  auto* part = llvm::FixedVectorType::get(ir.getInt8Ty(), 2 * kLanes);
  std::vector<int> twice(4 * kLanes);
  for (size_t i = 0; i < twice.size(); ++i) twice[i] = static_cast<int>(i % (2 * kLanes));
  std::vector<llvm::Value*> registers;
  for (unsigned i = 0; i < llvm::cast<llvm::FixedVectorType>(wide)->getNumElements() / kLanes;
       ++i) {
    llvm::Value* address = ir.CreateConstGEP1_32(part, load.getPointerOperand(), i);
    llvm::Value* bytes = ir.CreateAlignedLoad(part, address, llvm::Align(2));
    registers.push_back(ir.CreateIntrinsic(llvm::Intrinsic::x86_avx2_pshuf_b,
                                           {ir.CreateShuffleVector(bytes, twice), order}));
  }
  return ir.CreateBitCast(
      registers.size() == 1 ? registers[0] : llvm::concatenateVectors(ir, registers), wide);
}

}  // namespace

void ShuffleBrainFloatLoads(llvm::Module& module) {
  for (llvm::Function& function : module) {
    llvm::Value* order = nullptr;
    for (llvm::Instruction& op : llvm::make_early_inc_range(llvm::instructions(function))) {
      llvm::LoadInst* load = WidenedLoad(op);
      if (load == nullptr) continue;
      if (order == nullptr) order = ByteOrder(function);
      op.replaceAllUsesWith(LoadShuffled(*load, op.getType(), order));
      llvm::RecursivelyDeleteTriviallyDeadInstructions(&op);
    }
  }
}

}  // namespace xjitc
