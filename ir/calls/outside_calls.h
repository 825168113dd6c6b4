// The custom calls that the caller serves: callbacks that it registers, and C functions that it
// links.

#pragma once

#include <string>

#include "ir/hlo/queries.h"

namespace xjitc {

// Every callback has this target, and its function's name and origin in frontend attributes.
inline constexpr char kCallbackTarget[] = "xjitc.callback";
inline constexpr char kCallbackNameAttribute[] = "xjitc.callback_name";
inline constexpr char kCallbackOriginAttribute[] = "xjitc.callback_origin";

inline bool IsCallback(const Instruction& op) { return IsCallOf(op, kCallbackTarget); }
inline std::string CallbackName(const Instruction& callback) {
  return FrontendAttribute(callback, kCallbackNameAttribute);
}
inline std::string CallbackOrigin(const Instruction& callback) {
  return FrontendAttribute(callback, kCallbackOriginAttribute);
}

// The frontend attribute that lists which of a C function's arrays, operands first, are complex:
// "0,2". Lowering gives those a last dimension of 2, which the function must not see.
inline constexpr char kComplexArraysAttribute[] = "xjitc.complex_arrays";

}  // namespace xjitc
