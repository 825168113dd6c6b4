#include "codegen/emit/emitter.h"

#include "absl/strings/match.h"
#include "codegen/llvm/unit.h"
#include "ir/support/error.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/xxhash.h"

namespace xjitc {
namespace {

// LLVM takes any other loop for 32 trips. This outweighs two more levels of those.
constexpr uint32_t kHotTrips = 4096;

// Only the slots of the entry block can become registers.
llvm::AllocaInst* AddStackSlot(llvm::Function& function, llvm::Type* type) {
  return new llvm::AllocaInst(type, /*AddrSpace=*/0, "", function.getEntryBlock().begin());
}

llvm::Value* CallIntrinsic(llvm::IRBuilderBase& ir, const std::string& name,
                           llvm::Type* result_type, std::vector<llvm::Value*> arguments) {
  llvm::Intrinsic::ID id = llvm::Intrinsic::lookupIntrinsicID(name);
  if (id == llvm::Intrinsic::not_intrinsic) Bug("LLVM has no %s", name);
  if (llvm::Intrinsic::isOverloaded(id)) return ir.CreateIntrinsic(result_type, id, arguments);
  llvm::Function* callee =
      llvm::Intrinsic::getOrInsertDeclaration(ir.GetInsertBlock()->getModule(), id);
  CHECK(arguments.size() == callee->arg_size());
  for (unsigned i = 0; i < arguments.size(); ++i) {
    arguments[i] = ir.CreateBitCast(arguments[i], callee->getArg(i)->getType());
  }
  llvm::Value* result = ir.CreateCall(callee, arguments);
  return result_type->isVoidTy() ? result : ir.CreateBitCast(result, result_type);
}

}  // namespace

struct Emitter::State {
  explicit State(llvm::Function& function) : function(function), ir(function.getContext()) {}

  llvm::BasicBlock* NewBlock() const { return llvm::BasicBlock::Create(function.getContext()); }

  // Blocks join the function as they are entered, so that they lie in the order of the source.
  void Enter(llvm::BasicBlock* block) {
    block->insertInto(&function);
    ir.SetInsertPoint(block);
  }

  // Readies the current block for its terminator. The one after a `Return` has a placeholder.
  llvm::IRBuilderBase& Ending() {
    llvm::BasicBlock* block = ir.GetInsertBlock();
    if (llvm::Instruction* placeholder = block->getTerminator()) placeholder->eraseFromParent();
    ir.SetInsertPoint(block);
    return ir;
  }

  // Emits `body` as the block `block`, which goes on to `next`. Returns the block where it ended.
  llvm::BasicBlock* Fill(llvm::BasicBlock* block, absl::FunctionRef<void()> body,
                         llvm::BasicBlock* next) {
    Enter(block);
    body();
    return Ending().CreateBr(next)->getParent();
  }

  llvm::Function& function;
  llvm::IRBuilder<> ir;
  bool is_loop_hot = false;
};

Variable::Variable(Value initial) : lanes_(initial.lanes()) {
  Emitter& emitter = initial.emitter();
  slot_ = {emitter, AddStackSlot(emitter.function(), initial.raw()->getType()), initial.type()};
  Set(initial);
}

Value Variable::Get() const {
  Emitter& emitter = slot_.emitter();
  llvm::Type* type = emitter.TypeOf(slot_.type(), lanes_);
  return {emitter, emitter.ir().CreateLoad(type, slot_.raw()), slot_.type()};
}

void Variable::Set(ValueOrNumber value) const {
  Value contents = Splat(value.ToValue(slot_.emitter(), slot_.type()), lanes_);
  CHECK(contents.type() == slot_.type());
  slot_.emitter().ir().CreateStore(contents.raw(), slot_.raw());
}

Emitter::Emitter(llvm::Function& function, const Target& target)
    : function_(function), target_(target), state_(std::make_unique<State>(function)) {
  state_->Enter(state_->NewBlock());
}

Emitter::~Emitter() = default;

llvm::IRBuilderBase& Emitter::ir() const { return state_->ir; }
llvm::Module& Emitter::module() const { return *function_.getParent(); }

llvm::Type* Emitter::TypeOf(ElementType type, int lanes) const {
  llvm::Type* lane = ScalarType(ir().getContext(), type);
  return lanes == 1 ? lane : llvm::FixedVectorType::get(lane, lanes);
}

Value Emitter::Argument(int position, ElementType type) {
  return {*this, function_.getArg(position), type};
}

Pointer Emitter::PointerArgument(int position, ElementType type) {
  return {*this, function_.getArg(position), type};
}

Value Emitter::Constant(ElementType type, ValueOrNumber number, int lanes) {
  return Splat(number.ToValue(*this, type), lanes);
}

Value Emitter::Constant(const Literal& literal, int64_t index) {
  ElementType type = literal.shape().type;
  ElementType bits_type = type == kPred ? kPred : UnsignedType(8 * ByteWidth(type));
  return Bitcast(Constant(bits_type, literal.GetBits(index)), type);
}

Value Emitter::LaneNumbers(ElementType type, int lanes) {
  if (lanes == 1) return Constant(type, 0);
  std::vector<llvm::Constant*> numbers(lanes);
  for (int lane = 0; lane < lanes; ++lane) {
    numbers[lane] = llvm::cast<llvm::Constant>(Constant(type, lane).raw());
  }
  return {*this, llvm::ConstantVector::get(numbers), type};
}

Value Emitter::FirstLanes(ValueOrNumber count, int lanes) {
  Value limit = count.ToValue(*this, kIndexType);
  if (lanes == 1) return limit > 0;
  if (limit.type() != kS32) limit = Cast(Min(Max(limit, 0), lanes), kS32);
  return LaneNumbers(kS32, lanes) < limit;
}

Pointer Emitter::Table(const Literal& literal) {
  llvm::ArrayRef bytes(reinterpret_cast<const uint8_t*>(literal.bytes().data()),
                       literal.bytes().size());
  llvm::XXH128_hash_t hash = llvm::xxh3_128bits(bytes);
  std::string name = absl::StrFormat("table_%016x%016x", hash.high64, hash.low64);
  llvm::GlobalVariable* table = module().getNamedGlobal(name);
  if (!table) {
    llvm::Constant* data = llvm::ConstantDataArray::get(module().getContext(), bytes);
    table = new llvm::GlobalVariable(module(), data->getType(), /*isConstant=*/true,
                                     llvm::GlobalValue::PrivateLinkage, data, name);
    table->setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::Global);
    table->setAlignment(llvm::Align(kCacheLineBytes));
  }
  return {*this, table, literal.shape().type};
}

Pointer Emitter::StackArray(ElementType type, int64_t element_count) {
  llvm::Type* element = TypeOf(type == kPred ? kU8 : type);
  llvm::AllocaInst* slot = AddStackSlot(function_, llvm::ArrayType::get(element, element_count));
  int64_t size_bytes = std::max<int64_t>(element_count, 1) * ByteWidth(type);
  int64_t widest_access = target_.is_gpu() ? 16 : target_.cpu.vector_bytes;
  slot->setAlignment(llvm::Align(llvm::PowerOf2Ceil(std::min(size_bytes, widest_access))));
  return {*this, slot, type};
}

void Emitter::For(ValueOrNumber begin, ValueOrNumber end, ValueOrNumber step,
                  absl::FunctionRef<void(Value i)> body) {
  const Value* model = begin.value() ? begin.value() : end.value() ? end.value() : step.value();
  ElementType type = model ? model->type() : kIndexType;
  Value first = begin.ToValue(*this, type);
  If(first < end, [&] {
    bool is_known = first.AsConstant() && end.ToValue(*this, type).AsConstant() &&
                    step.ToValue(*this, type).AsConstant();
    if (is_known && (first + step < end).AsConstant() == 0) return body(first);
    llvm::BasicBlock* loop = state_->NewBlock();
    llvm::BasicBlock* after = state_->NewBlock();
    llvm::BasicBlock* before = state_->Ending().CreateBr(loop)->getParent();
    state_->Enter(loop);
    llvm::PHINode* phi = ir().CreatePHI(TypeOf(type), 2);
    Value counter(*this, phi, type);
    bool is_outer_hot = std::exchange(state_->is_loop_hot, false);
    body(counter);
    llvm::MDNode* weights = nullptr;
    if (std::exchange(state_->is_loop_hot, is_outer_hot))
      weights = llvm::MDBuilder(ir().getContext()).createBranchWeights(kHotTrips, 1);
    Value next = counter + step;
    Value again = next < end;
    phi->addIncoming(first.raw(), before);
    phi->addIncoming(next.raw(), ir().GetInsertBlock());
    state_->Ending().CreateCondBr(again.raw(), loop, after, weights);
    state_->Enter(after);
  });
}

void Emitter::MarkLoopHot() { state_->is_loop_hot = true; }

void Emitter::While(absl::FunctionRef<Value()> condition, absl::FunctionRef<void()> body) {
  llvm::BasicBlock* test = state_->NewBlock();
  llvm::BasicBlock* loop = state_->NewBlock();
  llvm::BasicBlock* after = state_->NewBlock();
  state_->Ending().CreateBr(test);
  state_->Enter(test);
  Value again = condition();
  state_->Ending().CreateCondBr(again.raw(), loop, after);
  state_->Fill(loop, body, test);
  state_->Enter(after);
}

void Emitter::If(Value condition, absl::FunctionRef<void()> then) {
  CHECK(condition.type() == kPred && condition.lanes() == 1);
  if (std::optional<int64_t> known = condition.AsConstant()) return *known ? then() : void();
  llvm::BasicBlock* taken = state_->NewBlock();
  llvm::BasicBlock* after = state_->NewBlock();
  state_->Ending().CreateCondBr(condition.raw(), taken, after);
  state_->Fill(taken, then, after);
  state_->Enter(after);
}

void Emitter::If(Value condition, absl::FunctionRef<void()> then,
                 absl::FunctionRef<void()> otherwise) {
  CHECK(condition.type() == kPred && condition.lanes() == 1);
  if (std::optional<int64_t> known = condition.AsConstant()) return *known ? then() : otherwise();
  llvm::BasicBlock* taken = state_->NewBlock();
  llvm::BasicBlock* not_taken = state_->NewBlock();
  llvm::BasicBlock* after = state_->NewBlock();
  state_->Ending().CreateCondBr(condition.raw(), taken, not_taken);
  state_->Fill(taken, then, after);
  state_->Fill(not_taken, otherwise, after);
  state_->Enter(after);
}

Value Emitter::Unless(Value condition, Value usual, absl::FunctionRef<Value()> rare) {
  if (std::optional<int64_t> known = condition.AsConstant()) return *known ? rare() : usual;
  llvm::BasicBlock* detour = state_->NewBlock();
  llvm::BasicBlock* after = state_->NewBlock();
  llvm::MDNode* unlikely = llvm::MDBuilder(ir().getContext()).createUnlikelyBranchWeights();
  llvm::BasicBlock* before =
      state_->Ending().CreateCondBr(condition.raw(), detour, after, unlikely)->getParent();
  Value exception;
  llvm::BasicBlock* detour_end =
      state_->Fill(detour, [&] { exception = Splat(rare(), usual.lanes()); }, after);
  state_->Enter(after);
  llvm::PHINode* phi = ir().CreatePHI(usual.raw()->getType(), 2);
  phi->addIncoming(usual.raw(), before);
  phi->addIncoming(exception.raw(), detour_end);
  return {*this, phi, usual.type()};
}

void Emitter::Return(Value result) {
  if (result.valid()) {
    state_->Ending().CreateRet(result.raw());
  } else {
    state_->Ending().CreateRetVoid();
  }
  state_->Enter(state_->NewBlock());
  ir().SetInsertPoint(ir().CreateUnreachable());
}

llvm::Value* Emitter::Call(const std::string& name, llvm::Type* result_type,
                           const std::vector<llvm::Value*>& arguments) {
  if (!result_type) result_type = ir().getVoidTy();
  if (absl::StartsWith(name, "llvm.")) return CallIntrinsic(ir(), name, result_type, arguments);
  std::vector<llvm::Type*> parameters;
  for (llvm::Value* argument : arguments) parameters.push_back(argument->getType());
  auto* type = llvm::FunctionType::get(result_type, parameters, /*isVarArg=*/false);
  llvm::CallInst* call = ir().CreateCall(module().getOrInsertFunction(name, type), arguments);
  call->setDoesNotThrow();
  return call;
}

Value Emitter::Call(const std::string& name, const Values& arguments) {
  std::vector<llvm::Value*> raw;
  for (Value argument : arguments) raw.push_back(argument.raw());
  return {*this, Call(name, raw[0]->getType(), raw), arguments[0].type()};
}

void Emitter::CopyBytes(Pointer to, Pointer from, ValueOrNumber size_bytes) {
  ir().CreateMemCpy(to.raw(), llvm::Align(to.alignment()), from.raw(),
                    llvm::Align(from.alignment()), size_bytes.ToValue(*this, kIndexType).raw());
}

FreeFusion::FreeFusion(Emitter& emitter) : emitter_(emitter) {
  emitter_.ir().getFastMathFlags().setAllowContract(true);
}

FreeFusion::~FreeFusion() { emitter_.ir().getFastMathFlags().setAllowContract(false); }

}  // namespace xjitc
