// Parses shapes: `f32[2,<=3]{0,1}`, `(s32[], token[])`.

#pragma once

#include "ir/hlo/shape.h"
#include "ir/hlo/text/scanner.h"

namespace xjitc {

bool AtShape(const Scanner& in);
// Tiles, memory spaces and the other parts of a layout that change no value are dropped.
Shape ParseShape(Scanner& in);

}  // namespace xjitc
