// The products that are a `dot` in other words.

#include "frontend/stablehlo/converters.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "ir/rewrite/ops.h"

namespace xjitc::stablehlo {
namespace {

Results ConvertDot(Op& op) {
  RETURN_IF_ERROR(op.Expect(2, 1));
  op.Set("lhs_contracting_dimensions", op.pool().Integers({op.operands[0].rank() - 1}));
  op.Set("rhs_contracting_dimensions", op.pool().Integers({0}));
  return ConvertTo(kDot, op);
}

// An array, and a letter for each of its dimensions.
struct Labelled {
  Tensor value;
  std::string letters;

  bool Has(char letter) const { return absl::StrContains(letters, letter); }
  bool HasEachOnce() const {
    return std::ranges::all_of(letters, [&](char letter) {
      return absl::ascii_isalpha(letter) && std::ranges::count(letters, letter) == 1;
    });
  }
};

absl::StatusOr<Labelled> SumAllBut(Op& op, const Labelled& x, const std::string& kept) {
  Labelled sum = {x.value};
  Dims summed;
  for (int64_t i = 0; i < std::ssize(x.letters); ++i) {
    absl::StrContains(kept, x.letters[i]) ? sum.letters.push_back(x.letters[i])
                                          : summed.push_back(i);
  }
  if (!x.HasEachOnce() || x.value.rank() != std::ssize(x.letters))
    return op.Error("needs a letter of its own for each dimension");
  if (!summed.empty()) sum.value = Reduce(kAdd, x.value, summed);
  return sum;
}

absl::StatusOr<Labelled> Multiply(Op& op, const Labelled& a, const Labelled& b,
                                  const Labelled& result) {
  DotAttrs attrs;
  std::string batch;
  std::string free;
  for (int64_t i = 0; i < std::ssize(a.letters); ++i) {
    char letter = a.letters[i];
    if (!b.Has(letter) || result.Has(letter)) (b.Has(letter) ? batch : free) += letter;
    if (!b.Has(letter)) continue;
    (result.Has(letter) ? attrs.lhs_batch_dims : attrs.lhs_contracting_dims).push_back(i);
    (result.Has(letter) ? attrs.rhs_batch_dims : attrs.rhs_contracting_dims)
        .push_back(static_cast<int64_t>(b.letters.find(letter)));
  }
  std::ranges::copy_if(b.letters, std::back_inserter(free),
                       [&](char letter) { return !a.Has(letter); });
  ASSIGN_OR_RETURN(Tensor product,
                   op.Emit(kDot, {a.value, b.value}, attrs, Shape::Array(op.results[0].type)));
  return Labelled{product, batch + free};
}

// `ab,bc->ac`, or with one operand `ab->a`.
Results ConvertEinsum(Op& op) {
  std::pair<std::string, std::string> sides =
      absl::StrSplit(absl::StrReplaceAll(op.Text("einsum_config"), {{" ", ""}}), "->");
  std::vector<std::string> inputs = absl::StrSplit(sides.first, ',');
  RETURN_IF_ERROR(op.Expect(inputs.size() == 1 ? 1 : 2, 1));
  Labelled result = {.letters = sides.second};
  std::string others = inputs.size() == 1 ? "" : inputs.back();
  ASSIGN_OR_RETURN(Labelled x, SumAllBut(op, {op.operands[0], inputs[0]}, result.letters + others));
  if (inputs.size() > 1) {
    ASSIGN_OR_RETURN(Labelled y,
                     SumAllBut(op, {op.operands[1], others}, result.letters + x.letters));
    ASSIGN_OR_RETURN(x, Multiply(op, x, y, result));
  }
  Dims order;
  for (char letter : result.letters) order.push_back(static_cast<int64_t>(x.letters.find(letter)));
  return op.Split(op.Emit(kTranspose, {x.value}, DimensionsAttrs{order}));
}

constexpr Converter kConverters[] = {
    {"chlo.ragged_dot", As<kRaggedDot>},       {"stablehlo.dot", ConvertDot},
    {"stablehlo.dot_general", As<kDot>},       {"stablehlo.einsum", ConvertEinsum},
    {"stablehlo.unary_einsum", ConvertEinsum},
};

}  // namespace

std::span<const Converter> ProductConverters() { return kConverters; }

}  // namespace xjitc::stablehlo
