#include "codegen/emit/dot_words.h"

#include <array>
#include "absl/strings/str_cat.h"
#include "codegen/emit/x86.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"

namespace xjitc {
namespace {

// `names` are for registers of 16, 32 and 64 bytes.
Value CallX86(std::array<const char*, 3> names, Value a, Value b) {
  int bytes = a.lanes() * ByteWidth(a.type());
  return a.emitter().Call(absl::StrCat("llvm.x86.", names[bytes / 32]), {a, b});
}

Value AddInRegister(const Values& in) {
  Value sum = in[0];
  Emitter& emitter = sum.emitter();
  int bits = 32 * sum.lanes();
  if (!IsX86(emitter)) {
    return emitter.Call("llvm.aarch64.neon.sdot", {sum, Bitcast(in[1], kS8), Bitcast(in[2], kS8)});
  }
  if (IsFloat(sum.type())) {
    return emitter.Call(absl::StrCat("llvm.x86.avx512bf16.dpbf16ps.", bits), in);
  }
  return emitter.Call(absl::StrCat("llvm.x86.avx512.vpdpbusd.", bits), in);
}

// LLVM would reorder a run of integer sums, and their loads, until they no longer fit the
// registers.
Value KeepInPlace(Value x) {
  llvm::Type* type = x.raw()->getType();
  auto* unchanged = llvm::InlineAsm::get(llvm::FunctionType::get(type, {type}, /*isVarArg=*/false),
                                         "", "=v,0", /*hasSideEffects=*/true);
  return {x.emitter(), x.emitter().ir().CreateCall(unchanged, {x.raw()}), x.type()};
}

// The first AVX has wide registers for floats only.
int WordLanes(const Emitter& emitter) {
  const CpuTarget& target = emitter.target().cpu;
  return target.Has("avx2") ? target.vector_bytes / 4 : 4;
}

}  // namespace

Value MultiplyShortPairs(Value a, Value b) {
  return CallX86({"sse2.pmadd.wd", "avx2.pmadd.wd", "avx512.pmaddw.d.512"}, Bitcast(a, kS32), b);
}

Value MultiplyBytePairs(Value unsigned_bytes, Value signed_bytes) {
  return CallX86({"ssse3.pmadd.ub.sw.128", "avx2.pmadd.ub.sw", "avx512.pmaddubs.w.512"},
                 Bitcast(unsigned_bytes, kS16), signed_bytes);
}

Value AddWordProducts(Value sum, Value left, Value right) {
  return ByRegister({sum, left, right}, 4, WordLanes(sum.emitter()), AddInRegister);
}

Value AddShortPairs(Value sum, Value left, Value right) {
  return ByRegister({sum, left, right}, 4, WordLanes(sum.emitter()), [](const Values& in) {
    return KeepInPlace(in[0] + MultiplyShortPairs(in[1], in[2]));
  });
}

}  // namespace xjitc
