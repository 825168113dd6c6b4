// Reads a decimal integer. The headers of glibc 2.38 rename `strtol` and `sscanf` to symbols that
// no older glibc has, so the runtime calls neither.

#pragma once

#include <cstdint>

namespace xjitc_v2 {

struct ReadIntegerResult {
  int64_t value;    // It saturates.
  const char* end;  // The start of the text, if no integer is there.
};

inline ReadIntegerResult ReadInteger(const char* text) {
  const char* digits = text + (*text == '-' || *text == '+');
  const char* end = digits;
  int64_t value = 0;
  for (; *end >= '0' && *end <= '9'; ++end) {
    value = value < INT64_MAX / 10 ? value * 10 + (*end - '0') : INT64_MAX;
  }
  return {*text == '-' ? -value : value, end == digits ? text : end};
}

}  // namespace xjitc_v2
