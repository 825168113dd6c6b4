// Parses each type of value that an attribute can have. `ir/hlo/text/value_text.h` is the inverse.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/hlo/instruction.h"
#include "ir/hlo/text/scanner.h"
#include "ir/hlo/text/syntax.h"

namespace xjitc {

void ParseValue(Scanner& in, int32_t& value);
void ParseValue(Scanner& in, int64_t& value);
void ParseValue(Scanner& in, bool& value);
void ParseValue(Scanner& in, float& value);
void ParseValue(Scanner& in, std::string& value);
void ParseValue(Scanner& in, Shape& shape);
void ParseValue(Scanner& in, Literal& literal);
void ParseValue(Scanner& in, SliceDimension& slice);
void ParseValue(Scanner& in, std::vector<PadDimension>& padding);
void ParseValue(Scanner& in, Window& window);
void ParseValue(Scanner& in, ConvolutionLabels& labels);
void ParseValue(Scanner& in, std::vector<Sparsity>& factors);
void ParseValue(Scanner& in, std::vector<BlockScaling>& factors);
void ParseValue(Scanner& in, ResultAccuracy& accuracy);
void ParseValue(Scanner& in, OperandAlias& alias);
void ParseValue(Scanner& in, FrontendAttributes& attributes);
// These three are in `shardings.cc`.
void ParseValue(Scanner& in, ReplicaGroups& groups);
void ParseValue(Scanner& in, Sharding& sharding);
void ParseValue(Scanner& in, DomainAttrs& domain);

// The position of the next word in `spellings`.
size_t ParseChoice(Scanner& in, std::span<const absl::string_view> spellings);

template <SpelledEnum Enum>
void ParseValue(Scanner& in, Enum& value) {
  value = static_cast<Enum>(ParseChoice(in, Spellings(value)));
}

template <typename T>
void ParseValue(Scanner& in, std::vector<T>& list) {
  in.List('{', '}', [&] { ParseValue(in, list.emplace_back()); });
}

template <typename T>
void ParseValue(Scanner& in, std::optional<T>& value) {
  ParseValue(in, value.emplace());
}

// A quoted string, or text in balanced braces, which stays as it is.
std::string ParseStringOrBraces(Scanner& in);

}  // namespace xjitc
