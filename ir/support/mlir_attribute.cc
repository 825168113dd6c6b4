#include "ir/support/mlir_attribute.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"

namespace xjitc {
namespace {

constexpr absl::string_view kOpening = "<[{(";
constexpr absl::string_view kClosing = ">]})";
constexpr absl::string_view kEndsOfWord = "<[{(>]}),=:\" \t\r\n";
constexpr int kMaxDepth = 100;

class Parser {
 public:
  explicit Parser(absl::string_view text) : rest_(text) {}

  std::optional<MlirAttribute> ParseAll() {
    MlirAttribute attribute = ParseElement(0);
    if (has_failed_ || !rest_.empty()) return std::nullopt;
    return attribute;
  }

 private:
  bool Take(char c) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, absl::string_view(&c, 1));
  }

  std::string TakeText(size_t size) {
    std::string text(rest_.substr(0, size));
    rest_.remove_prefix(text.size());
    return text;
  }

  MlirAttribute ParseElement(int depth) {
    bool is_quoted = absl::StartsWith(absl::StripLeadingAsciiWhitespace(rest_), "\"");
    MlirAttribute attribute = ParseValue(depth);
    if (Take('=') || (is_quoted && Take(':'))) {
      std::string key = std::move(attribute.text);
      attribute = ParseValue(depth);
      attribute.key = std::move(key);
    }
    // A type, or a suffix such as the priority of a dimension.
    while (!has_failed_ && !AtEndOfElement()) {
      size_t before = rest_.size();
      if (!Take(':')) ParseValue(depth);
      has_failed_ |= rest_.size() == before;
    }
    return attribute;
  }

  bool AtEndOfElement() {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return rest_.empty() || rest_[0] == ',' || absl::StrContains(kClosing, rest_[0]);
  }

  MlirAttribute ParseValue(int depth) {
    MlirAttribute value;
    value.text = Take('"') ? ParseRestOfString() : TakeText(rest_.find_first_of(kEndsOfWord));
    size_t bracket = rest_.empty() ? kOpening.npos : kOpening.find(rest_[0]);
    if (bracket == kOpening.npos) return value;
    rest_.remove_prefix(1);
    has_failed_ |= depth == kMaxDepth;
    while (!has_failed_ && !Take(kClosing[bracket])) {
      has_failed_ |= !value.elements.empty() && !Take(',');
      value.elements.push_back(ParseElement(depth + 1));
    }
    return value;
  }

  std::string ParseRestOfString() {
    size_t size = 0;
    while (size < rest_.size() && rest_[size] != '"') size += rest_[size] == '\\' ? 2 : 1;
    std::string text = TakeText(size);
    has_failed_ |= !Take('"');
    return text;
  }

  absl::string_view rest_;
  bool has_failed_ = false;
};

}  // namespace

const MlirAttribute* MlirAttribute::Find(absl::string_view wanted) const {
  auto found = std::ranges::find(elements, wanted, &MlirAttribute::key);
  return found == elements.end() ? nullptr : &*found;
}

std::optional<int64_t> MlirAttribute::AsInteger() const {
  int64_t number = 0;
  return absl::SimpleAtoi(text, &number) ? std::optional(number) : std::nullopt;
}

std::optional<MlirAttribute> ParseMlirAttribute(absl::string_view text) {
  return Parser(text).ParseAll();
}

}  // namespace xjitc
