// An array seen as lines along one of its dimensions, as a scan, a sort or an FFT sees it.

#pragma once

#include "codegen/emit/emitter.h"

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

// Lines are numbered in row-major order.
struct Lines {
  static Lines Along(const Dims& dims, int64_t dimension);

  Value Offset(Value line, Value position) const;
  Line Get(Pointer array, Value line) const;

  int64_t count = 1;
  int64_t length = 1;
  int64_t stride = 1;  // Between the elements of a line.
};

}  // namespace xjitc
