#include "ir/mlir/print_attribute.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "ir/hlo/text/syntax.h"

namespace xjitc::mlir {
namespace {

using Kind = Attribute::Kind;

constexpr int kMaxDepth = 64;
constexpr size_t kMaxBytes = 1 << 28;

std::string ElementText(const Literal& array, int64_t i) {
  ElementType type = array.shape().type;
  if (type == kPred) return array.GetBits(i) != 0 ? "true" : "false";
  if (IsSigned(type)) return absl::StrCat(array.GetInteger(i));
  if (IsUnsigned(type)) return absl::StrCat(array.GetBits(i));
  if (!std::isfinite(array.GetDouble(i))) return absl::StrFormat("0x%X", array.GetBits(i));
  return absl::StrFormat("%.*e", type == kF64 ? 16 : 8, array.GetDouble(i));
}

std::string ArrayText(const Literal& array) {
  std::string text = "array<" + NameOf(array.shape().type);
  for (int64_t i = 0; i < array.shape().element_count(); ++i) {
    absl::StrAppend(&text, i == 0 ? ": " : ", ", ElementText(array, i));
  }
  return text + ">";
}

std::string DenseText(const Literal& value, const Shape& shape) {
  std::string text = "dense<";
  if (value.shape().rank() == 0 && !IsComplex(shape.type)) {
    text += ElementText(value, 0);
  } else {
    absl::string_view bytes(reinterpret_cast<const char*>(value.bytes().data()),
                            value.bytes().size());
    absl::StrAppend(&text, "\"0x", absl::BytesToHexString(bytes), "\"");
  }
  text += "> : tensor<";
  for (int64_t size : shape.dims) absl::StrAppend(&text, size, "x");
  return absl::StrCat(text, NameOf(shape.type), ">");
}

bool Append(const Attribute& attribute, int depth, std::string& text);

bool AppendGroup(const Attribute& group, int depth, std::string& text) {
  text += group.text + group.bracket;
  for (const auto& [key, value] : group.fields) {
    if (&key != &group.fields[0].key) text += ", ";
    bool is_bare = group.bracket != '[' && std::ranges::all_of(key, IsNameCharacter);
    if (!key.empty()) text += (is_bare ? key : Quoted(key)) + " = ";
    if (!Append(*value, depth + 1, text)) return false;
  }
  text += static_cast<char>(group.bracket + (group.bracket == '(' ? 1 : 2));  // As ASCII has them.
  return true;
}

bool Append(const Attribute& attribute, int depth, std::string& text) {
  if (depth > kMaxDepth || text.size() > kMaxBytes) return false;
  const Literal& value = attribute.value;
  switch (attribute.kind) {
    case Kind::kWord:
      text += attribute.text;
      return true;
    case Kind::kString:
      text += Quoted(attribute.text);
      return true;
    case Kind::kSymbol:
      text += "@" + Quoted(attribute.text);
      return true;
    case Kind::kNumber:
      text += ElementText(value, 0);
      if (value.shape().type != kPred) text += " : " + attribute.text;
      return true;
    case Kind::kArray:
      text += ArrayText(value);
      return true;
    case Kind::kDense:
      text += DenseText(value, attribute.shape.value_or(Shape()));
      return true;
    case Kind::kGroup:
      return AppendGroup(attribute, depth, text);
    case Kind::kType:
    case Kind::kOpaque:
      return false;
  }
  return false;
}

}  // namespace

std::optional<std::string> PrintAttribute(const Attribute& attribute) {
  std::string text;
  return Append(attribute, 0, text) ? std::optional(std::move(text)) : std::nullopt;
}

std::string Quoted(absl::string_view text) {
  std::string quoted = "\"";
  for (char c : text) {
    if (absl::ascii_isprint(c) && c != '"' && c != '\\') {
      quoted += c;
    } else {
      absl::StrAppendFormat(&quoted, "\\%02X", static_cast<uint8_t>(c));
    }
  }
  return quoted + '"';
}

}  // namespace xjitc::mlir
