// Literals as HLO text. Every value reads back with the same bits, in xjitc and in XLA.

#pragma once

#include <cstdint>
#include <string>

#include "ir/hlo/literal.h"

namespace xjitc {

// "{{1, 2}, {3, 4}}": the values alone, as between the parentheses of a `constant`.
void AppendLiteral(std::string& out, const Literal& literal);
inline std::string LiteralText(const Literal& literal) {
  std::string text;
  AppendLiteral(text, literal);
  return text;
}

// The shortest text that gives `value` when it is read as a double and then rounded.
std::string FloatText(float value);
std::string FloatText(double value);

// The bits that tell one NaN of a float type from another; none if it has only one of each sign.
uint64_t NanPayloadMask(ElementType type);

}  // namespace xjitc
