#include "ir/hlo/opcode.h"

#include "absl/container/flat_hash_map.h"

namespace xjitc {
namespace {

enum Traits : uint8_t { kNone = 0, kElementwise = 1, kView = 2, kEffect = 4, kCore = 8 };

struct OpcodeInfo {
  Opcode opcode;
  absl::string_view spelling;
  int operand_count;
  int traits;
};

constexpr OpcodeInfo kOpcodes[] = {
#define XJITC_OP(name, spelling, operands, attrs, rule, traits) \
  {k##name, spelling, operands, traits},
#include "ir/hlo/opcodes.def"
#undef XJITC_OP
};

const OpcodeInfo& Info(Opcode opcode) { return kOpcodes[static_cast<int>(opcode)]; }

}  // namespace

absl::string_view Spelling(Opcode opcode) { return Info(opcode).spelling; }
int OperandCount(Opcode opcode) { return Info(opcode).operand_count; }
bool IsElementwise(Opcode opcode) { return (Info(opcode).traits & kElementwise) != 0; }
bool IsView(Opcode opcode) { return (Info(opcode).traits & kView) != 0; }
bool IsEffect(Opcode opcode) { return (Info(opcode).traits & kEffect) != 0; }
bool IsCore(Opcode opcode) { return (Info(opcode).traits & kCore) != 0; }

std::optional<Opcode> ParseOpcode(absl::string_view spelling) {
  static const auto by_spelling = [] {
    absl::flat_hash_map<absl::string_view, Opcode> map;
    for (const OpcodeInfo& info : kOpcodes) map.emplace(info.spelling, info.opcode);
    map.emplace("dot-general", kDot);  // XLA's name for a dot whose factors are encoded.
    return map;
  }();
  auto found = by_spelling.find(spelling);
  if (found == by_spelling.end()) return std::nullopt;
  return found->second;
}

}  // namespace xjitc
