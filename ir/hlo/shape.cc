#include "ir/hlo/shape.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace xjitc {
namespace {

int64_t CountArrays(const Shape& shape) {
  int64_t count = shape.is_array() ? 1 : 0;
  for (const Shape& element : shape.elements) count += CountArrays(element);
  return count;
}

}  // namespace

int64_t Shape::size_bytes() const {
  int64_t bytes = element_count() * ByteWidth(type);
  for (const Shape& element : elements) bytes += element.size_bytes();
  return bytes;
}

std::vector<Shape> Shape::Leaves() const {
  if (!is_tuple()) return {*this};
  std::vector<Shape> leaves;
  for (const Shape& element : elements) {
    for (Shape& leaf : element.Leaves()) leaves.push_back(std::move(leaf));
  }
  return leaves;
}

std::vector<Shape> Shape::Arrays() const {
  std::vector<Shape> leaves = Leaves();
  std::erase_if(leaves, [](const Shape& leaf) { return !leaf.is_array(); });
  return leaves;
}

Dims Shape::FlatPositions(const Dims& path) const {
  const Shape* part = this;
  int64_t first = 0;
  for (int64_t index : path) {
    for (int64_t i = 0; i < index; ++i) first += CountArrays(part->elements[i]);
    part = &part->elements[index];
  }
  return Sequence(first, first + CountArrays(*part));
}

std::string Shape::ToString() const {
  std::vector<std::string> parts;
  if (is_tuple()) {
    for (const Shape& element : elements) parts.push_back(element.ToString());
    return absl::StrCat("(", absl::StrJoin(parts, ", "), ")");
  }
  for (int64_t i = 0; i < rank(); ++i) {
    parts.push_back(dims[i] == kUnbounded ? "?" : absl::StrCat(is_dynamic(i) ? "<=" : "", dims[i]));
  }
  return absl::StrCat(Spelling(type), "[", absl::StrJoin(parts, ","), "]");
}

bool Shape::operator==(const Shape& other) const {
  return type == other.type && dims == other.dims && elements == other.elements;
}

}  // namespace xjitc
