#include "codegen/gpu/intrinsics.h"

#include <numbers>

#include "absl/strings/str_cat.h"
#include "codegen/emit/convert.h"
#include "ir/support/error.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace xjitc::gpu {
namespace {

Value ReadRegister(Emitter& emitter, const char* name) {
  std::string intrinsic = absl::StrCat("llvm.nvvm.read.ptx.sreg.", name);
  return {emitter, emitter.Call(intrinsic, emitter.TypeOf(kU32), {}), kU32};
}

// Turing has no `cp.async`, and only f16 on its tensor cores.
bool IsTuring(const Emitter& emitter) { return emitter.target().gpu.is_turing(); }

llvm::Value* InSpace(Pointer pointer, unsigned space) {
  llvm::IRBuilderBase& ir = pointer.emitter().ir();
  return ir.CreateAddrSpaceCast(pointer.raw(), ir.getPtrTy(space));
}

Value ShuffleWord(Value word, Partner partner, ValueOrNumber n, int width) {
  constexpr const char* kModes[] = {"bfly", "up", "idx"};
  Emitter& emitter = word.emitter();
  int bounds = (kWarpThreads - width) << 8 | (partner == Partner::kBelow ? 0 : kWarpThreads - 1);
  return emitter.Call(
      absl::StrCat("llvm.nvvm.shfl.sync.", kModes[static_cast<int>(partner)], ".i32"),
      {emitter.Constant(kU32, 0xFFFFFFFF), word, n.ToValue(emitter, kU32),
       emitter.Constant(kU32, bounds)});
}

std::optional<llvm::AtomicRMWInst::BinOp> AtomicOp(Opcode opcode, ElementType type) {
  using Op = llvm::AtomicRMWInst;
  if (ByteWidth(type) < 4) return std::nullopt;
  if (opcode == kAdd) return IsFloat(type) ? Op::FAdd : Op::Add;
  if (IsFloat(type)) return std::nullopt;
  if (opcode == kMaximum) return IsSigned(type) ? Op::Max : Op::UMax;
  if (opcode == kMinimum) return IsSigned(type) ? Op::Min : Op::UMin;
  if (opcode == kAnd) return Op::And;
  if (opcode == kOr) return Op::Or;
  if (opcode == kXor) return Op::Xor;
  return std::nullopt;
}

llvm::SyncScope::ID DeviceScope(Emitter& emitter) {
  return emitter.ir().getContext().getOrInsertSyncScopeID("device");
}

Value ReadModifyWrite(llvm::AtomicRMWInst::BinOp op, Pointer address, Value x) {
  Emitter& emitter = x.emitter();
  llvm::Value* old = emitter.ir().CreateAtomicRMW(
      op, address.raw(), x.raw(), {}, llvm::AtomicOrdering::Monotonic, DeviceScope(emitter));
  return {emitter, old, x.type()};
}

// Calls an intrinsic that gives a struct of four values.
Values CallForFour(Emitter& emitter, const std::string& name, ElementType type,
                   const std::vector<llvm::Value*>& arguments) {
  llvm::Type* field = emitter.TypeOf(type);
  llvm::Value* all =
      emitter.Call(name, llvm::StructType::get(field, field, field, field), arguments);
  Values results;
  for (unsigned i = 0; i < 4; ++i) {
    results.emplace_back(emitter, emitter.ir().CreateExtractValue(all, i), type);
  }
  return results;
}

Value Mma(const std::string& variant, const Values& fragments, Value sums) {
  std::vector<llvm::Value*> arguments;
  for (Value fragment : fragments) arguments.push_back(fragment.raw());
  for (int lane = 0; lane < 4; ++lane) arguments.push_back(ExtractLane(sums, lane).raw());
  return ConcatenateLanes(
      CallForFour(sums.emitter(), "llvm.nvvm.mma." + variant, sums.type(), arguments));
}

// What `mma` gives, by multiply-adds. Four neighbouring threads hold a row of `a`, and four a
// column of `b`.
Value EmulateMma(ElementType type, const Values& a, const Values& b, Value sums) {
  Emitter& emitter = sums.emitter();
  Value lane = ThreadNumber(emitter) % kWarpThreads;
  Variable totals(sums);
  emitter.For(emitter.Constant(kU32, 4), [&](Value holder) {
    auto fetch = [&](Value word, Value line) {
      return Convert(Bitcast(WordOfLane(word, line * 4 + holder), type), sums.type());
    };
    for (int half = 0; half < 2; ++half) {
      Values rows = {fetch(a[2 * half], lane / 4), fetch(a[2 * half + 1], lane / 4)};
      Values columns = {fetch(b[half], lane % 4 * 2), fetch(b[half], lane % 4 * 2 + 1)};
      for (int k = 0; k < rows[0].lanes(); ++k) {
        auto pair = [&](const Values& lines) {
          return ConcatenateLanes(Map(lines, [&](Value x) { return ExtractLanes(x, k, 1); }));
        };
        Value left = Shuffle(pair(rows), {0, 0, 1, 1});
        Value right = Shuffle(pair(columns), {0, 1, 0, 1});
        totals.Set(IsFloat(type) ? MulAdd(left, right, totals.Get()) : left * right + totals.Get());
      }
    }
  });
  return totals.Get();
}

}  // namespace

Value ThreadNumber(Emitter& emitter) {
  Value number = ReadRegister(emitter, "tid.x");
  llvm::cast<llvm::CallInst>(number.raw())
      ->addRangeRetAttr({llvm::APInt(32, 0), llvm::APInt(32, kBlockThreads)});
  return number;
}

// A shuffle tells `ptxas` that all lanes agree, so that it computes addresses once for a warp.
Value WarpNumber(Emitter& emitter) {
  return ShuffleWord(ThreadNumber(emitter) / kWarpThreads, Partner::kAt, 0, kWarpThreads);
}

Value RoughQuotient(Value a, Value b) { return a.emitter().Call("llvm.nvvm.div.full.ftz", {a, b}); }

Value RoughExp(Value x) {
  return x.emitter().Call("llvm.nvvm.ex2.approx.ftz", {x * std::numbers::log2e});
}

Value BlockNumber(Emitter& emitter) { return ReadRegister(emitter, "ctaid.x"); }

void FollowLaunchBefore(Emitter& emitter) {
  if (!emitter.target().gpu.is_only_hopper) return;
  emitter.Call("llvm.nvvm.griddepcontrol.wait", nullptr, {});
  emitter.Call("llvm.nvvm.griddepcontrol.launch.dependents", nullptr, {});
}

void Barrier(Emitter& emitter) {
  emitter.Call("llvm.nvvm.barrier.cta.sync.aligned.all", nullptr, {emitter.ir().getInt32(0)});
}

Value WarpShuffle(Value x, Partner partner, int n, int width) {
  ElementType type = x.type();
  int bits = 8 * ByteWidth(type);
  if (x.lanes() == 1 && bits <= 32) {
    ElementType unsigned_type = type == kPred ? kPred : UnsignedType(bits);
    Value word = ShuffleWord(Cast(Bitcast(x, unsigned_type), kU32), partner, n, width);
    return Bitcast(Cast(word, unsigned_type), type);
  }
  Value whole = bits > 32 ? Bitcast(x, kU32) : x;
  Values parts;
  for (int lane = 0; lane < whole.lanes(); ++lane) {
    parts.push_back(WarpShuffle(ExtractLane(whole, lane), partner, n, width));
  }
  return Bitcast(ConcatenateLanes(parts), type);
}

Value WordOfLane(Value word, Value lane) {
  return ShuffleWord(word, Partner::kAt, lane, kWarpThreads);
}

Value Ballot(Value vote) {
  Emitter& emitter = vote.emitter();
  return {emitter,
          emitter.Call("llvm.nvvm.vote.ballot.sync", emitter.TypeOf(kU32),
                       {emitter.ir().getInt32(0xFFFFFFFF), vote.raw()}),
          kU32};
}

void Fence(Emitter& emitter) { emitter.Call("llvm.nvvm.membar.gl", nullptr, {}); }

void StartCopy(Pointer to, Pointer from, Value is_wanted) {
  Emitter& emitter = to.emitter();
  if (IsTuring(emitter)) {
    Value words = from.As(kU32).Aligned(kVectorBytes).Load(kVectorBytes / 4, is_wanted);
    return to.As(kU32).Aligned(kVectorBytes).Store(words);
  }
  emitter.Call("llvm.nvvm.cp.async.cg.shared.global.16.s", nullptr,
               {InSpace(to, llvm::NVPTXAS::ADDRESS_SPACE_SHARED),
                InSpace(from, llvm::NVPTXAS::ADDRESS_SPACE_GLOBAL),
                (Cast(is_wanted, kU32) * kVectorBytes).raw()});
}

void CommitCopies(Emitter& emitter) {
  if (!IsTuring(emitter)) emitter.Call("llvm.nvvm.cp.async.commit.group", nullptr, {});
}

void AwaitCopies(Emitter& emitter, int pending) {
  if (!IsTuring(emitter))
    emitter.Call("llvm.nvvm.cp.async.wait.group", nullptr, {emitter.ir().getInt32(pending)});
}

void ShowToWarpGroups(Emitter& emitter) {
  emitter.Call("llvm.nvvm.fence.proxy.async.shared_cta", nullptr, {});
}

Value SharedAddress(Pointer pointer) {
  Emitter& emitter = pointer.emitter();
  llvm::Value* shared = InSpace(pointer, llvm::NVPTXAS::ADDRESS_SPACE_SHARED);
  return {emitter, emitter.ir().CreatePtrToInt(shared, emitter.TypeOf(kU32)), kU32};
}

bool HasAtomic(Opcode opcode, ElementType type) { return AtomicOp(opcode, type).has_value(); }

Value AtomicUpdate(Opcode opcode, Pointer address, Value x) {
  return ReadModifyWrite(AtomicOp(opcode, x.type()).value(), address, x);
}

Value AtomicExchange(Pointer address, Value x) {
  return ReadModifyWrite(llvm::AtomicRMWInst::Xchg, address, x);
}

Value AtomicCompareExchange(Pointer address, Value expected, Value x) {
  Emitter& emitter = x.emitter();
  constexpr auto kRelaxed = llvm::AtomicOrdering::Monotonic;
  llvm::Value* outcome = emitter.ir().CreateAtomicCmpXchg(
      address.raw(), expected.raw(), x.raw(), {}, kRelaxed, kRelaxed, DeviceScope(emitter));
  return {emitter, emitter.ir().CreateExtractValue(outcome, 0), x.type()};
}

Values LoadFragments(Pointer row, bool transposed) {
  llvm::Value* shared = InSpace(row, llvm::NVPTXAS::ADDRESS_SPACE_SHARED);
  return CallForFour(
      row.emitter(),
      absl::StrCat("llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4", transposed ? ".trans" : "", ".b16"),
      kU32, {shared});
}

Value RoundToTf32(Value word) {
  Emitter& emitter = word.emitter();
  Value x = Bitcast(word, kF32);
  if (!emitter.target().gpu.is_only_hopper) return Bitcast(ReducePrecision(x, kTf32Format), kU32);
  return {emitter, emitter.Call("llvm.nvvm.f2tf32.rn", emitter.TypeOf(kU32), {x.raw()}), kU32};
}

Value MultiplyFragments(ElementType type, const Values& a, const Values& b, Value sums) {
  if (IsTuring(sums.emitter())) {
    if (type != kF16) return EmulateMma(type, a, b, sums);
    sums = Mma("m16n8k8.row.col.f32.f32", {a[0], a[1], b[0]}, sums);
    return Mma("m16n8k8.row.col.f32.f32", {a[2], a[3], b[1]}, sums);
  }
  const char* variant = type == kF16    ? "m16n8k16.row.col.f32.f32"
                        : type == kBF16 ? "m16n8k16.row.col.bf16"
                        : type == kF32  ? "m16n8k8.row.col.tf32"
                                        : "m16n8k32.row.col.s8";
  return Mma(variant, {a[0], a[1], a[2], a[3], b[0], b[1]}, sums);
}

}  // namespace xjitc::gpu
