#include "cli/array_text.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace xjitc {

Literal RealParts(const Literal& array) {
  if (!IsComplex(array.shape().type)) return array;
  Shape parts = Shape::Array(RealType(array.shape().type), array.shape().dims);
  parts.dims.push_back(2);
  return array.Reinterpret(std::move(parts));
}

std::string ElementText(const Literal& array, int64_t index) {
  ElementType type = array.shape().type;
  if (IsComplex(type)) {
    Literal parts = RealParts(array);
    return absl::StrFormat("(%s, %s)", ElementText(parts, 2 * index),
                           ElementText(parts, 2 * index + 1));
  }
  if (IsFloat(type)) {
    return absl::StrFormat("%.*g",
                           type == kF64   ? 17
                           : type == kF32 ? 9
                                          : 5,
                           array.GetDouble(index));
  }
  if (type == kPred) return array.GetInteger(index) != 0 ? "true" : "false";
  return type == kU64 ? absl::StrCat(array.GetBits(index)) : absl::StrCat(array.GetInteger(index));
}

std::string Summarize(const Literal& array) {
  constexpr int64_t kShownAtEachEnd = 8;
  int64_t count = array.shape().element_count();
  std::vector<std::string> elements;
  for (int64_t i = 0; i < count; ++i) {
    if (i == kShownAtEachEnd && count > 2 * kShownAtEachEnd) {
      elements.emplace_back("...");
      i = count - kShownAtEachEnd;
    }
    elements.push_back(ElementText(array, i));
  }
  return absl::StrFormat("%s {%s}", array.shape().ToString(), absl::StrJoin(elements, ", "));
}

}  // namespace xjitc
