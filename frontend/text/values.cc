#include "frontend/text/values.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "frontend/text/literals.h"
#include "frontend/text/shapes.h"

namespace xjitc {
namespace {

// One dimension's part of the window attribute `key`. Returns false if there is no such attribute.
bool ParseWindowPart(Scanner& in, absl::string_view key, WindowDimension& dimension) {
  if (key == "size") {
    dimension.size = in.Integer();
  } else if (key == "stride") {
    dimension.stride = in.Integer();
  } else if (key == "pad") {
    dimension.padding_low = in.Integer();
    in.Expect('_');
    dimension.padding_high = in.Integer();
  } else if (key == "lhs_dilate") {
    dimension.base_dilation = in.Integer();
  } else if (key == "rhs_dilate") {
    dimension.window_dilation = in.Integer();
  } else if (key == "rhs_reversal") {
    dimension.reversal = in.Integer() != 0;
  } else {
    return false;
  }
  return true;
}

// One array's part of `dim_labels`: its two `letters` and its digits, each once.
bool ReadLabels(absl::string_view labels, absl::string_view letters, int64_t& first,
                int64_t& second, Dims& spatial) {
  auto position = [&](char label) { return static_cast<int64_t>(labels.find(label)); };
  first = position(letters[0]);
  second = position(letters[1]);
  for (char digit = '0'; digit <= '9' && position(digit) >= 0; ++digit) {
    spatial.push_back(position(digit));
  }
  return first >= 0 && second >= 0 && labels.size() == spatial.size() + 2;
}

// `{key=value key=value}`. `parse` reads a value, or returns false for a key that `owner` lacks.
void ParseEntries(Scanner& in, absl::string_view owner,
                  absl::FunctionRef<bool(absl::string_view key)> parse) {
  in.Block('{', '}', [&] {
    size_t start = in.offset();
    absl::string_view key = in.Key();
    if (!parse(key)) in.FailAt(start, "%s has no `%s`", owner, key);
  });
}

// `2x4`
Dims ParseCrossedList(Scanner& in) {
  Dims list = {in.Integer()};
  while (in.AcceptJoined('x')) list.push_back(in.Integer());
  return list;
}

bool ParseEntry(Scanner& in, absl::string_view key, Sparsity& sparsity) {
  if (key == "sparsity") {
    sparsity.kept = in.Integer();
    in.Expect('x');
    sparsity.group_size = in.Integer();
  } else if (key == "dimension") {
    sparsity.dimension = in.Integer();
  } else if (key == "stride") {
    sparsity.stride = in.Integer();
  } else if (key == "idx") {
    sparsity.indices_operand = in.Integer();
  } else {
    return false;
  }
  return true;
}

bool ParseEntry(Scanner& in, absl::string_view key, BlockScaling& scaling) {
  if (key == "scale_idx") {
    scaling.scale_operand = in.Integer();
  } else if (key == "zero_idx") {
    scaling.zero_point_operand = in.Integer();
  } else if (key == "strides") {
    scaling.strides = ParseCrossedList(in);
  } else if (key == "steps") {
    scaling.steps = ParseCrossedList(in);
  } else if (key == "block_sizes") {
    scaling.block_sizes = ParseCrossedList(in);
  } else {
    return false;
  }
  return true;
}

bool ParseTolerance(Scanner& in, absl::string_view key, ResultAccuracy& accuracy) {
  if (key == "atol") {
    accuracy.absolute = in.Real();
  } else if (key == "rtol") {
    accuracy.relative = in.Real();
  } else if (key == "ulps") {
    accuracy.ulps = in.Integer();
  } else {
    return false;
  }
  return true;
}

// `{lhs={...} rhs={...}}`
template <typename Encoding>
void ParseFactors(Scanner& in, absl::string_view attribute, std::vector<Encoding>& factors) {
  ParseEntries(in, attribute, [&](absl::string_view side) {
    std::optional<FactorSide> factor = ParseEnum<FactorSide>(side);
    if (!factor) return false;
    factors.push_back({*factor});
    ParseEntries(in, attribute,
                 [&](absl::string_view key) { return ParseEntry(in, key, factors.back()); });
    return true;
  });
  std::ranges::stable_sort(factors, {}, &Encoding::factor);
}

}  // namespace

void ParseValue(Scanner& in, int32_t& value) {
  size_t start = in.offset();
  int64_t wide = in.Integer();
  if (!std::in_range<int32_t>(wide)) return in.FailAt(start, "%d does not fit in 32 bits", wide);
  value = static_cast<int32_t>(wide);
}

void ParseValue(Scanner& in, int64_t& value) { value = in.Integer(); }
void ParseValue(Scanner& in, bool& value) { value = in.Boolean(); }
void ParseValue(Scanner& in, float& value) { value = static_cast<float>(in.Real()); }
void ParseValue(Scanner& in, std::string& value) { value = in.String(); }
void ParseValue(Scanner& in, Shape& shape) { shape = ParseShape(in); }
void ParseValue(Scanner& in, Literal& literal) { literal = ParseShapedLiteral(in); }

void ParseValue(Scanner& in, SliceDimension& slice) {
  in.Expect('[');
  slice.start = in.Integer();
  in.Expect(':');
  slice.limit = in.Integer();
  if (in.Accept(':')) slice.stride = in.Integer();
  in.Expect(']');
}

void ParseValue(Scanner& in, std::vector<PadDimension>& padding) {
  do {
    PadDimension& pad = padding.emplace_back();
    pad.low = in.Integer();
    in.Expect('_');
    pad.high = in.Integer();
    if (in.AcceptJoined('_')) pad.interior = in.Integer();
  } while (in.AcceptJoined('x'));
}

void ParseValue(Scanner& in, Window& window) {
  size_t window_start = in.offset();
  bool has_size = false;
  in.Block('{', '}', [&] {
    size_t start = in.offset();
    absl::string_view key = in.Key();
    has_size = has_size || key == "size";
    size_t earlier_rank = window.size();
    size_t rank = 0;
    do {
      if (rank == window.size()) window.emplace_back();
      if (!ParseWindowPart(in, key, window[rank++])) in.FailAt(start, "a window has no `%s`", key);
    } while (in.AcceptJoined('x'));
    if (earlier_rank != 0 && rank != earlier_rank) {
      in.FailAt(start, "`%s` has rank %d, but the window has rank %d", key, rank, earlier_rank);
    }
  });
  if (!window.empty() && !has_size) in.FailAt(window_start, "this window lacks a `size`");
}

void ParseValue(Scanner& in, ConvolutionLabels& labels) {
  size_t start = in.offset();
  absl::string_view text = in.TakeWhile([](char c) { return IsNameCharacter(c) || c == '>'; });
  using Halves = std::pair<absl::string_view, absl::string_view>;
  auto [operands, output] = Halves(absl::StrSplit(text, absl::MaxSplits("->", 1)));
  auto [input, kernel] = Halves(absl::StrSplit(operands, absl::MaxSplits('_', 1)));
  if (!ReadLabels(input, "bf", labels.input_batch, labels.input_feature, labels.input_spatial) ||
      !ReadLabels(kernel, "io", labels.kernel_input_feature, labels.kernel_output_feature,
                  labels.kernel_spatial) ||
      !ReadLabels(output, "bf", labels.output_batch, labels.output_feature,
                  labels.output_spatial)) {
    in.FailAt(start, "expected labels like `b01f_01io->b01f`, but found `%s`", text);
  }
}

void ParseValue(Scanner& in, std::vector<Sparsity>& factors) {
  ParseFactors(in, "a `sparsity_config`", factors);
}

void ParseValue(Scanner& in, std::vector<BlockScaling>& factors) {
  ParseFactors(in, "a `block_scaling_config`", factors);
}

void ParseValue(Scanner& in, ResultAccuracy& accuracy) {
  static constexpr absl::string_view kModes[] = {"default", "highest"};
  ParseEntries(in, "a `result_accuracy`", [&](absl::string_view key) {
    if (key == "mode") accuracy.is_highest = ParseChoice(in, kModes) == 1;
    if (key != "tolerance") return key == "mode";
    ParseEntries(in, "a tolerance",
                 [&](absl::string_view part) { return ParseTolerance(in, part, accuracy); });
    return true;
  });
}

void ParseValue(Scanner& in, OperandAlias& alias) {
  alias.output_index = in.Integers('{', '}');
  in.Expect(':');
  in.Expect('(');
  alias.operand = in.Integer();
  in.Expect(',');
  alias.operand_index = in.Integers('{', '}');
  in.Expect(')');
}

void ParseValue(Scanner& in, FrontendAttributes& attributes) {
  in.List('{', '}', [&] {
    std::string key(in.Key());
    attributes[key] = ParseStringOrBraces(in);
  });
}

size_t ParseChoice(Scanner& in, std::span<const absl::string_view> spellings) {
  absl::string_view word = in.PeekWord();
  std::vector<absl::string_view> choices;
  for (size_t i = 0; i < spellings.size(); ++i) {
    if (spellings[i].empty()) continue;
    if (absl::EqualsIgnoreCase(spellings[i], word) && in.Accept(word)) return i;
    choices.push_back(spellings[i]);
  }
  in.FailExpected("one of " + absl::StrJoin(choices, ", "));
  return 0;
}

std::string ParseStringOrBraces(Scanner& in) {
  return in.Peek() == '{' ? std::string(in.RawValue()) : in.String();
}

}  // namespace xjitc
