// Emits the body of one LLVM function. Basic blocks, phis and insertion points stay inside `For`,
// `While` and `If`, so the code that emits a loop has the shape of that loop.

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "codegen/emit/value.h"
#include "ir/hlo/literal.h"
#include "ir/target/target.h"

namespace llvm {
class Function;
class IRBuilderBase;
class Module;
class Type;
}  // namespace llvm

namespace xjitc {

// A value that emitted code can change. It lives in a register once LLVM has run.
class Variable {
 public:
  Variable() = default;
  explicit Variable(Value initial);

  Value Get() const;
  void Set(ValueOrNumber value) const;

 private:
  Value slot_;  // Holds the address, and the type of the contents.
  int lanes_ = 1;
};

class Emitter {
 public:
  // Starts the body of `function`, which `Return` ends. `target.device` says where this very
  // function runs.
  Emitter(llvm::Function& function, const Target& target);
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;
  ~Emitter();

  const Target& target() const { return target_; }
  bool has_fma() const { return target_.has_fma(); }
  bool has_avx512() const { return !target_.is_gpu() && target_.cpu.is_avx512(); }
  llvm::IRBuilderBase& ir() const;
  llvm::Function& function() const { return function_; }
  llvm::Module& module() const;
  // How a value is held in registers: i1 for pred, and an integer for a narrow type.
  llvm::Type* TypeOf(ElementType type, int lanes = 1) const;

  Value Argument(int position, ElementType type);
  Pointer PointerArgument(int position, ElementType type);

  Value Constant(ElementType type, ValueOrNumber number, int lanes = 1);
  Value Constant(const Literal& literal, int64_t index = 0);
  Value Index(int64_t number) { return Constant(kIndexType, number); }
  // {0, 1, ..., lanes - 1}.
  Value LaneNumbers(ElementType type, int lanes);
  // True in the lanes below `count`, which may be negative or above `lanes`.
  Value FirstLanes(ValueOrNumber count, int lanes);
  // Read-only data in the module, shared by all who ask for the same bytes.
  Pointer Table(const Literal& literal);
  // An array on the stack, which lasts as long as the function.
  Pointer StackArray(ElementType type, int64_t element_count);

  // for (i = begin; i < end; i += step). The counter has the type of the bounds, or `kIndexType`
  // if all are numbers. A loop known to run once or never leaves no loop behind.
  void For(ValueOrNumber begin, ValueOrNumber end, ValueOrNumber step,
           absl::FunctionRef<void(Value i)> body);
  void For(ValueOrNumber count, absl::FunctionRef<void(Value i)> body) { For(0, count, 1, body); }
  // Gives the values of the innermost `For` that is being emitted the first claim on registers.
  // LLVM would otherwise favour the deepest loop around, however seldom that repeats.
  void MarkLoopHot();
  void While(absl::FunctionRef<Value()> condition, absl::FunctionRef<void()> body);
  // A constant condition emits only the side that it takes.
  void If(Value condition, absl::FunctionRef<void()> then);
  void If(Value condition, absl::FunctionRef<void()> then, absl::FunctionRef<void()> otherwise);
  // `usual`, unless the scalar `condition` holds: then what `rare` computes, out of line.
  Value Unless(Value condition, Value usual, absl::FunctionRef<Value()> rare);
  // May be called anywhere, and must end the function. What is emitted after it never runs.
  void Return(Value result = {});

  // Calls an intrinsic ("llvm.fabs") or an external function, which is declared on first use. An
  // intrinsic's overload follows from the types. A null `result_type` means void. An intrinsic
  // that has no overloads takes and gives any types of the right size.
  llvm::Value* Call(const std::string& name, llvm::Type* result_type,
                    const std::vector<llvm::Value*>& arguments);
  // The same for a function of values, whose result is like its first argument.
  Value Call(const std::string& name, const Values& arguments);
  // The two ranges must not overlap.
  void CopyBytes(Pointer to, Pointer from, ValueOrNumber size_bytes);

 private:
  struct State;

  llvm::Function& function_;
  const Target target_;
  std::unique_ptr<State> state_;
};

// Each float operation rounds by itself and only `MulAdd` fuses, so that a value has the same bits
// wherever it is computed. While one of these lives, LLVM may fuse any product into a sum. That is
// for the inside of an op that is computed once.
class FreeFusion {
 public:
  explicit FreeFusion(Emitter& emitter);
  FreeFusion(const FreeFusion&) = delete;
  FreeFusion& operator=(const FreeFusion&) = delete;
  ~FreeFusion();

 private:
  Emitter& emitter_;
};

}  // namespace xjitc
