// An array that a program takes or gives, and what people call it.

#pragma once

#include <string>

#include "ir/hlo/shape.h"

namespace xjitc {

struct NamedArray {
  // A C identifier that no other argument or result of the program has. Messages, the header, the
  // manifest and the C API all show this one.
  std::string name;
  // What the name was made from, which may be any text and may repeat: "params['enc/linear']['w']".
  std::string path;
  std::string hlo_name;  // Of the instruction that takes or gives it.
  Shape shape;
};

}  // namespace xjitc
