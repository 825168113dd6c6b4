// The arithmetic of `value.h`. Integer identities such as `x + 0` fold here, so that index
// arithmetic on constants, and masks that are always true, leave no instructions behind.

#include "codegen/emit/value.h"

#include "codegen/emit/emitter.h"
#include "ir/support/error.h"
#include "llvm/IR/IRBuilder.h"

namespace xjitc {
namespace {

using LlvmOp = llvm::Instruction;
using Predicate = llvm::CmpInst::Predicate;

// What to use on each kind of type. Pred counts as unsigned.
template <typename T>
struct ByKind {
  T on_float;
  T on_signed;
  T on_unsigned;

  T operator[](ElementType type) const {
    return IsFloat(type) ? on_float : IsSigned(type) ? on_signed : on_unsigned;
  }
};

// Two values of one type and lane count.
std::pair<Value, Value> Unify(const ValueOrNumber& a, const ValueOrNumber& b) {
  const Value* model = a.value() ? a.value() : b.value();
  CHECK(model != nullptr && model->valid());
  Value x = a.ToValue(model->emitter(), model->type());
  Value y = b.ToValue(model->emitter(), model->type());
  if (x.type() != y.type()) Bug("%s meets %s", Spelling(x.type()), Spelling(y.type()));
  int lanes = std::max(x.lanes(), y.lanes());
  return {Splat(x, lanes), Splat(y, lanes)};
}

Value Like(Value model, llvm::Value* raw) { return {model.emitter(), raw, model.type()}; }

const llvm::Constant* SplatConstant(llvm::Value* raw) {
  auto* constant = llvm::dyn_cast_or_null<llvm::Constant>(raw);
  return constant && raw->getType()->isVectorTy() ? constant->getSplatValue() : constant;
}

llvm::Value* FoldIdentity(LlvmOp::BinaryOps op, llvm::Value* a, llvm::Value* b) {
  llvm::Type* type = a->getType();
  if (!type->isIntOrIntVectorTy()) return nullptr;
  if (LlvmOp::isCommutative(op) && llvm::isa<llvm::Constant>(a)) std::swap(a, b);
  if (!llvm::isa<llvm::Constant>(b)) return nullptr;
  if (b == llvm::ConstantExpr::getBinOpIdentity(op, type, /*AllowRHSConstant=*/true)) return a;
  if (b == llvm::ConstantExpr::getBinOpAbsorber(op, type)) return b;
  bool is_remainder = op == LlvmOp::SRem || op == LlvmOp::URem;
  if (is_remainder && llvm::cast<llvm::Constant>(b)->isOneValue()) {
    return llvm::Constant::getNullValue(type);
  }
  return nullptr;
}

Value Arithmetic(ByKind<LlvmOp::BinaryOps> ops, const ValueOrNumber& a, const ValueOrNumber& b) {
  auto [x, y] = Unify(a, b);
  CHECK(!IsNarrow(x.type()));
  LlvmOp::BinaryOps op = ops[x.type()];
  if (llvm::Value* folded = FoldIdentity(op, x.raw(), y.raw())) return Like(x, folded);
  return Like(x, x.emitter().ir().CreateBinOp(op, x.raw(), y.raw()));
}

Value IntegerArithmetic(LlvmOp::BinaryOps on_signed, LlvmOp::BinaryOps on_unsigned,
                        const ValueOrNumber& a, const ValueOrNumber& b) {
  CHECK(!IsFloat((a.value() ? a : b).value()->type()));
  return Arithmetic({on_signed, on_signed, on_unsigned}, a, b);
}

Value Compare(ByKind<Predicate> predicates, const ValueOrNumber& a, const ValueOrNumber& b) {
  auto [x, y] = Unify(a, b);
  CHECK(!IsNarrow(x.type()));
  return {x.emitter(), x.emitter().ir().CreateCmp(predicates[x.type()], x.raw(), y.raw()), kPred};
}

Value CountZeros(const char* intrinsic, Value x) {
  llvm::Value* zero_is_poison = x.emitter().ir().getFalse();
  return Like(x, x.emitter().Call(intrinsic, x.raw()->getType(), {x.raw(), zero_is_poison}));
}

// A float of 16 bits is held as an integer, which LLVM must see as what it is to convert it.
Value CastHalf(Value x, ElementType type) {
  llvm::IRBuilderBase& ir = x.emitter().ir();
  llvm::Type* half =
      x.raw()->getType()->getWithNewType(type == kBF16 ? ir.getBFloatTy() : ir.getHalfTy());
  llvm::Type* result = x.emitter().TypeOf(type, x.lanes());
  CHECK(x.type() == kF32 || type == kF32);
  llvm::Value* raw = type == kF32 ? ir.CreateFPExt(ir.CreateBitCast(x.raw(), half), result)
                                  : ir.CreateBitCast(ir.CreateFPTrunc(x.raw(), half), result);
  return {x.emitter(), raw, type};
}

}  // namespace

int Value::lanes() const {
  auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(raw_->getType());
  return vector ? static_cast<int>(vector->getNumElements()) : 1;
}

std::optional<int64_t> Value::AsConstant() const {
  auto* constant = llvm::dyn_cast_or_null<llvm::ConstantInt>(SplatConstant(raw_));
  if (!constant || IsFloat(type_)) return std::nullopt;
  return IsSigned(type_) ? constant->getSExtValue()
                         : static_cast<int64_t>(constant->getZExtValue());
}

std::optional<double> Value::AsFloatConstant() const {
  auto* constant = llvm::dyn_cast_or_null<llvm::ConstantFP>(SplatConstant(raw_));
  if (!constant) return std::nullopt;
  return constant->getValueAPF().convertToDouble();
}

Value ValueOrNumber::ToValue(Emitter& emitter, ElementType type) const {
  if (value()) return *value();
  const int64_t* integer = std::get_if<int64_t>(&value_);
  double real = integer ? static_cast<double>(*integer) : std::get<double>(value_);
  llvm::Type* held = emitter.TypeOf(type);
  if (held->isFloatingPointTy()) return {emitter, llvm::ConstantFP::get(held, real), type};
  if (IsFloat(type)) return emitter.Constant(Literal::FromDouble(type, real));
  uint64_t bits = integer ? *integer : static_cast<int64_t>(real);
  bits &= llvm::maskTrailingOnes<uint64_t>(BitWidth(type));
  return {emitter, llvm::ConstantInt::get(held, bits), type};
}

Value operator+(ValueOrNumber a, ValueOrNumber b) {
  return Arithmetic({LlvmOp::FAdd, LlvmOp::Add, LlvmOp::Add}, a, b);
}
Value operator-(ValueOrNumber a, ValueOrNumber b) {
  return Arithmetic({LlvmOp::FSub, LlvmOp::Sub, LlvmOp::Sub}, a, b);
}
Value operator*(ValueOrNumber a, ValueOrNumber b) {
  return Arithmetic({LlvmOp::FMul, LlvmOp::Mul, LlvmOp::Mul}, a, b);
}
Value operator/(ValueOrNumber a, ValueOrNumber b) {
  return Arithmetic({LlvmOp::FDiv, LlvmOp::SDiv, LlvmOp::UDiv}, a, b);
}
Value operator%(ValueOrNumber a, ValueOrNumber b) {
  return IntegerArithmetic(LlvmOp::SRem, LlvmOp::URem, a, b);
}
Value operator-(Value x) {
  return IsFloat(x.type()) ? Like(x, x.emitter().ir().CreateFNeg(x.raw())) : 0 - x;
}

Value Fma(ValueOrNumber a, ValueOrNumber b, ValueOrNumber c) {
  auto [x, y] = Unify(a, b);
  auto [factor, addend] = Unify(x, c);
  return x.emitter().Call("llvm.fma", {factor, Splat(y, factor.lanes()), addend});
}

Value MulAdd(ValueOrNumber a, ValueOrNumber b, ValueOrNumber c) {
  auto [x, y] = Unify(a, b);
  return IsFloat(x.type()) && x.emitter().has_fma() ? Fma(x, y, c) : x * y + c;
}

Value operator&(ValueOrNumber a, ValueOrNumber b) {
  return IntegerArithmetic(LlvmOp::And, LlvmOp::And, a, b);
}
Value operator|(ValueOrNumber a, ValueOrNumber b) {
  return IntegerArithmetic(LlvmOp::Or, LlvmOp::Or, a, b);
}
Value operator^(ValueOrNumber a, ValueOrNumber b) {
  return IntegerArithmetic(LlvmOp::Xor, LlvmOp::Xor, a, b);
}
Value operator~(Value x) { return x ^ -1; }
Value operator<<(ValueOrNumber a, ValueOrNumber b) {
  return IntegerArithmetic(LlvmOp::Shl, LlvmOp::Shl, a, b);
}
Value operator>>(ValueOrNumber a, ValueOrNumber b) {
  return IntegerArithmetic(LlvmOp::AShr, LlvmOp::LShr, a, b);
}

Value operator<(ValueOrNumber a, ValueOrNumber b) {
  return Compare({Predicate::FCMP_OLT, Predicate::ICMP_SLT, Predicate::ICMP_ULT}, a, b);
}
Value operator<=(ValueOrNumber a, ValueOrNumber b) {
  return Compare({Predicate::FCMP_OLE, Predicate::ICMP_SLE, Predicate::ICMP_ULE}, a, b);
}
Value operator>(ValueOrNumber a, ValueOrNumber b) {
  return Compare({Predicate::FCMP_OGT, Predicate::ICMP_SGT, Predicate::ICMP_UGT}, a, b);
}
Value operator>=(ValueOrNumber a, ValueOrNumber b) {
  return Compare({Predicate::FCMP_OGE, Predicate::ICMP_SGE, Predicate::ICMP_UGE}, a, b);
}
Value Eq(ValueOrNumber a, ValueOrNumber b) {
  return Compare({Predicate::FCMP_OEQ, Predicate::ICMP_EQ, Predicate::ICMP_EQ}, a, b);
}
Value Ne(ValueOrNumber a, ValueOrNumber b) {
  return Compare({Predicate::FCMP_UNE, Predicate::ICMP_NE, Predicate::ICMP_NE}, a, b);
}

Value Select(Value condition, ValueOrNumber on_true, ValueOrNumber on_false) {
  Emitter& emitter = condition.emitter();
  if (!on_false.value() && !on_true.value()) on_true = on_true.ToValue(emitter, kIndexType);
  auto [x, y] = Unify(on_true, on_false);
  int lanes = std::max(x.lanes(), condition.lanes());
  if (std::optional<int64_t> known = condition.AsConstant()) return Splat(*known ? x : y, lanes);
  x = Splat(x, lanes);
  y = Splat(y, lanes);
  return Like(x, emitter.ir().CreateSelect(condition.raw(), x.raw(), y.raw()));
}

Value Min(ValueOrNumber a, ValueOrNumber b) {
  auto [x, y] = Unify(a, b);
  if (IsFloat(x.type()) || (x.AsConstant() && y.AsConstant())) return Select(x < y, x, y);
  return x.emitter().Call(IsSigned(x.type()) ? "llvm.smin" : "llvm.umin", {x, y});
}

Value Max(ValueOrNumber a, ValueOrNumber b) {
  auto [x, y] = Unify(a, b);
  if (IsFloat(x.type()) || (x.AsConstant() && y.AsConstant())) return Select(x > y, x, y);
  return x.emitter().Call(IsSigned(x.type()) ? "llvm.smax" : "llvm.umax", {x, y});
}

Value Frozen(Value x) {
  if (x.AsConstant()) return x;
  return {x.emitter(), x.emitter().ir().CreateFreeze(x.raw()), x.type()};
}

Value Abs(Value x) {
  if (IsFloat(x.type())) return x.emitter().Call("llvm.fabs", {x});
  return IsSigned(x.type()) ? Select(x < 0, -x, x) : x;
}

Value CountLeadingZeros(Value x) { return CountZeros("llvm.ctlz", x); }
Value CountTrailingZeros(Value x) { return CountZeros("llvm.cttz", x); }

Value Cast(Value x, ElementType type) {
  if (x.type() == type) return x;
  if (x.type() == kF16 || type == kF16 || type == kBF16) return CastHalf(x, type);
  CHECK(!IsNarrow(x.type()) && !IsNarrow(type));
  if (type == kPred) return Ne(x, 0);
  llvm::IRBuilderBase& ir = x.emitter().ir();
  llvm::Type* result = x.emitter().TypeOf(type, x.lanes());
  auto op = llvm::CastInst::getCastOpcode(x.raw(), IsSigned(x.type()), result, IsSigned(type));
  llvm::Value* raw = ir.CreateCast(op, x.raw(), result);
  // LLVM's result for a float out of range is poison, which would spread.
  if (IsFloat(x.type()) && !IsFloat(type)) raw = ir.CreateFreeze(raw);
  return {x.emitter(), raw, type};
}

Value Bitcast(Value x, ElementType type) {
  Emitter& emitter = x.emitter();
  int64_t total_bits = int64_t{x.raw()->getType()->getScalarSizeInBits()} * x.lanes();
  int64_t lane_bits = emitter.TypeOf(type)->getScalarSizeInBits();
  CHECK(total_bits % lane_bits == 0);
  llvm::Type* result = emitter.TypeOf(type, static_cast<int>(total_bits / lane_bits));
  return {emitter, emitter.ir().CreateBitCast(x.raw(), result), type};
}

}  // namespace xjitc
