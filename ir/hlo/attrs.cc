#include "ir/hlo/attrs.h"

namespace xjitc {

Attrs::Attrs() = default;
Attrs::Attrs(const Attrs&) = default;
Attrs::Attrs(Attrs&&) noexcept = default;
Attrs& Attrs::operator=(const Attrs&) = default;
Attrs& Attrs::operator=(Attrs&&) noexcept = default;
Attrs::~Attrs() = default;

bool Attrs::operator==(const Attrs& other) const {
  return static_cast<const AnyAttrs&>(*this) == static_cast<const AnyAttrs&>(other);
}

Attrs DefaultAttrs(Opcode opcode) {
  static const Attrs defaults[] = {
#define XJITC_OP(name, spelling, operands, attrs, ...) attrs{},
#include "ir/hlo/opcodes.def"
#undef XJITC_OP
  };
  return defaults[static_cast<int>(opcode)];
}

}  // namespace xjitc
