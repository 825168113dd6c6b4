// Loads, stores and atomics. Each first turns its address into a generic one.

#include <algorithm>
#include <cstring>

#include "tests/fake_cuda/ptx/halves.h"
#include "tests/fake_cuda/ptx/lift.h"

namespace fake_cuda {
namespace {

// Steps hold the address and then the values.
template <typename T>
void Load(Warp& warp, const Step& step, Mask active) {
  const Lanes addresses = warp.In(step.registers[0]);
  ForEachLane(active, [&](int lane) {
    const uint8_t* bytes =
        warp.Find(addresses[lane] + step.immediate, sizeof(T) * step.count, lane, Access::kRead);
    for (int i = 0; i < step.count; ++i) {
      T value;
      std::memcpy(&value, bytes + i * sizeof(T), sizeof(T));
      warp.At(step.registers[1 + i], lane) = value;
    }
  });
}

template <typename T>
void Store(Warp& warp, const Step& step, Mask active) {
  const Lanes& addresses = warp.In(step.registers[0]);
  ForEachLane(active, [&](int lane) {
    uint8_t* bytes =
        warp.Find(addresses[lane] + step.immediate, sizeof(T) * step.count, lane, Access::kWrite);
    for (int i = 0; i < step.count; ++i) {
      auto value = static_cast<T>(warp.In(step.registers[1 + i])[lane]);
      std::memcpy(bytes + i * sizeof(T), &value, sizeof(T));
    }
  });
}

// Steps hold the address, the old value and two operands. `Update` gives the new value.
template <typename T, typename Update>
Handler Atomic(Update) {
  return [](Warp& warp, const Step& step, Mask active) {
    ForEachLane(active, [&](int lane) {
      auto input = [&](int position) { return warp.In(step.registers[position])[lane]; };
      uint8_t* bytes = warp.Find(input(0) + step.immediate, sizeof(T), lane, Access::kAtomic);
      uint64_t old = 0;
      std::memcpy(&old, bytes, sizeof(T));
      T updated = Update{}(FromBits<T>(old), FromBits<T>(input(2)), FromBits<T>(input(3)));
      std::memcpy(bytes, &updated, sizeof(T));
      warp.At(step.registers[1], lane) = old;
    });
  };
}

template <typename T>
Handler IntegerAtomic(Statement& statement) {
  using U = std::make_unsigned_t<T>;
  switch (statement.TakeOne({"add", "min", "max", "and", "or", "xor", "exch", "cas"})) {
    case 0:
      return Atomic<U>([](U old, U b, U) { return old + b; });
    case 1:
      return Atomic<T>([](T old, T b, T) { return std::min(old, b); });
    case 2:
      return Atomic<T>([](T old, T b, T) { return std::max(old, b); });
    case 3:
      return Atomic<U>([](U old, U b, U) { return old & b; });
    case 4:
      return Atomic<U>([](U old, U b, U) { return old | b; });
    case 5:
      return Atomic<U>([](U old, U b, U) { return old ^ b; });
    case 6:
      return Atomic<U>([](U, U b, U) { return b; });
    case 7:
      return Atomic<U>([](U old, U b, U c) { return old == b ? c : old; });
    default:
      return nullptr;
  }
}

float Flush(float x) { return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0F, x) : x; }

template <typename Format>
Handler HalfAtomicAdd() {
  return Atomic<uint16_t>([](uint16_t old, uint16_t b, uint16_t) {
    return Format::Narrow(Format::Widen(old) + Format::Widen(b));
  });
}

Handler AtomicOp(Statement& statement) {
  Type type = statement.type();
  if (type.count != 1) return nullptr;
  if (!type.is_float()) {
    if (type.bits == 16) return IntegerAtomic<uint16_t>(statement);
    if (type.bits == 32) {
      return type.is_signed() ? IntegerAtomic<int32_t>(statement)
                              : IntegerAtomic<uint32_t>(statement);
    }
    return type.is_signed() ? IntegerAtomic<int64_t>(statement)
                            : IntegerAtomic<uint64_t>(statement);
  }
  if (!statement.Take("add")) return nullptr;
  if (type.bits == 64) return Atomic<double>([](double old, double b, double) { return old + b; });
  if (type.bits == 32) {
    return Atomic<float>([](float old, float b, float) { return Flush(Flush(old) + Flush(b)); });
  }
  statement.Take("noftz");
  return type.kind == Type::Kind::kFloat ? HalfAtomicAdd<Half>() : HalfAtomicAdd<BrainFloat>();
}

Handler LoadOp(Type type) {
  switch (type.bytes()) {
    case 1:
      return type.is_signed() ? Load<int8_t> : Load<uint8_t>;
    case 2:
      return type.is_signed() ? Load<int16_t> : Load<uint16_t>;
    case 4:
      return type.is_signed() ? Load<int32_t> : Load<uint32_t>;
    default:
      return Load<uint64_t>;
  }
}

Handler StoreOp(Type type) {
  switch (type.bytes()) {
    case 1:
      return Store<uint8_t>;
    case 2:
      return Store<uint16_t>;
    case 4:
      return Store<uint32_t>;
    default:
      return Store<uint64_t>;
  }
}

// Where the statement's state space lies, or 0 if its addresses are generic already.
uint64_t TakeWindow(Statement& statement) {
  if (statement.TakeOne({"shared", "shared::cta"}) >= 0) return kSharedWindow;
  if (statement.Take("local")) return kLocalWindow;
  statement.TakeOne({"global", "const", "param"});
  return 0;
}

// One thread runs at a time, so every ordering holds, and there are no caches to hint at.
void TakeOrderingAndHints(Statement& statement) {
  statement.TakeOne({"weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "sc"});
  statement.TakeOne({"cta", "gpu", "gl", "sys"});
  statement.TakeOne({"ca", "cg", "cs", "cv", "lu", "wb", "wt"});
  statement.Take("nc");
}

// Steps hold the destination, the source, and how many bytes are read.
void StartCopies(Warp& warp, const Step& step, Mask active) {
  ForEachLane(active, [&](int lane) {
    Warp::Copy copy = {lane, warp.In(step.registers[0])[lane] + step.immediate, {}};
    auto size_bytes = static_cast<uint32_t>(warp.In(step.registers[2])[lane]);
    Require(size_bytes == 0 || size_bytes == copy.bytes.size(), CUDA_ERROR_NOT_SUPPORTED,
            "a partial `cp.async`");
    if (size_bytes > 0)
      std::memcpy(copy.bytes.data(),
                  warp.Find(warp.In(step.registers[1])[lane], size_bytes, lane, Access::kRead),
                  size_bytes);
    warp.StartCopy(copy);
  });
}

bool DecodeAsyncCopy(Statement& statement) {
  if (statement.Take("commit_group")) {
    statement.Emit([](Warp& warp, const Step&, Mask) { warp.CommitCopies(); }, {});
  } else if (statement.Take("wait_group")) {
    statement.Emit(
        [](Warp& warp, const Step& step, Mask) { warp.AwaitCopies(warp.In(step.registers[0])[0]); },
        {statement[0]});
  } else {
    // Only `.cg` is sure to copy 16 bytes.
    if (!statement.Take("cg") || !statement.Take("global")) return false;
    Register source =
        statement.Compute(Lift([](uint64_t a, uint64_t b) { return a + b; }),
                          {statement[1], statement.Constant(statement.operand(1).offset)});
    EmitAccess(statement, StartCopies, statement.operand(0),
               {source, statement.operands.back().registers[0]});
  }
  return true;
}

void DecodeCvta(Statement& statement) {
  uint64_t window = TakeWindow(statement);
  statement.Emit(
      Lift([](uint64_t address, uint64_t distance) { return address + distance; }),
      {statement[0], statement[1], statement.Constant(statement.Take("to") ? -window : window)});
}

}  // namespace

Step& EmitAccess(Statement& statement, Handler handler, const Operand& address,
                 std::vector<Register> values) {
  auto count = static_cast<int8_t>(values.size());
  Register base = address.registers[0];
  int64_t offset = address.offset;
  if (uint64_t window = TakeWindow(statement)) {
    // An address in a window has 32 bits, and wraps.
    Handler widen = Lift([](uint32_t a, uint32_t b, uint64_t start) { return start + (a + b); });
    base = statement.Compute(widen, {base, statement.Constant(offset), statement.Constant(window)});
    offset = 0;
  }
  values.insert(values.begin(), base);
  Step& step = statement.Emit(handler, values);
  step.immediate = offset;
  step.count = count;
  return step;
}

bool DecodeMemory(Statement& statement) {
  std::string_view name = statement.name();
  if (name == "cvta") {
    DecodeCvta(statement);
    return true;
  }
  if (name == "ld" || name == "st") {
    statement.TakeOne({"v2", "v4", "v8"});
    bool loads = name == "ld";
    EmitAccess(statement, loads ? LoadOp(statement.type()) : StoreOp(statement.type()),
               statement.operand(loads ? 1 : 0), statement.operand(loads ? 0 : 1).registers);
  } else if (name == "atom" || name == "red") {
    if (name == "red") statement.operands.insert(statement.operands.begin(), {{kSink}});
    Handler handler = AtomicOp(statement);
    if (handler == nullptr) return false;
    EmitAccess(statement, handler, statement.operand(1),
               {statement[0], statement[2], statement.operands.back().registers[0]});
  } else if (name == "cp" && statement.Take("async")) {
    return DecodeAsyncCopy(statement);
  } else if (name == "fence" && statement.Take("proxy")) {
    statement.Emit([](Warp& warp, const Step&, Mask) { warp.FenceWarpGroups(); }, {});
    return statement.Take("async") && statement.Take("shared::cta");
  } else if (name == "membar" || name == "fence") {
    if (!statement.Take("cta"))
      statement.Emit([](Warp& warp, const Step&, Mask) { warp.Fence(); }, {});
  } else {
    return false;
  }
  TakeOrderingAndHints(statement);
  return true;
}

}  // namespace fake_cuda
