// The text of each type of value that an attribute can have.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/hlo/instruction.h"
#include "ir/hlo/text/syntax.h"

namespace xjitc {

template <typename T>
std::string JoinEach(const std::vector<T>& list, absl::string_view separator, auto&& text_of) {
  return absl::StrJoin(list, separator, [&](std::string* out, const T& element) {
    absl::StrAppend(out, text_of(element));
  });
}

enum class Layouts : uint8_t { kUnlessRowMajor, kAlways };

std::string ShapeText(const Shape& shape, Layouts layouts = Layouts::kUnlessRowMajor);

std::string ValueText(int64_t value);
std::string ValueText(bool value);
std::string ValueText(float value);
std::string ValueText(const std::string& value);
std::string ValueText(const Shape& shape);
std::string ValueText(const Literal& literal);
std::string ValueText(const SliceDimension& slice);
std::string ValueText(const std::vector<PadDimension>& padding);
std::string ValueText(const Window& window);
std::string ValueText(const ConvolutionLabels& labels);
std::string ValueText(const std::vector<Sparsity>& factors);
std::string ValueText(const std::vector<BlockScaling>& factors);
std::string ValueText(const ResultAccuracy& accuracy);
std::string ValueText(const OperandAlias& alias);
std::string ValueText(const ReplicaGroups& groups);
std::string ValueText(const Sharding& sharding);
std::string ValueText(const DomainAttrs& domain);
std::string ValueText(const FrontendAttributes& attributes);

template <SpelledEnum Enum>
std::string ValueText(Enum value) {
  return std::string(Spelling(value));
}

template <typename T>
std::string ValueText(const std::vector<T>& list) {
  auto text_of = [](const T& element) { return ValueText(element); };
  return absl::StrCat("{", JoinEach(list, std::is_scalar_v<T> ? "," : ", ", text_of), "}");
}

template <typename T>
std::string ValueText(const std::optional<T>& value) {
  return ValueText(*value);
}

// Calls `visit(name, value)` on each attribute that is required, or differs from its default.
void ForEachStatedField(const Instruction& instruction, auto&& visit) {
  const Attrs default_attrs = DefaultAttrs(instruction.opcode);
  CHECK(default_attrs.index() == instruction.attrs.index());
  std::vector<const void*> defaults;
  ForEachField(default_attrs, [&](FieldName, const auto& value) { defaults.push_back(&value); });
  auto next_default = defaults.begin();
  ForEachField(instruction.attrs, [&]<typename T>(FieldName name, const T& value) {
    bool is_default = value == *static_cast<const T*>(*next_default++);
    if (name.required || !is_default) visit(name.text, value);
  });
}

}  // namespace xjitc
