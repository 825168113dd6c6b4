#include "ir/rewrite/equivalence.h"

#include <algorithm>

#include "llvm/ADT/Hashing.h"

namespace xjitc {
namespace {

// Enough of a large constant to tell it from others.
constexpr size_t kHashedConstantBytes = 256;

bool EquivalentAttrs(const Module& of_a, const Instruction& a, const Module& of_b,
                     const Instruction& b) {
  if (&of_a == &of_b && a.attrs == b.attrs) return true;
  std::vector<ComputationId> callees = a.Callees();
  if (callees.empty()) return a.attrs == b.attrs;
  auto equivalent = [&](ComputationId x, ComputationId y) {
    return (&of_a == &of_b && x == y) || Equivalent(of_a, of_a[x], of_b, of_b[y]);
  };
  if (!std::ranges::equal(callees, b.Callees(), equivalent)) return false;
  Instruction retargeted{.attrs = b.attrs};
  auto next = callees.begin();
  retargeted.ForEachCallee([&](ComputationId& callee) { callee = *next++; });
  return a.attrs == retargeted.attrs;
}

bool Equivalent(const Module& of_a, const Instruction& a, const Module& of_b,
                const Instruction& b) {
  return a.opcode == b.opcode && a.operands == b.operands && a.shape == b.shape &&
         a.shape.layout == b.shape.layout && a.shape.dynamic_mask == b.shape.dynamic_mask &&
         a.backend_config == b.backend_config && a.assigned == b.assigned &&
         EquivalentAttrs(of_a, a, of_b, b);
}

}  // namespace

bool Equivalent(const Module& module, const Instruction& a, const Instruction& b) {
  return Equivalent(module, a, module, b);
}

bool Equivalent(const Module& module, const Computation& a, const Computation& b) {
  return Equivalent(module, a, module, b);
}

bool Equivalent(const Module& of_a, const Computation& a, const Module& of_b,
                const Computation& b) {
  auto equivalent = [&](const Instruction& x, const Instruction& y) {
    return Equivalent(of_a, x, of_b, y);
  };
  return a.root == b.root && std::ranges::equal(a.instructions, b.instructions, equivalent);
}

size_t EquivalenceHash(const Instruction& instruction) {
  const Shape& shape = instruction.shape;
  llvm::hash_code hash =
      llvm::hash_combine(instruction.opcode, shape.type, llvm::hash_combine_range(shape.dims));
  for (InstId operand : instruction.operands) hash = llvm::hash_combine(hash, operand.index);
  if (const auto* constant = std::get_if<ConstantAttrs>(&instruction.attrs)) {
    std::span<const std::byte> bytes = constant->literal.bytes();
    bytes = bytes.first(std::min(bytes.size(), kHashedConstantBytes));
    hash = llvm::hash_combine(hash, llvm::hash_combine_range(bytes));
  } else if (const auto* slice = std::get_if<SliceAttrs>(&instruction.attrs)) {
    for (const SliceDimension& range : slice->slice) hash = llvm::hash_combine(hash, range.start);
  } else if (const auto* element = std::get_if<TupleIndexAttrs>(&instruction.attrs)) {
    hash = llvm::hash_combine(hash, element->index);
  } else if (const auto* parameter = std::get_if<ParameterAttrs>(&instruction.attrs)) {
    hash = llvm::hash_combine(hash, parameter->number);
  }
  return hash;
}

size_t EquivalenceHash(const Computation& computation) {
  llvm::hash_code hash = llvm::hash_value(computation.root.index);
  for (const Instruction& instruction : computation.instructions) {
    hash = llvm::hash_combine(hash, EquivalenceHash(instruction));
  }
  return hash;
}

}  // namespace xjitc
