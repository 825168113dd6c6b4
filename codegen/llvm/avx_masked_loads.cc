#include "codegen/llvm/avx_masked_loads.h"

#include "ir/support/error.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "llvm/IR/Module.h"

namespace xjitc {
namespace {

// By whether the elements are of 64 bits, and whether the register is of 256.
constexpr llvm::Intrinsic::ID kIntrinsics[2][2] = {
    {llvm::Intrinsic::x86_avx_maskload_ps, llvm::Intrinsic::x86_avx_maskload_ps_256},
    {llvm::Intrinsic::x86_avx_maskload_pd, llvm::Intrinsic::x86_avx_maskload_pd_256}};

void Pin(llvm::CallInst& load) {
  auto* type = llvm::cast<llvm::FixedVectorType>(load.getType());
  llvm::Value* mask = load.getArgOperand(1);
  llvm::Value* otherwise = load.getArgOperand(2);
  int bits = static_cast<int>(type->getScalarSizeInBits());
  int lanes = static_cast<int>(type->getNumElements());
  if (bits < 32 || llvm::isa<llvm::Constant>(mask)) return;
  CHECK(lanes * bits <= 256);  // `Pointer::Load` splits wider ones.
  bool is_wide = lanes * bits > 128;
  int register_lanes = (is_wide ? 256 : 128) / bits;

  llvm::IRBuilder<> ir(&load);
  std::vector<int> picks(register_lanes);
  for (int i = 0; i < register_lanes; ++i) picks[i] = std::min(i, lanes);
  llvm::Value* padded =
      ir.CreateShuffleVector(mask, llvm::Constant::getNullValue(mask->getType()), picks);
  llvm::Value* signs =
      ir.CreateSExt(padded, llvm::FixedVectorType::get(ir.getIntNTy(bits), register_lanes));
  llvm::Value* whole =
      ir.CreateIntrinsic(kIntrinsics[bits == 64][is_wide], {}, {load.getArgOperand(0), signs});
  picks.resize(lanes);
  llvm::Value* value = ir.CreateBitCast(ir.CreateShuffleVector(whole, picks), type);
  auto* constant = llvm::dyn_cast<llvm::Constant>(otherwise);
  if (constant == nullptr || !constant->isNullValue()) {
    value = ir.CreateSelect(mask, value, otherwise);
  }
  load.replaceAllUsesWith(value);
  load.eraseFromParent();
}

}  // namespace

void PinAvxMaskedLoads(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.getIntrinsicID() != llvm::Intrinsic::masked_load) continue;
    for (llvm::User* call : llvm::make_early_inc_range(function.users())) {
      Pin(*llvm::cast<llvm::CallInst>(call));
    }
  }
}

}  // namespace xjitc
