#include "frontend/stablehlo/sizes.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "ir/hlo/text/scanner.h"
#include "ir/hlo/text/syntax.h"
#include "ir/support/limits.h"

namespace xjitc::stablehlo {
namespace {

bool IsSymbolCharacter(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.'; }

class Evaluator {
 public:
  Evaluator(const std::string& expression, const std::map<std::string, int64_t>& values)
      : in_(std::make_shared<const Source>(Source{.text = expression})), values_(values) {}

  Size Evaluate() {
    int64_t value = Sum();
    if (is_known_ && in_.ok() && in_.AtEnd()) size_.value = value;
    return size_;
  }

 private:
  int64_t Limited(__int128 value) {
    is_known_ &= value >= -kMaxTerms && value <= kMaxTerms;
    return is_known_ ? static_cast<int64_t>(value) : 0;
  }

  int64_t Sum() {
    int64_t sum = in_.Peek() == '-' ? 0 : Product();
    while (in_.Peek() == '+' || in_.Peek() == '-') {
      int sign = in_.Accept('-') ? -1 : 1;
      in_.Accept('+');
      sum = Limited(sum + sign * Product());
    }
    return sum;
  }

  int64_t Product() {
    int64_t product = 1;
    do {
      int64_t factor = Factor();
      int64_t power = in_.Accept('^') ? std::min<int64_t>(in_.Integer(), 64) : 1;
      for (; power > 0; --power) product = Limited(static_cast<__int128>(product) * factor);
    } while (in_.Accept('*'));
    return product;
  }

  int64_t Factor() {
    if (absl::ascii_isdigit(in_.Peek())) return Limited(in_.Integer());
    std::string name(in_.TakeWhile(IsSymbolCharacter));
    if (in_.Peek() == '(') return Call(name);
    size_.symbols.insert(name);
    auto value = values_.find(name);
    is_known_ &= value != values_.end();
    return is_known_ ? Limited(value->second) : 0;
  }

  int64_t Call(const std::string& function) {
    Dims x;
    in_.List('(', ')', [&] { x.push_back(Sum()); });
    if (x.size() == 1 && function.empty()) return x[0];
    if (x.size() == 2 && function == "max") return std::max(x[0], x[1]);
    if (x.size() == 2 && function == "min") return std::min(x[0], x[1]);
    is_known_ &= x.size() == 2 && x[1] != 0 && (function == "floordiv" || function == "mod");
    if (!is_known_) return 0;
    int64_t quotient = x[1] > 0 ? FloorDiv(x[0], x[1]) : FloorDiv(-x[0], -x[1]);
    return function == "mod" ? x[0] - quotient * x[1] : quotient;
  }

  Scanner in_;
  const std::map<std::string, int64_t>& values_;
  Size size_;
  bool is_known_ = true;
};

// `b, mod(b, 3),) and so on` gives the two sizes.
std::vector<std::string> SizesUntilClosed(absl::string_view text) {
  std::vector<std::string> sizes(1);
  int depth = 0;
  for (char c : text) {
    depth += c == '(' ? 1 : (c == ')' ? -1 : 0);
    if (depth < 0) break;
    if (c == ',' && depth == 0) {
      sizes.emplace_back();
    } else if (c != ' ' || !sizes.back().empty()) {
      sizes.back() += c;
    }
  }
  std::erase(sizes, "");
  return sizes;
}

}  // namespace

Size EvaluateSize(const std::string& expression, const std::map<std::string, int64_t>& values) {
  return Evaluator(expression, values).Evaluate();
}

// "... specifications: args[0].shape = (b, 3),args[1].shape = (2*b,). Obtained ..."
std::vector<std::vector<std::string>> SizesInAssertion(absl::string_view message) {
  std::vector<absl::string_view> parts = absl::StrSplit(message, ".shape = (");
  std::vector<std::vector<std::string>> shapes;
  for (size_t i = 1; i < parts.size(); ++i) shapes.push_back(SizesUntilClosed(parts[i]));
  return shapes;
}

}  // namespace xjitc::stablehlo
