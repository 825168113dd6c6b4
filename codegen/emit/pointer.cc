// Loads and stores, and their masks on machines that have no masked instruction.
//
// LLVM would expand such an access into a branch for every lane, which is slow to compile and to
// run. Here a mask that is all true at run time takes a plain access, and any other a short loop.

#include <climits>

#include "codegen/emit/emitter.h"
#include "codegen/emit/loops.h"
#include "codegen/emit/value.h"
#include "ir/support/error.h"
#include "llvm/IR/IRBuilder.h"

namespace xjitc {
namespace {

constexpr int kMaxLoopLanes = 64;  // What `LaneBits` can hold.

ElementType MemoryType(ElementType type) { return type == kPred ? kU8 : type; }

bool IsAlwaysTrue(Value mask) { return !mask.valid() || mask.AsConstant() == 1; }

Value Zeros(Pointer pointer, int lanes) {
  llvm::Type* type = pointer.emitter().TypeOf(pointer.type(), lanes);
  return {pointer.emitter(), llvm::Constant::getNullValue(type), pointer.type()};
}

// A GPU predicates each lane's access, which is what LLVM's expansion gives.
bool MasksAnyAccess(const Target& target) { return target.is_gpu() || target.cpu.is_avx512(); }

bool UsesMaskedIntrinsic(Pointer pointer, int lanes) {
  const Target& target = pointer.emitter().target();
  return MasksAnyAccess(target) || lanes > kMaxLoopLanes ||
         (target.cpu.has_masked_memory && ByteWidth(pointer.type()) >= 4);
}

// The most lanes of one masked access. For AVX that is one register: see
// `codegen/llvm/avx_masked_loads.h`.
int MaxMaskedLanes(Pointer pointer) {
  const Target& target = pointer.emitter().target();
  if (MasksAnyAccess(target) || !target.cpu.has_masked_memory) return INT_MAX;
  return ByteWidth(pointer.type()) < 4 ? kMaxLoopLanes
                                       : target.cpu.vector_bytes / ByteWidth(pointer.type());
}

// LLVM 22 for AArch64 drops a lane when it stores three bytes that were truncated from 64 bits.
bool IsMiscompiledStore(Value value) {
  const Target& target = value.emitter().target();
  return !target.is_gpu() && target.cpu.architecture == Architecture::kAArch64 &&
         value.lanes() == 3 && ByteWidth(value.type()) == 1;
}

bool UsesMaskedGather(Pointer pointer) {
  const Emitter& emitter = pointer.emitter();
  return emitter.target().is_gpu() || (emitter.has_avx512() && ByteWidth(pointer.type()) >= 4);
}

struct LaneRun {
  int first = 0;
  int count = 0;
};

// From the first to the last true lane of a constant mask.
std::optional<LaneRun> ConstantSpan(Value mask) {
  if (!llvm::isa<llvm::Constant>(mask.raw())) return std::nullopt;
  std::optional<LaneRun> span;
  for (int lane = 0; lane < mask.lanes(); ++lane) {
    if (ExtractLane(mask, lane).AsConstant() != 1) continue;
    if (!span) span = {.first = lane};
    span->count = lane + 1 - span->first;
  }
  return span;
}

// The same, if it has no gaps.
std::optional<LaneRun> ConstantRun(Value mask) {
  std::optional<LaneRun> span = ConstantSpan(mask);
  return span && IsAlwaysTrue(ExtractLanes(mask, span->first, span->count)) ? span : std::nullopt;
}

// AVX's takes AMD's cores a dozen cycles, and no load gets its value until it has reached the
// cache.
bool UsesMaskedStore(Pointer pointer, Value mask) {
  return UsesMaskedIntrinsic(pointer, mask.lanes()) &&
         (MasksAnyAccess(pointer.emitter().target()) || !ConstantRun(mask));
}

// Powers of two that make up the true lanes, if those are a constant run from the first.
std::vector<LaneRun> Pieces(Value mask) {
  std::optional<LaneRun> run = ConstantRun(mask);
  std::vector<LaneRun> pieces;
  for (int first = 0; run && run->first == 0 && first < run->count; first += pieces.back().count)
    pieces.push_back({first, static_cast<int>(FloorPowerOfTwo(run->count - first))});
  return pieces;
}

void CopyLanes(Pointer to, Pointer from, Value mask) {
  ForEachTrueLane(mask, [&](Value lane) { (to + lane).Store((from + lane).Load()); });
}

Value EmulateMaskedLoad(Pointer pointer, Value mask) {
  int lanes = mask.lanes();
  // The gaps between two elements of an array lie in it too.
  if (std::optional<LaneRun> span = ConstantSpan(mask)) {
    std::vector<int> picks(lanes, span->count);
    for (int lane = 0; lane < lanes; ++lane) {
      if (ExtractLane(mask, lane).AsConstant() == 1) picks[lane] = lane - span->first;
    }
    return Shuffle((pointer + span->first).Load(span->count), Zeros(pointer, 1), picks);
  }
  Variable result(Zeros(pointer, lanes));
  pointer.emitter().If(
      AllLanes(mask), [&] { result.Set(pointer.Load(lanes)); },
      [&] {
        Pointer staging = pointer.emitter().StackArray(pointer.type(), lanes);
        staging.Store(Zeros(pointer, lanes));
        CopyLanes(staging, pointer, mask);
        result.Set(staging.Load(lanes));
      });
  return result.Get();
}

void EmulateMaskedStore(Pointer pointer, Value value, Value mask) {
  if (std::optional<LaneRun> run = ConstantRun(mask)) {
    (pointer + run->first).Store(ExtractLanes(value, run->first, run->count));
    return;
  }
  pointer.emitter().If(
      AllLanes(mask), [&] { pointer.Store(value); },
      [&] {
        Pointer staging = pointer.emitter().StackArray(pointer.type(), value.lanes());
        staging.Store(value);
        CopyLanes(pointer, staging, mask);
      });
}

// The addresses of a gather or scatter, with `spare` in the false lanes, so that it needs no mask.
llvm::Value* Redirect(Pointer addresses, Value mask, Pointer spare) {
  llvm::IRBuilderBase& ir = mask.emitter().ir();
  return ir.CreateSelect(mask.raw(), addresses.raw(),
                         ir.CreateVectorSplat(mask.lanes(), spare.raw()));
}

}  // namespace

Pointer Pointer::operator+(ValueOrNumber offset) const {
  Value index = offset.ToValue(*emitter_, kIndexType);
  if (index.AsConstant() == 0 && index.lanes() == 1) return {*emitter_, raw_, type_};
  if (!IsSigned(index.type())) index = Cast(index, kIndexType);
  llvm::Type* element = emitter_->TypeOf(MemoryType(type_));
  return {*emitter_, emitter_->ir().CreateGEP(element, raw_, index.raw()), type_};
}

Pointer Pointer::Aligned(int bytes) const {
  Pointer result = *this;
  result.alignment_ = bytes;
  return result;
}

Value Pointer::Load(int lanes, Value mask) const {
  if (type_ == kPred) return Cast(As(kU8).Aligned(alignment()).Load(lanes, mask), kPred);
  llvm::IRBuilderBase& ir = emitter_->ir();
  llvm::Type* type = emitter_->TypeOf(type_, lanes);
  llvm::Align align(alignment());
  if (IsAlwaysTrue(mask)) return {*emitter_, ir.CreateAlignedLoad(type, raw_, align), type_};
  Value zeros = Zeros(*this, lanes);
  if (mask.AsConstant()) return zeros;
  if (mask.lanes() == 1) {
    Variable result(zeros);
    emitter_->If(mask, [&] { result.Set(Load(lanes)); });
    return result.Get();
  }
  CHECK(mask.lanes() == lanes);
  if (int most = MaxMaskedLanes(*this); lanes > most) {
    Value head = Load(most, ExtractLanes(mask, 0, most));
    Value rest = (*this + most).Load(lanes - most, ExtractLanes(mask, most, lanes - most));
    return ConcatenateLanes({head, rest});
  }
  if (!UsesMaskedIntrinsic(*this, lanes)) return EmulateMaskedLoad(*this, mask);
  return {*emitter_, ir.CreateMaskedLoad(type, raw_, align, mask.raw(), zeros.raw()), type_};
}

bool Pointer::EmulatesLoad(Value mask) const {
  return mask.valid() && mask.lanes() > 1 && !llvm::isa<llvm::Constant>(mask.raw()) &&
         !UsesMaskedIntrinsic(*this, std::min(mask.lanes(), kMaxLoopLanes));
}

void Pointer::Store(Value value, Value mask) const {
  if (value.type() != type_) Bug("%s stored as %s", Spelling(value.type()), Spelling(type_));
  if (type_ == kPred) return As(kU8).Aligned(alignment()).Store(Cast(value, kU8), mask);
  if (mask.valid() && mask.lanes() > 1) value = Splat(value, mask.lanes());
  llvm::Align align(alignment());
  if (IsAlwaysTrue(mask) && IsMiscompiledStore(value)) {
    for (int lane = 0; lane < value.lanes(); ++lane)
      (*this + lane).Store(ExtractLanes(value, lane, 1));
  } else if (IsAlwaysTrue(mask)) {
    emitter_->ir().CreateAlignedStore(value.raw(), raw_, align);
  } else if (mask.lanes() == 1 || mask.AsConstant()) {
    emitter_->If(AnyLane(mask), [&] { Store(value); });
  } else if (int most = MaxMaskedLanes(*this); value.lanes() > most) {
    int rest = value.lanes() - most;
    Store(ExtractLanes(value, 0, most), ExtractLanes(mask, 0, most));
    (*this + most).Store(ExtractLanes(value, most, rest), ExtractLanes(mask, most, rest));
  } else if (UsesMaskedStore(*this, mask)) {
    emitter_->ir().CreateMaskedStore(value.raw(), raw_, align, mask.raw());
  } else {
    EmulateMaskedStore(*this, value, mask);
  }
}

Value Pointer::LoadInPieces(int lanes, Value mask) const {
  Values parts;
  for (auto [first, count] : Pieces(mask)) parts.push_back((*this + first).Load(count));
  if (parts.empty()) return Load(lanes, mask);
  Value run = ConcatenateLanes(parts);
  return run.lanes() == lanes ? run : ConcatenateLanes({run, Zeros(*this, lanes - run.lanes())});
}

void Pointer::StoreInPieces(Value value, Value mask) const {
  std::vector<LaneRun> pieces = Pieces(mask);
  if (pieces.empty()) return Store(value, mask);
  for (auto [first, count] : pieces) (*this + first).Store(ExtractLanes(value, first, count));
}

Value Pointer::Gather(Value offsets, Value mask) const {
  if (type_ == kPred) return Cast(As(kU8).Gather(offsets, mask), kPred);
  int lanes = std::max(offsets.lanes(), mask.valid() ? mask.lanes() : 1);
  Pointer addresses = *this + Splat(offsets, lanes);
  if (lanes == 1) return addresses.Load(1, mask);
  llvm::Value* raw_addresses = addresses.raw();
  llvm::Value* raw_mask = IsAlwaysTrue(mask) ? nullptr : Splat(mask, lanes).raw();
  if (raw_mask && !UsesMaskedGather(*this)) {
    Pointer zero = emitter_->Table(Literal(Shape::Array(kU64)));
    raw_addresses = Redirect(addresses, Splat(mask, lanes), zero);
    raw_mask = nullptr;
  }
  Value zeros = Zeros(*this, lanes);
  llvm::Value* result = emitter_->ir().CreateMaskedGather(
      zeros.raw()->getType(), raw_addresses, llvm::Align(ByteWidth(type_)), raw_mask, zeros.raw());
  return {*emitter_, result, type_};
}

void Pointer::Scatter(Value offsets, Value value, Value mask) const {
  if (type_ == kPred) return As(kU8).Scatter(offsets, Cast(value, kU8), mask);
  int lanes = std::max({offsets.lanes(), value.lanes(), mask.valid() ? mask.lanes() : 1});
  Pointer addresses = *this + Splat(offsets, lanes);
  if (lanes == 1) return addresses.Store(value, mask);
  llvm::Value* raw_addresses = addresses.raw();
  llvm::Value* raw_mask = IsAlwaysTrue(mask) ? nullptr : Splat(mask, lanes).raw();
  if (raw_mask && !UsesMaskedGather(*this)) {
    raw_addresses = Redirect(addresses, Splat(mask, lanes), emitter_->StackArray(type_, 1));
    raw_mask = nullptr;
  }
  emitter_->ir().CreateMaskedScatter(Splat(value, lanes).raw(), raw_addresses,
                                     llvm::Align(ByteWidth(type_)), raw_mask);
}

void Pointer::Prefetch(int level) const {
  if (emitter_->target().is_gpu()) return;
  llvm::IRBuilderBase& ir = emitter_->ir();
  llvm::Value* for_reading = ir.getInt32(0);
  llvm::Value* locality = ir.getInt32(4 - level);
  llvm::Value* of_data = ir.getInt32(1);
  emitter_->Call("llvm.prefetch", nullptr, {raw_, for_reading, locality, of_data});
}

Value IsSameAddress(Pointer a, Pointer b) {
  return {a.emitter(), a.emitter().ir().CreateICmpEQ(a.raw(), b.raw()), kPred};
}

Pointer Select(Value condition, Pointer on_true, Pointer on_false) {
  if (std::optional<int64_t> known = condition.AsConstant()) return *known ? on_true : on_false;
  Emitter& emitter = condition.emitter();
  return {emitter, emitter.ir().CreateSelect(condition.raw(), on_true.raw(), on_false.raw()),
          on_true.type()};
}

}  // namespace xjitc
