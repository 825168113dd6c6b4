#include "codegen/emit/x86.h"

#include <bit>
#include <span>

#include "absl/strings/str_cat.h"
#include "llvm/IR/IRBuilder.h"

namespace xjitc {
namespace {

// Picks from the `registers` of a table by the low bits of `offsets`.
Value Permute(std::span<const Value> registers, Value offsets) {
  Emitter& emitter = offsets.emitter();
  size_t at_once = emitter.has_avx512() ? 2 : 1;
  if (registers.size() > at_once) {
    size_t half = std::bit_ceil(registers.size()) / 2;
    Value low = Permute(registers.first(half), offsets);
    Value high = Permute(registers.subspan(half), offsets);
    int spare_bits = BitWidth(offsets.type()) - std::bit_width(half * offsets.lanes());
    return Select(Bitcast(offsets << spare_bits, SignedType(BitWidth(offsets.type()))) < 0, high,
                  low);
  }
  if (!emitter.has_avx512()) return emitter.Call("llvm.x86.avx2.permd", {registers[0], offsets});
  return emitter.Call(offsets.type() == kU32 ? "llvm.x86.avx512.vpermi2var.d.512"
                                             : "llvm.x86.avx512.vpermi2var.q.512",
                      {registers.front(), offsets, registers.back()});
}

}  // namespace

bool IsX86(const Emitter& emitter) {
  const Target& target = emitter.target();
  return !target.is_gpu() && target.cpu.architecture == Architecture::kX86;
}

Value ByRegister(const Values& operands, int min_lanes, int max_lanes,
                 absl::FunctionRef<Value(const Values& registers)> op) {
  int lanes = std::ranges::max(operands, {}, &Value::lanes).lanes();
  Values results;
  for (int first = 0; first < lanes; first += max_lanes) {
    int count = std::min(lanes - first, max_lanes);
    std::vector<int> picks(std::max<int>(min_lanes, CeilPowerOfTwo(count)), -1);
    std::iota(picks.begin(), picks.begin() + count, first);
    Values registers;
    for (Value operand : operands) registers.push_back(Shuffle(Splat(operand, lanes), picks));
    results.push_back(ExtractLanes(op(registers), 0, count));
  }
  return ConcatenateLanes(results);
}

Value CallAvx512(absl::string_view name, const Values& operands, std::optional<int> immediate) {
  constexpr int kCurrentRounding = 4;
  Emitter& emitter = operands[0].emitter();
  ElementType type = operands[0].type();
  return ByRegister(operands, 128 / BitWidth(type), 512 / BitWidth(type), [&](const Values& in) {
    int lanes = in[0].lanes();
    std::string intrinsic = absl::StrCat("llvm.x86.avx512.", name, type == kF32 ? ".ps." : ".pd.",
                                         lanes * BitWidth(type));
    llvm::IRBuilderBase& ir = emitter.ir();
    std::vector<llvm::Value*> arguments;
    for (Value operand : in) arguments.push_back(operand.raw());
    if (immediate) arguments.push_back(ir.getInt32(*immediate));
    llvm::Value* masked_out_lanes = in[0].raw();
    llvm::Value* every_lane = llvm::Constant::getAllOnesValue(ir.getIntNTy(std::max(lanes, 8)));
    arguments.insert(arguments.end(), {masked_out_lanes, every_lane});
    llvm::FunctionType* signature =
        llvm::Intrinsic::getType(ir.getContext(), llvm::Intrinsic::lookupIntrinsicID(intrinsic));
    arguments.resize(signature->getNumParams(), ir.getInt32(kCurrentRounding));
    return Value(emitter, emitter.Call(intrinsic, in[0].raw()->getType(), arguments), type);
  });
}

bool FitsRegisters(Pointer table, int64_t count) {
  return IsX86(table.emitter()) &&
         count <= table.emitter().target().cpu.MostLookUps(ByteWidth(table.type()));
}

Value LookUp(Pointer table, int count, Value offsets) {
  Emitter& emitter = table.emitter();
  ElementType word = UnsignedType(BitWidth(table.type()));
  int lanes = emitter.target().cpu.vector_bytes / ByteWidth(word);
  Values parts;
  for (int first = 0; first < count; first += lanes) {
    Value mask = count - first < lanes ? emitter.FirstLanes(count - first, lanes) : Value();
    parts.push_back((table.As(word) + first).Load(lanes, mask));
  }
  Value found = ByRegister({Cast(offsets, word)}, lanes, lanes,
                           [&](const Values& in) { return Permute(parts, in[0]); });
  return Bitcast(found, table.type());
}

}  // namespace xjitc
