#include "ir/shape.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace xjitc {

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
