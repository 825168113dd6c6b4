// Element types as the C API numbers them.

#pragma once

#include <algorithm>
#include <cstdint>

#include "ir/hlo/element_type.h"

namespace xjitc {

inline constexpr int32_t kApiTypes[] = {
#define XJITC_TYPE(name, spelling, kind, bits, proto) proto,
#include "ir/hlo/element_types.def"
#undef XJITC_TYPE
};

inline int32_t ToApiType(ElementType type) { return kApiTypes[static_cast<int>(type)]; }

inline ElementType FromApiType(int32_t number) {
  return static_cast<ElementType>(std::ranges::find(kApiTypes, number) - kApiTypes);
}

}  // namespace xjitc
