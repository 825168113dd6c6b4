#include "codegen/emit/dot_words.h"

#include <array>
#include "absl/strings/str_cat.h"
#include "codegen/emit/x86.h"

namespace xjitc {
namespace {

// `names` are for registers of 16, 32 and 64 bytes.
Value CallX86(std::array<const char*, 3> names, Value a, Value b) {
  int bytes = a.lanes() * ByteWidth(a.type());
  return a.emitter().Call(absl::StrCat("llvm.x86.", names[bytes / 32]), {a, b});
}

// Every x86 multiplies and adds pairs of 16 bits, so the even and the odd bytes take a turn each.
Value AddInHalves(Value sum, Value left, Value right) {
  left = Bitcast(left, kU16);
  right = Bitcast(right, kS16);
  Value even_left = left & 0xff;
  sum = sum + MultiplyShortPairs(even_left, right << 8 >> 8);
  Value odd_left = left >> 8;
  return sum + MultiplyShortPairs(odd_left, right >> 8);
}

Value AddInRegister(const Values& in) {
  Value sum = in[0];
  Emitter& emitter = sum.emitter();
  const CpuTarget& target = emitter.target().cpu;
  int bits = 32 * sum.lanes();
  if (!IsX86(emitter)) {
    return emitter.Call("llvm.aarch64.neon.sdot", {sum, Bitcast(in[1], kS8), Bitcast(in[2], kS8)});
  }
  if (IsFloat(sum.type())) {
    return emitter.Call(absl::StrCat("llvm.x86.avx512bf16.dpbf16ps.", bits), in);
  }
  if (target.Has(target.is_avx512() ? "avx512vnni" : "avxvnni")) {
    return emitter.Call(absl::StrCat("llvm.x86.avx512.vpdpbusd.", bits), in);
  }
  return AddInHalves(sum, in[1], in[2]);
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
  const CpuTarget& target = sum.emitter().target().cpu;
  // The first AVX has wide registers for floats only.
  int lanes = target.Has("avx2") ? target.vector_bytes / 4 : 4;
  return ByRegister({sum, left, right}, 4, lanes, AddInRegister);
}

}  // namespace xjitc
