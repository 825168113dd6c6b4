// One PTX instruction on its way to becoming steps.
//
// A decoder takes the modifiers that it understands. One left over is an error, so that nothing is
// ever run with part of its meaning ignored.

#pragma once

#include <cfenv>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "tests/fake_cuda/ptx/kernel.h"

namespace fake_cuda {

struct Type {
  enum class Kind : uint8_t { kPredicate, kBits, kUnsigned, kSigned, kFloat, kBrainFloat };

  Kind kind;
  int bits;       // Of one element.
  int count = 1;  // 2 for `f16x2`.

  static std::optional<Type> Named(std::string_view name);
  bool is_float() const { return kind == Kind::kFloat || kind == Kind::kBrainFloat; }
  bool is_signed() const { return kind == Kind::kSigned; }
  int bytes() const { return bits * count / 8; }
  Type element() const { return {kind, bits}; }
};

// In the order of `.rn`, `.rz`, `.rm` and `.rp`.
inline constexpr int kRoundingModes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};

struct Operand {
  std::vector<Register> registers;  // Several for `{a, b}` and `a|b`.
  int64_t offset = 0;               // Of `[a+4]`.
};

// Hands out a kernel's registers.
class RegisterPool {
 public:
  explicit RegisterPool(Kernel& kernel) : kernel_(kernel) {}

  Register Fresh() { return kernel_.register_count++; }
  Register Constant(uint64_t bits);
  // The same register for the same number: it lives for one statement.
  Register Temporary(size_t number);

 private:
  Kernel& kernel_;
  std::map<uint64_t, Register> constants_;
  std::vector<Register> temporaries_;
};

class Statement {
 public:
  // `prototype` gives each step its guard and line.
  Statement(std::string_view mnemonic, const Step& prototype, Kernel& kernel, RegisterPool& pool);

  std::string_view name() const { return name_; }
  Type type(size_t position = 0) const;
  bool is_float() const { return !types_.empty() && types_[0].is_float(); }
  bool Take(std::string_view modifier);
  // The position in `choices` of the modifier that is there, or -1.
  int TakeOne(std::initializer_list<std::string_view> choices);
  void CheckAllTaken() const;

  std::vector<Operand> operands;
  const Operand& operand(size_t position) const;
  Register operator[](size_t position) const { return operand(position).registers[0]; }
  // Those of all the operands, in order.
  std::vector<Register> Registers() const;

  Register Constant(uint64_t bits) { return pool_.Constant(bits); }
  Register Temporary() { return pool_.Temporary(temporary_count_++); }
  Step& Emit(Handler handler, const std::vector<Register>& registers);
  // For one with more operands than a step holds.
  Step& EmitClosure(std::function<void(Warp&)> run);
  // Emits a step whose result is a new temporary.
  Register Compute(Handler handler, std::vector<Register> inputs);

 private:
  std::string_view mnemonic_;
  std::string_view name_;
  std::vector<Type> types_;
  std::vector<std::string_view> modifiers_;
  Step prototype_;
  Kernel& kernel_;
  RegisterPool& pool_;
  size_t temporary_count_ = 0;
};

// Each emits the steps of one family of instructions, or returns false if this is none of them.
bool DecodeMove(Statement& statement);
bool DecodeMemory(Statement& statement);
bool DecodeCollective(Statement& statement);
bool DecodeWarpGroup(Statement& statement);
bool DecodeConvert(Statement& statement);
bool DecodeFloat(Statement& statement);
bool DecodeInteger(Statement& statement);

// Pieces that several families use.
void EmitMove(Statement& statement, Register to, Register from);
// The elements of a packed value, lowest first.
std::vector<Register> EmitUnpack(Statement& statement, Register packed, int bits, int count);
void EmitPack(Statement& statement, Register to, const std::vector<Register>& elements, int bits);
// Emits a step that holds `address`, made generic, and then `values`.
Step& EmitAccess(Statement& statement, Handler handler, const Operand& address,
                 std::vector<Register> values);
// Ends a `setp`: joins `truth` with a third operand if there is one, and writes the results.
void EmitComparisonResult(Statement& statement, Register truth);

}  // namespace fake_cuda
