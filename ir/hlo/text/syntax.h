// The words and lexical rules that the printer and the parser of HLO text share.

#pragma once

#include <optional>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "ir/hlo/attr_values.h"
#include "ir/hlo/sharding.h"

namespace xjitc {

// The entry of `Annotations::others` that holds the keys of `metadata` that `Metadata` lacks.
inline constexpr char kOtherMetadata[] = "metadata";

// What errors advise where an input is MLIR, or text that has lost its constants.
inline constexpr char kJaxExportCall[] =
    R"(jax.jit(f).lower(*args).compiler_ir("hlo").as_serialized_hlo_module_proto())";

inline bool IsNameCharacter(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '-';
}

// The length of the quoted string, or of the text in balanced braces, that `text` starts with. Zero
// if it does not end.
size_t QuotedLength(absl::string_view text);
size_t BracedLength(absl::string_view text);

// The spellings of an enum's values, by number. One that text cannot state is empty.
std::span<const absl::string_view> Spellings(Direction);
std::span<const absl::string_view> Spellings(CompareType);
std::span<const absl::string_view> Spellings(CompareOrder);
std::span<const absl::string_view> Spellings(Precision);
std::span<const absl::string_view> Spellings(DotAlgorithm);
std::span<const absl::string_view> Spellings(FactorSide);
std::span<const absl::string_view> Spellings(FftType);
std::span<const absl::string_view> Spellings(MatrixTranspose);
std::span<const absl::string_view> Spellings(RngDistribution);
std::span<const absl::string_view> Spellings(RngAlgorithm);
std::span<const absl::string_view> Spellings(ShuffleMode);
std::span<const absl::string_view> Spellings(FusionKind);
std::span<const absl::string_view> Spellings(CustomCallApi);
std::span<const absl::string_view> Spellings(Sharding::Kind);

template <typename T>
concept SpelledEnum = requires(T value) { Spellings(value); };

template <SpelledEnum Enum>
absl::string_view Spelling(Enum value) {
  return Spellings(value)[static_cast<size_t>(value)];
}

template <SpelledEnum Enum>
std::optional<Enum> ParseEnum(absl::string_view spelling) {
  std::span<const absl::string_view> spellings = Spellings(Enum{});
  for (size_t i = 0; i < spellings.size() && !spelling.empty(); ++i) {
    if (absl::EqualsIgnoreCase(spellings[i], spelling)) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace xjitc
