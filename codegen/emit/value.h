// Emitted values, with operators, so that code which emits math reads like math.
//
// A `Value` is a scalar or a SIMD vector of one element type. Operators pick the instruction from
// that type. A scalar beside a vector is spread over its lanes, and a number takes the type of the
// value beside it, so one routine serves a scalar, a SIMD register and a GPU thread.
//
// Arithmetic is for pred, 8- to 64-bit integers, f32 and f64, and has the machine's meaning rather
// than HLO's: integers wrap, but division by zero and shifts past the width are undefined. A value
// of a narrow type holds its bits as they lie in memory, and can only be moved, selected, converted
// and bitcast. `elementwise.h` builds HLO's ops from all this.

#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "ir/hlo/element_type.h"

namespace llvm {
class Value;
}

namespace xjitc {

class Emitter;

// The type of loop counters and offsets.
inline constexpr ElementType kIndexType = kS64;

class Value {
 public:
  Value() = default;
  Value(Emitter& emitter, llvm::Value* raw, ElementType type)
      : emitter_(&emitter), raw_(raw), type_(type) {}

  bool valid() const { return raw_ != nullptr; }
  Emitter& emitter() const { return *emitter_; }
  llvm::Value* raw() const { return raw_; }
  ElementType type() const { return type_; }
  int lanes() const;  // 1 for a scalar.
  // Of an integer or pred whose lanes are all the same constant.
  std::optional<int64_t> AsConstant() const;
  std::optional<double> AsFloatConstant() const;  // The same of an f32 or f64.

 private:
  Emitter* emitter_ = nullptr;
  llvm::Value* raw_ = nullptr;
  ElementType type_ = kIndexType;
};
using Values = std::vector<Value>;

Values Map(Values values, const std::invocable<Value> auto& change) {
  for (Value& value : values) value = change(value);
  return values;
}

// A value, or a number that will become one.
class ValueOrNumber {
 public:
  ValueOrNumber(Value value) : value_(value) {}
  ValueOrNumber(std::integral auto number) : value_(static_cast<int64_t>(number)) {}
  ValueOrNumber(double number) : value_(number) {}

  const Value* value() const { return std::get_if<Value>(&value_); }
  // A scalar constant of `type`, unless this is a value already.
  Value ToValue(Emitter& emitter, ElementType type) const;

 private:
  std::variant<Value, int64_t, double> value_;
};

// A float product that feeds a sum may be fused with it.
Value operator+(ValueOrNumber a, ValueOrNumber b);
Value operator-(ValueOrNumber a, ValueOrNumber b);
Value operator*(ValueOrNumber a, ValueOrNumber b);
Value operator/(ValueOrNumber a, ValueOrNumber b);
Value operator%(ValueOrNumber a, ValueOrNumber b);  // Of integers.
Value operator-(Value x);
// a * b + c, in one step where the target can.
Value MulAdd(ValueOrNumber a, ValueOrNumber b, ValueOrNumber c);
// The same, rounded once on any machine. One without the instruction calls libm.
Value Fma(ValueOrNumber a, ValueOrNumber b, ValueOrNumber c);

Value operator&(ValueOrNumber a, ValueOrNumber b);
Value operator|(ValueOrNumber a, ValueOrNumber b);
Value operator^(ValueOrNumber a, ValueOrNumber b);
Value operator~(Value x);
Value operator<<(ValueOrNumber a, ValueOrNumber b);
Value operator>>(ValueOrNumber a, ValueOrNumber b);  // Arithmetic on signed types, else logical.

// NaN makes all but `Ne` false.
Value operator<(ValueOrNumber a, ValueOrNumber b);
Value operator<=(ValueOrNumber a, ValueOrNumber b);
Value operator>(ValueOrNumber a, ValueOrNumber b);
Value operator>=(ValueOrNumber a, ValueOrNumber b);
Value Eq(ValueOrNumber a, ValueOrNumber b);
Value Ne(ValueOrNumber a, ValueOrNumber b);

Value Select(Value condition, ValueOrNumber on_true, ValueOrNumber on_false);
// The machine's quickest form: `b` if either is NaN.
Value Min(ValueOrNumber a, ValueOrNumber b);
Value Max(ValueOrNumber a, ValueOrNumber b);
Value Abs(Value x);
// `x`, or some fixed value where it comes from memory that was never written. Code may branch on
// that.
Value Frozen(Value x);
// Of integers. Zero gives the width.
Value CountLeadingZeros(Value x);
Value CountTrailingZeros(Value x);

// As C++ would: a float outside an integer type's range gives any value. Of narrow types it takes
// only f16 to and from f32, and f32 to bf16, where the target has that conversion. See also
// `convert.h`.
Value Cast(Value x, ElementType type);
// The same bits as another type. Between widths, the lane count changes to match.
Value Bitcast(Value x, ElementType type);

// Lanes.
Value Splat(Value x, int lanes);  // `x` is a scalar, or has those lanes already.
// `x` followed by lanes of any value, if it has fewer than `lanes`.
Value Extend(Value x, int lanes);
Value ExtractLane(Value x, ValueOrNumber lane);
Value InsertLane(Value vector, ValueOrNumber lane, Value scalar);
// Picks lanes from `a` followed by `b`; -1 stands for any value. One pick gives a scalar.
Value Shuffle(Value a, Value b, const std::vector<int>& picks);
Value Shuffle(Value a, const std::vector<int>& picks);
Value ReverseLanes(Value x);  // Where `x` is a mask that is not given, so is the result.
Value ExtractLanes(Value x, int first, int count);
Value ConcatenateLanes(const Values& parts);
// Lane 0 of each part, then lane 1 of each, and so on. A part has `lanes`, or is a scalar.
Value WeaveLanes(Values parts, int lanes);
// Transposes the matrix whose rows are `rows`. Their count and lanes are powers of two.
Values TransposeLanes(const Values& rows);
Value AnyLane(Value mask);
Value AllLanes(Value mask);
// A u64 whose bit i is lane i of `mask`, which has at most 64.
Value LaneBits(Value mask);

// The address of an element. Offsets are in elements, of any integer type, and never negative if
// unsigned. Memory needs only its element's alignment, and holds a pred as a byte of 0 or 1.
class Pointer {
 public:
  Pointer() = default;
  Pointer(Emitter& emitter, llvm::Value* raw, ElementType type)
      : emitter_(&emitter), raw_(raw), type_(type) {}

  bool valid() const { return raw_ != nullptr; }
  Emitter& emitter() const { return *emitter_; }
  llvm::Value* raw() const { return raw_; }
  ElementType type() const { return type_; }
  int alignment() const { return alignment_ > 0 ? alignment_ : ByteWidth(type_); }
  Pointer As(ElementType type) const { return {*emitter_, raw_, type}; }
  Pointer operator+(ValueOrNumber offset) const;
  // Promises the accesses through the result itself this alignment.
  Pointer Aligned(int bytes) const;

  // Where `mask` is given, its false lanes store nothing and load zero. They touch no memory,
  // unless they lie between true ones. It may be a scalar.
  Value Load(int lanes = 1, Value mask = {}) const;
  void Store(Value value, Value mask = {}) const;
  // The same for a row that is updated again and again. Under a constant mask both go in the same
  // plain pieces, so that a load need not wait for the store before it to reach the cache.
  Value LoadInPieces(int lanes, Value mask) const;
  void StoreInPieces(Value value, Value mask) const;
  // Whether a load under `mask` may have to go lane by lane.
  bool EmulatesLoad(Value mask) const;
  Value Gather(Value offsets, Value mask = {}) const;
  void Scatter(Value offsets, Value value, Value mask = {}) const;  // In lane order.
  // Starts to fetch the line into cache `level`, 1 or 2. The address need not be valid.
  void Prefetch(int level) const;

 private:
  Emitter* emitter_ = nullptr;
  llvm::Value* raw_ = nullptr;
  ElementType type_ = kU8;
  int alignment_ = 0;
};
using Pointers = std::vector<Pointer>;

Value IsSameAddress(Pointer a, Pointer b);
Pointer Select(Value condition, Pointer on_true, Pointer on_false);

}  // namespace xjitc
