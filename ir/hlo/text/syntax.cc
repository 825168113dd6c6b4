#include "ir/hlo/text/syntax.h"

namespace xjitc {

size_t QuotedLength(absl::string_view text) {
  const char* bytes = text.data();
  for (size_t i = 1, size = text.size(); i < size; ++i) {
    if (bytes[i] == bytes[0]) return i + 1;
    if (bytes[i] == '\\') ++i;
  }
  return 0;
}

size_t BracedLength(absl::string_view text) {
  size_t depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      size_t length = QuotedLength(text.substr(i));
      if (length == 0) return 0;
      i += length - 1;
    } else if (text[i] == '{') {
      ++depth;
    } else if (text[i] == '}' && --depth == 0) {
      return i + 1;
    }
  }
  return 0;
}

#define XJITC_SPELLINGS(Enum, ...)                                   \
  std::span<const absl::string_view> Spellings(Enum) {               \
    static constexpr absl::string_view kSpellings[] = {__VA_ARGS__}; \
    return kSpellings;                                               \
  }

XJITC_SPELLINGS(Direction, "EQ", "NE", "LT", "LE", "GT", "GE")
XJITC_SPELLINGS(CompareType, "", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED")
XJITC_SPELLINGS(CompareOrder, "", "PARTIAL", "TOTAL", "WEAK")
XJITC_SPELLINGS(Precision, "default", "high", "highest")
XJITC_SPELLINGS(DotAlgorithm, "unset", "dot_any_f8_any_f8_f32", "dot_any_f8_any_f8_f32_fast_accum",
                "dot_f16_f16_f16", "dot_f16_f16_f32", "dot_bf16_bf16_bf16", "dot_bf16_bf16_f32",
                "dot_bf16_bf16_f32_x3", "dot_bf16_bf16_f32_x6", "dot_tf32_tf32_f32",
                "dot_tf32_tf32_f32_x3", "dot_f32_f32_f32", "dot_f64_f64_f64",
                "dot_bf16_bf16_f32_x9", "dot_bf16_bf16_fp8x3", "dot_bf16_bf16_fp8x4")
XJITC_SPELLINGS(FactorSide, "lhs", "rhs")
XJITC_SPELLINGS(FftType, "FFT", "IFFT", "RFFT", "IRFFT")
XJITC_SPELLINGS(MatrixTranspose, "", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT")
XJITC_SPELLINGS(RngDistribution, "", "rng_uniform", "rng_normal")
XJITC_SPELLINGS(RngAlgorithm, "rng_default", "rng_three_fry", "rng_philox")
XJITC_SPELLINGS(ShuffleMode, "rotate")
XJITC_SPELLINGS(FusionKind, "kLoop", "kInput", "kOutput", "kCustom")
XJITC_SPELLINGS(CustomCallApi, "API_VERSION_UNSPECIFIED", "API_VERSION_ORIGINAL",
                "API_VERSION_STATUS_RETURNING", "API_VERSION_STATUS_RETURNING_UNIFIED",
                "API_VERSION_TYPED_FFI")
XJITC_SPELLINGS(Sharding::Kind, "replicated", "maximal", "", "", "manual", "unknown", "unreduced")

}  // namespace xjitc
