// An LLVM module that shares nothing with others, so that it can compile on a thread of its own.
// With `Emitter` it is enough to write functions without including LLVM's headers.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/hlo/element_type.h"
#include "ir/target/target.h"

namespace llvm {
class Function;
class LLVMContext;
class Module;
class Type;
}  // namespace llvm

namespace xjitc {

// How a value of `type` is held in a register.
llvm::Type* ScalarType(llvm::LLVMContext& context, ElementType type);

struct ParameterType {
  enum class Kind : uint8_t { kScalar, kPointer };

  Kind kind = Kind::kPointer;
  ElementType type = kS64;  // Of a scalar.
};

struct Signature {
  std::vector<ParameterType> parameters;
  std::optional<ElementType> result;
};

enum class Linkage : uint8_t {
  kLocal,     // Local to the unit, and never inlined.
  kHidden,    // Visible to the other objects of a program or library, but not exported from it.
  kExported,  // On a GPU, a kernel that the driver can launch.
};

struct LlvmUnit {
  // `target.device` says where this very unit runs: the host code of a GPU module is a CPU unit.
  LlvmUnit(const std::string& name, const Target& target);
  LlvmUnit(LlvmUnit&&) noexcept;
  LlvmUnit& operator=(LlvmUnit&&) noexcept;
  ~LlvmUnit();

  // A function without a body. An `Emitter` gives it one; otherwise another unit must define it.
  llvm::Function& AddFunction(const std::string& name, const Signature& signature, Linkage linkage);
  // A measure of how long the unit will take to compile.
  int64_t InstructionCount() const;

  Target target;
  std::unique_ptr<llvm::LLVMContext> context;
  std::unique_ptr<llvm::Module> module;
};

}  // namespace xjitc
