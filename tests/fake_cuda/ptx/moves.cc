// Instructions that move bits between registers, whatever their type.

#include "tests/fake_cuda/ptx/lift.h"

namespace fake_cuda {
namespace {

void DecodeMov(Statement& statement) {
  int bits = statement.type().bits;
  const std::vector<Register>& to = statement.operand(0).registers;
  const std::vector<Register>& from = statement.operand(1).registers;
  if (to.size() == 1) {
    if (from.size() == 1) return EmitMove(statement, to[0], from[0]);
    return EmitPack(statement, to[0], from, bits / std::ssize(from));
  }
  std::vector<Register> elements = EmitUnpack(statement, from[0], bits / to.size(), to.size());
  for (size_t i = 0; i < to.size(); ++i) EmitMove(statement, to[i], elements[i]);
}

// Each nibble of `selector` picks one of eight bytes; its top bit asks for that byte's sign.
uint32_t Permute(uint32_t low, uint32_t high, uint32_t selector) {
  uint64_t bytes = uint64_t{high} << 32 | low;
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i, selector >>= 4) {
    uint32_t byte = bytes >> (selector & 7) * 8 & 0xFF;
    if ((selector & 8) != 0) byte = byte >= 0x80 ? 0xFF : 0;
    result |= byte << i * 8;
  }
  return result;
}

}  // namespace

void EmitMove(Statement& statement, Register to, Register from) {
  statement.Emit(Lift([](uint64_t x) { return x; }), {to, from});
}

std::vector<Register> EmitUnpack(Statement& statement, Register packed, int bits, int count) {
  Handler shift = Lift([](uint64_t x, uint64_t distance) { return x >> distance; });
  std::vector<Register> elements;
  for (int i = 0; i < count; ++i) {
    elements.push_back(statement.Compute(shift, {packed, statement.Constant(i * bits)}));
  }
  return elements;
}

void EmitPack(Statement& statement, Register to, const std::vector<Register>& elements, int bits) {
  Handler append = Lift([](uint64_t high, uint64_t low, uint64_t width) {
    return high << width | (low & ((uint64_t{1} << width) - 1));
  });
  Register packed = elements.back();
  for (size_t i = elements.size() - 1; i-- > 0;) {
    packed = statement.Compute(append, {packed, elements[i], statement.Constant(bits)});
  }
  EmitMove(statement, to, packed);
}

void EmitComparisonResult(Statement& statement, Register truth) {
  const Handler joins[] = {Lift([](bool a, bool b) { return a && b; }),
                           Lift([](bool a, bool b) { return a || b; }),
                           Lift([](bool a, bool b) { return a != b; })};
  int join = statement.TakeOne({"and", "or", "xor"});
  std::vector<Register> values = {truth};
  const std::vector<Register>& results = statement.operand(0).registers;
  if (results.size() > 1) {
    values.push_back(statement.Compute(joins[2], {truth, statement.Constant(1)}));
  }
  if (join >= 0) {
    for (Register& value : values) value = statement.Compute(joins[join], {value, statement[3]});
  }
  for (size_t i = 0; i < values.size(); ++i) EmitMove(statement, results[i], values[i]);
}

bool DecodeMove(Statement& statement) {
  if (statement.name() == "mov") {
    DecodeMov(statement);
  } else if (statement.name() == "selp") {
    statement.Emit(Lift([](uint64_t a, uint64_t b, bool pick_a) { return pick_a ? a : b; }),
                   statement.Registers());
  } else if (statement.name() == "prmt") {
    statement.Emit(Lift([](uint32_t a, uint32_t b, uint32_t c) { return Permute(a, b, c); }),
                   statement.Registers());
  } else {
    return false;
  }
  return true;
}

}  // namespace fake_cuda
