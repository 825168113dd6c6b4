#include "frontend/stablehlo/sizes.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "ir/hlo/text/scanner.h"
#include "ir/hlo/text/syntax.h"

namespace xjitc::stablehlo {
namespace {

bool IsSymbolCharacter(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.'; }

class SizeParser {
 public:
  SizeParser(const std::string& expression, const std::map<std::string, int64_t>& values,
             SizeAlgebra& algebra)
      : in_(std::make_shared<const Source>(Source{.text = expression})),
        values_(values),
        algebra_(algebra) {}

  Size Parse() {
    int64_t formula = Sum();
    if (in_.ok() && in_.AtEnd()) size_.formula = formula;
    return size_;
  }

 private:
  int64_t Sum() {
    int64_t sum = in_.Peek() == '-' ? algebra_.Constant(0) : Product();
    while (in_.Peek() == '+' || in_.Peek() == '-') {
      bool subtracts = in_.Accept('-');
      in_.Accept('+');
      sum = subtracts ? algebra_.Subtract(sum, Product()) : algebra_.Add(sum, Product());
    }
    return sum;
  }

  int64_t Product() {
    int64_t product = algebra_.Constant(1);
    do {
      int64_t factor = Factor();
      int64_t power = in_.Accept('^') ? std::min<int64_t>(in_.Integer(), 64) : 1;
      for (; power > 0; --power) product = algebra_.Multiply(product, factor);
    } while (in_.Accept('*'));
    return product;
  }

  int64_t Factor() {
    if (absl::ascii_isdigit(in_.Peek())) return algebra_.Constant(in_.Integer());
    std::string name(in_.TakeWhile(IsSymbolCharacter));
    if (in_.Peek() == '(') return Call(name);
    size_.symbols.insert(name);
    if (auto value = values_.find(name); value != values_.end())
      return algebra_.Constant(value->second);
    const std::vector<SizeRange>& ranges = algebra_.sizes().ranges;
    auto range = std::ranges::find(ranges, name, &SizeRange::name);
    return range != ranges.end() ? range - ranges.begin() : SizeAlgebra::kUnknown;
  }

  int64_t Call(const std::string& function) {
    Dims x;
    in_.List('(', ')', [&] { x.push_back(Sum()); });
    if (x.size() == 1 && function.empty()) return x[0];
    if (x.size() != 2) return SizeAlgebra::kUnknown;
    if (function == "max") return algebra_.Max(x[0], x[1]);
    if (function == "min") return algebra_.Min(x[0], x[1]);
    if (algebra_.AsConstant(x[1]) == 0) return SizeAlgebra::kUnknown;
    int64_t quotient = algebra_.FloorDivide(x[0], x[1]);
    if (function == "mod") return algebra_.Subtract(x[0], algebra_.Multiply(quotient, x[1]));
    return function == "floordiv" ? quotient : SizeAlgebra::kUnknown;
  }

  Scanner in_;
  const std::map<std::string, int64_t>& values_;
  SizeAlgebra& algebra_;
  Size size_;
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

Size ParseSize(const std::string& expression, const std::map<std::string, int64_t>& values,
               SizeAlgebra& algebra) {
  return SizeParser(expression, values, algebra).Parse();
}

// "... specifications: args[0].shape = (b, 3),args[1].shape = (2*b,). Obtained ..."
std::vector<std::vector<std::string>> SizesInAssertion(absl::string_view message) {
  std::vector<absl::string_view> parts = absl::StrSplit(message, ".shape = (");
  std::vector<std::vector<std::string>> shapes;
  for (size_t i = 1; i < parts.size(); ++i) shapes.push_back(SizesUntilClosed(parts[i]));
  return shapes;
}

}  // namespace xjitc::stablehlo
