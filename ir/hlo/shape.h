// The type of an HLO value: an array, a token or a tuple of shapes.

#pragma once

#include <string>
#include <vector>

#include "ir/hlo/element_type.h"
#include "ir/support/dims.h"

namespace xjitc {

struct Shape {
  // The size of a dimension written `?`.
  static constexpr int64_t kUnbounded = INT64_MIN;

  ElementType type = kTuple;
  Dims dims;                    // Of a dynamic dimension, its bound.
  std::vector<Shape> elements;  // Of a tuple.
  // Dimensions from fastest to slowest; empty means row-major. Only `bitcast` gives it meaning.
  Dims layout;
  uint64_t dynamic_mask = 0;  // Bit i is set if dimension i is dynamic.

  static Shape Array(ElementType type, Dims dims = {}) {
    return {.type = type, .dims = std::move(dims)};
  }
  static Shape Tuple(std::vector<Shape> elements) { return {.elements = std::move(elements)}; }
  static Shape Token() { return {.type = kToken}; }

  bool is_tuple() const { return type == kTuple; }
  bool is_token() const { return type == kToken; }
  bool is_array() const { return KindOf(type) != TypeKind::kOther; }
  bool is_dynamic(int64_t dimension) const { return (dynamic_mask >> dimension & 1) != 0; }
  int64_t rank() const { return std::ssize(dims); }
  int64_t element_count() const { return Product(dims); }
  // Of all the arrays inside; a token has none.
  int64_t size_bytes() const;

  // The arrays and tokens inside, depth first.
  std::vector<Shape> Leaves() const;
  // The arrays alone. This is the order in which the C API and custom calls get them.
  std::vector<Shape> Arrays() const;
  // The positions in `Arrays` of those in the part that the tuple indices of `path` lead to.
  Dims FlatPositions(const Dims& path) const;
  // "f32[2,<=3]" or "(s32[], token[])", without layouts.
  std::string ToString() const;

  // Compares types and sizes, but neither layouts nor which dimensions are dynamic.
  bool operator==(const Shape& other) const;
};

}  // namespace xjitc
