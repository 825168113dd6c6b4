// Reads and writes the lines of an array.

#pragma once

#include "codegen/emit/emitter.h"
#include "ir/kernel/lines.h"

namespace xjitc {

// One line of an array.
class Line {
 public:
  Line(Pointer first, int64_t stride) : first_(first), stride_(stride) {}

  Value Load(Value position, int lanes = 1, Value mask = {}) const;
  Value Gather(Value positions, Value mask = {}) const;
  void Store(Value position, Value value, Value mask = {}) const;

 private:
  Value Offsets(Value position, int lanes) const;

  Pointer first_;
  int64_t stride_;
};

// In elements, from the start of the array.
Value OffsetIn(const Lines& lines, Value line, Value position);
Line LineOf(const Lines& lines, Pointer array, Value line);

}  // namespace xjitc
